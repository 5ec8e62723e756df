/* skidless mem report: loads and stores by level, code and data object. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "cli/reading/input.h"
#include "cli/report/report.h"
#include "cli/text.h"
#include "profile/memory/mem.h"

#define TOP_ROWS  12 /* of each of the default tables */
#define BAR_WIDTH 40

struct mem_request {
	struct input input;
	struct mem_view sort; /* it has no keys without --sort */
};

static const struct key_name {
	const char *name, *plural;
	const char *perf_names[2];
} key_names[NR_MEM_KEYS] = {
	[MEM_LEVEL] = { "level", "levels", { "mem" } },
	[MEM_FUNCTION] = { "function", "functions", { "sym", "symbol" } },
	[MEM_LINE] = { "line", "lines", { "srcline" } },
	[MEM_OBJECT] = { "object", "objects", { "dso_daddr" } },
	[MEM_FIELD] = { "field", "fields", { "symbol_daddr" } },
	[MEM_LIBRARY] = { "library", NULL, { "dso" } },
	[MEM_THREAD] = { "thread", NULL, { "pid", "tid" } },
	[MEM_SNOOP] = { "snoop", NULL, { NULL } },
	[MEM_TLB] = { "tlb", NULL, { NULL } },
	[MEM_LOCKED] = { "locked", NULL, { NULL } },
};

static const struct mem_view default_views[] = {
	{ { MEM_LEVEL }, 1 },  { { MEM_FUNCTION }, 1 }, { { MEM_LINE }, 1 },
	{ { MEM_OBJECT }, 1 }, { { MEM_FIELD }, 1 },
};

static const char *const operation_names[NR_DATA_OPERATIONS] = { "loads", "stores" };

#define MAIN_KEYS  "level, function, line, object, field, library,"
#define OTHER_KEYS "thread, snoop, tlb, locked"

static bool names_key(struct word word, const struct key_name *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(key->perf_names); i++)
		if (key->perf_names[i] && word_is(word, key->perf_names[i]))
			return true;
	return word_is(word, key->name);
}

static int add_key(struct mem_view *view, struct word word, struct error *error)
{
	enum mem_key key = 0;

	while (key < NR_MEM_KEYS && !names_key(word, &key_names[key]))
		key++;
	if (key == NR_MEM_KEYS)
		return error_set(error,
				 "cannot sort by '%.*s'; choose from " MAIN_KEYS " " OTHER_KEYS,
				 WORD_ARGS(word));
	for (size_t i = 0; i < view->nr_keys; i++)
		if (view->keys[i] == key)
			return 0;
	view->keys[view->nr_keys++] = key;
	return 0;
}

static int take_sort(void *sort, const struct option_use *use, struct error *error)
{
	for (struct word rest = word_of(use->value); rest.text;)
		if (add_key(sort, word_split(&rest, ','), error))
			return -1;
	return 0;
}

static const struct option_row option_rows[] = {
	{ 's', "sort", "KEY,...", "one whole table, by these keys together:\n",
	  OPTION_FIELD(take_sort, mem_request, sort), .choices = MAIN_KEYS "\n" OTHER_KEYS },
	{ .rows = input_options },
	{ 0 },
};

static const struct command_syntax syntax = {
	.options = option_rows,
	.usage = "Usage: skidless mem report [OPTION]...\n"
		 "Show the loads and stores of a recording, ours or perf's, by level, function,\n"
		 "source line and data object, with a histogram of their latencies.\n",
	.examples = "  skidless mem record -- ./prog && skidless mem report\n"
		    "  skidless mem report --sort object,level\n",
};

static double share_of(const struct mem_counts *counts, const struct mem_operation *operation)
{
	return (double)counts->cost / MAX(operation->total.cost, 1);
}

static double mean_latency(const struct mem_counts *counts)
{
	return (double)counts->weight / counts->samples;
}

static uint64_t bucket_start(size_t bucket)
{
	return (1ULL << bucket) / 2;
}

/* Returns how many buckets there are from @first to the last that is used. Latency 0 is none. */
static size_t used_buckets(const struct mem_operation *operation, size_t *first)
{
	size_t end = MEM_NR_BUCKETS;

	for (*first = 1; *first < end && !operation->histogram[*first];)
		++*first;
	while (end > *first && !operation->histogram[end - 1])
		end--;
	return end - *first;
}

