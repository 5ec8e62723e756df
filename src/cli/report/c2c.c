/* skidless c2c report: the cache lines that threads fight over. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "cli/commands.h"
#include "cli/reading/input.h"
#include "cli/report/report.h"
#include "cli/text.h"
#include "profile/memory/sharing.h"

#define TOP_LINES 20 /* in text, without --show-all */

struct c2c_request {
	struct input input;
	bool show_all;
};

static const struct option_row option_rows[] = {
	{ .rows = input_options },
	{ 0, "show-all", NULL, "every line that ever moved between cores",
	  OPTION_FLAG(c2c_request, show_all) },
	{ 0 },
};

static const struct command_syntax syntax = {
	.options = option_rows,
	.usage = "Usage: skidless c2c report [OPTION]...\n"
		 "Show the contended cache lines of a recording, ours or perf's, worst first:\n"
		 "whether the sharing is false or true, which threads touch which bytes, and what\n"
		 "to pad.\n",
	.examples = "  skidless c2c record -- ./prog && skidless c2c report\n"
		    "  skidless c2c report -i other.data --json\n",
};

static uint64_t both(const uint64_t counts[NR_DATA_OPERATIONS])
{
	return counts[DATA_LOAD] + counts[DATA_STORE];
}

static uint64_t estimated_transfers(const struct sharing_line *line)
{
	return fmin(line->transfers.estimate, 0x1p63);
}

static const char *explain_no_lines(const struct input *input, const struct sharing_report *report)
{
	if (input_info(input)->nr_gaps)
		return "The samples show no contention, but cannot rule it out: some code ran natively.";
	if (report->lines.count)
		return "No cache line is contended. Some moved between cores, but were only read, "
		       "or moved too seldom to matter or in too few samples to tell; --show-all lists them.";
	if (report->nr_threads < 2)
		return "No cache line is contended: all samples are from one thread.";
	if (!report->traceable)
		return "No contention could be seen: no sample says whether its data came from another "
		       "core. Record loads too, with 'skidless c2c record -- PROGRAM'.";
	return "No cache line is contended: no sample found its line modified in another core.";
}

static const char *data_name(const struct sharing_access *access, struct strings *pool)
{
	if (access->object.kind != DATA_HEAP_BLOCK)
		return access->field ?: access->object.name;
	return strings_format(pool, "byte %" PRIu64 " of %" PRIu64 " at 0x%" PRIx64,
			      access->object_offset, access->object.size, access->object.start);
}

static void print_access(const struct sharing_access *access, const char *data, int width)
{
	printf("  %6u %4u %8u %9s %9s %9s  ", access->offset, access->size, access->tid,
	       text_group_digits(access->samples[DATA_LOAD]).text,
	       text_group_digits(access->samples[DATA_STORE]).text,
	       text_group_digits(both(access->snoops.hitm) + both(access->snoops.peer)).text);
	text_print(stdout, data);
	printf("%*s  ", width - (int)strlen(data), "");
	text_print(stdout, access->site.label);
	if (access->site.source && access->site.function) {
		fputs(" in ", stdout);
		text_print(stdout, access->site.function);
	}
	putchar('\n');
}

static const char *snoop_title(const struct snoops *snoops)
{
	return !both(snoops->peer) ? "HITM" : both(snoops->hitm) ? "HITM+peer" : "peer";
}

static void print_accesses(const struct sharing_line *line, struct strings *pool)
{
	int width = strlen("data");

	for (size_t i = 0; i < line->nr_accesses; i++)
		width = MAX(width, (int)strlen(data_name(&line->accesses[i], pool)));
	printf("  %6s %4s %8s %9s %9s %9s  %-*s  source\n", "offset", "size", "thread", "loads",
	       "stores", snoop_title(&line->snoops), width, "data");
	for (size_t i = 0; i < line->nr_accesses; i++)
		print_access(&line->accesses[i], data_name(&line->accesses[i], pool), width);
}

static void print_line(const struct sharing_report *report, size_t index, struct strings *pool)
{
	const struct sharing_line *line = (struct sharing_line *)report->lines.rows + index;
	const char *verdict = line->is_false ? "False sharing" : "True sharing";

	printf("\n%zu. %s in ", index + 1, line->is_contended ? verdict : "Rare transfers");
	text_print(stdout, line->objects);
	printf("\n   Line 0x%" PRIx64
	       " of process %u moved about %s times (%.1f%% of %s samples).\n",
	       line->address, line->pid, text_group_digits(estimated_transfers(line)).text,
	       100.0 * line->transfers.samples / report->transfers, snoop_title(&report->snoops));
	if (line->is_contended) {
		fputs("   ", stdout);
		text_print(stdout, line->advice);
		putchar('\n');
	}
	putchar('\n');
	print_accesses(line, pool);
}

static void print_snoops(const char *title, const uint64_t counts[NR_DATA_OPERATIONS])
{
	printf("%s: %s of the loads and %s of the stores.\n", title,
	       text_group_digits(counts[DATA_LOAD]).text,
	       text_group_digits(counts[DATA_STORE]).text);
}