static void print_values(const char *const *values, const int *widths, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char *value = values[i] ?: "-";

		fputs("  ", stdout);
		text_print(stdout, value);
		if (i + 1 < count)
			printf("%*s", widths[i] - (int)strlen(value), "");
	}
	putchar('\n');
}

static void print_table(const struct mem_operation *operation, const struct mem_view *view,
			const struct table *table, size_t limit)
{
	const struct mem_row *rows = table->rows;
	const size_t count = MIN(table->count, limit);
	const char *titles[NR_MEM_KEYS];
	int widths[NR_MEM_KEYS];

	for (size_t key = 0; key < view->nr_keys; key++) {
		titles[key] = key_names[view->keys[key]].name;
		widths[key] = strlen(titles[key]);
		for (size_t i = 0; i < count; i++)
			widths[key] = MAX(widths[key], (int)strlen(rows[i].key[key] ?: ""));
	}
	printf("\n%9s %11s %8s", "share", "samples", "latency");
	print_values(titles, widths, view->nr_keys);
	for (const struct mem_row *row = rows; row < rows + count; row++) {
		printf("%8.2f%% %11s ", 100 * share_of(&row->counts, operation),
		       text_group_digits(row->counts.samples).text);
		if (row->counts.weight)
			printf("%8.1f", mean_latency(&row->counts));
		else
			printf("%8s", "-");
		print_values(row->key, widths, view->nr_keys);
	}
	if (count < table->count)
		printf("%31s(%s more with mem report --sort %s)\n", "",
		       text_group_digits(table->count - count).text, key_names[view->keys[0]].name);
}

static void print_histogram(const struct mem_operation *operation)
{
	size_t first, count = used_buckets(operation, &first);
	uint64_t most = 1;

	for (size_t i = first; i < first + count; i++)
		most = MAX(most, operation->histogram[i]);
	if (count)
		printf("\n%15s %11s\n", "cycles", "samples");
	for (size_t i = first; i < first + count; i++) {
		printf("%7" PRIu64, bucket_start(i));
		if (i + 1 < MEM_NR_BUCKETS)
			printf(" - %5" PRIu64, bucket_start(i + 1) - 1);
		else
			fputs(" or more", stdout);
		printf(" %11s%s", text_group_digits(operation->histogram[i]).text,
		       operation->histogram[i] ? "  " : "");
		for (uint64_t left = howmany(operation->histogram[i] * BAR_WIDTH, most); left;
		     left--)
			putchar('#');
		putchar('\n');
	}
}

static void print_operation(const struct mem_report *report, enum data_operation kind, size_t limit)
{
	const struct mem_operation *operation = &report->operations[kind];
	const bool is_default = report->views == default_views;

	printf("\nSampled %s: %s of about %s. ", operation_names[kind],
	       text_group_digits(operation->total.samples).text,
	       text_group_digits(operation->total.accesses).text);
	puts(operation->total.weight
		     ? "Shares are of their latency; that of a row is its mean, in cycles."
		     : "They have no latency, so shares are of the samples.");
	for (size_t i = 0; i < report->nr_views; i++)
		if (operation->tables[i].count)
			print_table(operation, &report->views[i], &operation->tables[i],
				    is_default ? limit : SIZE_MAX);
	if (is_default)
		print_histogram(operation);
}

static json_t *counts_to_json(const struct mem_counts *counts)
{
	return json_pack("{so so so so}", "samples", text_count_to_json(counts->samples),
			 "accesses", text_count_to_json(counts->accesses), "weight",
			 text_count_to_json(counts->weight), "mean_latency",
			 counts->weight ? json_real(mean_latency(counts)) : json_null());
}

static json_t *table_to_json(const struct mem_operation *operation, const struct mem_view *view,
			     const struct table *table)
{
	json_t *rows = json_array();

	TABLE_FOR_EACH(struct mem_row, row, table) {
		json_t *object = json_object();

		for (size_t i = 0; i < view->nr_keys; i++)
			json_object_set_new(object, key_names[view->keys[i]].name,
					    text_to_json(row->key[i]));
		json_object_set_new(object, "share", json_real(share_of(&row->counts, operation)));
		json_object_update_new(object, counts_to_json(&row->counts));
		json_array_append_new(rows, object);
	}
	return rows;
}