static void print_text(struct c2c_request *request, const struct sharing_report *report,
		       const char *why_empty)
{
	size_t count = request->show_all ? report->nr_shown : MIN(report->nr_shown, TOP_LINES);

	input_print_origin(&request->input);
	printf("Samples: %s of loads and %s of stores, from %zu thread%s.\n",
	       text_group_digits(report->memory_samples[DATA_LOAD]).text,
	       text_group_digits(report->memory_samples[DATA_STORE]).text, report->nr_threads,
	       report->nr_threads == 1 ? "" : "s");
	print_snoops("HITM (the line was modified in another core)", report->snoops.hitm);
	if (both(report->snoops.peer))
		print_snoops("Served by a peer (another core had the line)", report->snoops.peer);
	if (why_empty)
		printf("\n%s\n", why_empty);
	for (size_t i = 0; i < count; i++)
		print_line(report, i, &request->input.resolver.names);
	if (count < report->nr_shown)
		printf("\n%zu more contended lines are in --json and --show-all.\n",
		       report->nr_shown - count);
}

static json_t *address_to_json(uint64_t address)
{
	return json_sprintf("0x%" PRIx64, address);
}

static json_t *add_snoops(json_t *json, const struct snoops *snoops)
{
	json_object_update_new(json,
			       json_pack("{so so so so}", "hitm",
					 text_count_to_json(snoops->hitm[DATA_LOAD]), "store_hitm",
					 text_count_to_json(snoops->hitm[DATA_STORE]), "peer",
					 text_count_to_json(snoops->peer[DATA_LOAD]), "store_peer",
					 text_count_to_json(snoops->peer[DATA_STORE])));
	return json;
}

static json_t *access_to_json(const struct sharing_access *access)
{
	const struct data_object *object = &access->object;
	json_t *json = json_pack(
		"{si si so sI so so so so so so ss}", "offset", access->offset, "size",
		access->size, "field", text_to_json(access->field), "tid", (json_int_t)access->tid,
		"thread", text_to_json(access->thread), "source", text_to_json(access->site.label),
		"function", text_to_json(access->site.function), "loads",
		text_count_to_json(access->samples[DATA_LOAD]), "stores",
		text_count_to_json(access->samples[DATA_STORE]), "object",
		text_to_json(object->name), "object_kind", data_kind_name(object->kind));

	if (object->size)
		json_object_update_new(json,
				       json_pack("{so so so}", "object_address",
						 address_to_json(object->start), "object_size",
						 text_count_to_json(object->size), "object_offset",
						 text_count_to_json(access->object_offset)));
	return add_snoops(json, &access->snoops);
}

/* A line that seldom moved has too few samples for a verdict. */
static json_t *verdict_to_json(const struct sharing_line *line)
{
	if (!line->is_contended)
		return json_pack("{sn}", "sharing");
	return json_pack("{ss sf so}", "sharing", line->is_false ? "false" : "true", "false_share",
			 line->false_share, "advice", text_to_json(line->advice));
}

static json_t *line_to_json(const struct sharing_line *line)
{
	json_t *accesses = json_array();
	json_t *json = json_pack("{so sI so so}", "address", address_to_json(line->address), "pid",
				 (json_int_t)line->pid, "transfers",
				 text_count_to_json(estimated_transfers(line)), "object",
				 text_to_json(line->objects));

	for (size_t i = 0; i < line->nr_accesses; i++)
		json_array_append_new(accesses, access_to_json(&line->accesses[i]));
	add_snoops(json, &line->snoops);
	json_object_update_new(json, verdict_to_json(line));
	json_object_set_new(json, "accesses", accesses);
	return json;
}

static json_t *report_to_json(const struct input *input, const struct sharing_report *report,
			      const char *why_empty)
{
	json_t *json = input_origin_to_json(input), *lines = json_array();

	for (size_t i = 0; i < report->nr_shown; i++)
		json_array_append_new(lines,
				      line_to_json((struct sharing_line *)report->lines.rows + i));
	json_object_update_new(
		json, json_pack("{so so so so so}", "loads",
				text_count_to_json(report->memory_samples[DATA_LOAD]), "stores",
				text_count_to_json(report->memory_samples[DATA_STORE]), "threads",
				text_count_to_json(report->nr_threads), "why_empty",
				text_to_json(why_empty), "lines", lines));
	return add_snoops(json, &report->snoops);
}

static int show(struct c2c_request *request, const struct sharing_report *report,
		struct error *error)
{
	const char *why_empty = report->nr_shown ? NULL : explain_no_lines(&request->input, report);

	if (!both(report->memory_samples)) {
		why_empty = input_explain_no_memory(&request->input, report->samples, "c2c record",
						    error);
		if (!why_empty)
			return -1;
	}
	if (request->input.json)
		text_print_json(stdout, report_to_json(&request->input, report, why_empty));
	else
		print_text(request, report, why_empty);
	return 0;
}

static int run(struct input *input, struct error *error)
{
	struct c2c_request *request = (struct c2c_request *)input;
	struct sharing_report report;
	int result;

	sharing_report_build(&report, &input->resolver, request->show_all);
	result = show(request, &report, error);
	sharing_report_free(&report);
	return result;
}

json_t *c2c_report_json(struct input *input)
{
	struct sharing_report report;
	json_t *json;

	sharing_report_build(&report, &input->resolver, false);
	json = report_to_json(input, &report,
			      report.nr_shown ? NULL : explain_no_lines(input, &report));
	sharing_report_free(&report);
	return json;
}

int command_c2c_report(int argc, char **argv)
{
	struct c2c_request request = { 0 };

	return input_run(argc, argv, &syntax, &request.input, run);
}