static json_t *histogram_to_json(const struct mem_operation *operation)
{
	size_t first, count = used_buckets(operation, &first);
	json_t *buckets = json_array();

	for (size_t i = first; i < first + count; i++)
		json_array_append_new(
			buckets,
			json_pack("{so so so}", "from", json_integer(bucket_start(i)), "to",
				  i + 1 < MEM_NR_BUCKETS ? json_integer(bucket_start(i + 1) - 1)
							 : json_null(),
				  "samples", text_count_to_json(operation->histogram[i])));
	return buckets;
}

static json_t *operation_to_json(const struct mem_report *report, enum data_operation kind)
{
	const struct mem_operation *operation = &report->operations[kind];
	json_t *object = counts_to_json(&operation->total);

	for (size_t i = 0; i < report->nr_views; i++) {
		const struct mem_view *view = &report->views[i];

		json_object_set_new(object,
				    report->views == default_views ? key_names[view->keys[0]].plural
								   : "rows",
				    table_to_json(operation, view, &operation->tables[i]));
	}
	json_object_set_new(object, "histogram", histogram_to_json(operation));
	return object;
}

static json_t *report_to_json(const struct input *input, const struct mem_report *report,
			      const char *why_empty)
{
	json_t *json = input_origin_to_json(input);

	json_object_set_new(json, "why_empty", text_to_json(why_empty));
	for (enum data_operation kind = 0; kind < NR_DATA_OPERATIONS; kind++)
		json_object_set_new(json, operation_names[kind], operation_to_json(report, kind));
	return json;
}

static void print_json(const struct input *input, const struct mem_report *report,
		       const char *why_empty)
{
	text_print_json(stdout, report_to_json(input, report, why_empty));
}

static void print_text(struct input *input, const struct mem_report *report, const char *why_empty,
		       size_t limit)
{
	input_print_origin(input);
	if (why_empty)
		puts(why_empty);
	for (enum data_operation kind = 0; kind < NR_DATA_OPERATIONS; kind++)
		if (report->operations[kind].total.samples)
			print_operation(report, kind, limit);
}

static bool has_accesses(const struct mem_report *report)
{
	return report->operations[DATA_LOAD].total.samples ||
	       report->operations[DATA_STORE].total.samples;
}

static int show(struct input *input, const struct mem_report *report, struct error *error)
{
	const char *why_empty = NULL;

	if (!has_accesses(report)) {
		why_empty = input_explain_no_memory(input, report->samples, "mem record", error);
		if (!why_empty)
			return -1;
	} else if (report->nr_views == 1 && !report->operations[DATA_LOAD].tables[0].count &&
		   !report->operations[DATA_STORE].tables[0].count) {
		why_empty = "No sample lies in a global variable; try --sort object.";
	}
	if (input->json)
		print_json(input, report, why_empty);
	else
		print_text(input, report, why_empty, TOP_ROWS);
	return 0;
}

static int run(struct input *input, struct error *error)
{
	const struct mem_request *request = (struct mem_request *)input;
	struct mem_report report;
	int result;

	if (request->sort.nr_keys)
		mem_report_build(&report, &input->resolver, &request->sort, 1);
	else
		mem_report_build(&report, &input->resolver, default_views,
				 ARRAY_SIZE(default_views));
	result = show(input, &report, error);
	mem_report_free(&report);
	return result;
}

bool mem_report_show_if_any(struct input *input, size_t limit)
{
	struct mem_report report;
	bool has_any;

	mem_report_build(&report, &input->resolver, default_views, ARRAY_SIZE(default_views));
	has_any = has_accesses(&report);
	if (has_any && input->json)
		print_json(input, &report, NULL);
	else if (has_any)
		print_text(input, &report, NULL, limit);
	mem_report_free(&report);
	return has_any;
}

json_t *mem_report_json(struct input *input)
{
	struct mem_report report;
	json_t *json;

	mem_report_build(&report, &input->resolver, default_views, ARRAY_SIZE(default_views));
	json = report_to_json(input, &report, NULL);
	mem_report_free(&report);
	return json;
}

int command_mem_report(int argc, char **argv)
{
	struct mem_request request = { 0 };

	return input_run(argc, argv, &syntax, &request.input, run);
}
