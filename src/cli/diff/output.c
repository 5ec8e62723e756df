/* Prints a comparison as tables, or turns it into JSON. */
#include "cli/diff/output.h"

#include <math.h>
#include <sys/param.h>

#include "cli/reading/input.h"
#include "cli/text.h"
#include "events/kind.h"

#define MAX_FUNCTIONS_SHOWN 20
#define COLUMNS		    "%17s %17s %17s %10s"

static const char *const side_names[] = { [BEFORE] = "before", [AFTER] = "after" };

struct change_text diff_change_text(uint64_t before, uint64_t after)
{
	double percent = comparison_percent(before, after);
	struct change_text change = { "0%" };

	if (isinf(percent))
		return (struct change_text){ "from 0" };
	if (before != after)
		snprintf(change.text, sizeof(change.text),
			 fabs(percent) < 0.01 ? "%+.1g%%" : "%+.2f%%", percent);
	return change;
}

static void print_numbers(uint64_t before, uint64_t after)
{
	char difference[sizeof(struct grouped_number) + 1] = "0";

	if (before != after)
		snprintf(difference, sizeof(difference), "%c%s", after > before ? '+' : '-',
			 text_group_digits(MAX(before, after) - MIN(before, after)).text);
	printf(COLUMNS, text_group_digits(before).text, text_group_digits(after).text, difference,
	       diff_change_text(before, after).text);
}

static struct grouped_number total_text(const struct result_event *event)
{
	if (!event)
		return (struct grouped_number){ "<absent>" };
	return event->is_counted ? text_group_digits(event->amount.total)
				 : (struct grouped_number){ "<not counted>" };
}

static const char *kind_of(const struct comparison *comparison, const struct event_change *change)
{
	enum side side = change->sides[BEFORE] ? BEFORE : AFTER;
	const struct result_event *after = change->sides[AFTER];

	if (change->sides[side]->has_gaps || (after && after->has_gaps))
		return kind_name(NUMBER_ESTIMATED);
	return change->sides[side]->traits[TRAIT_KIND] ?:
		       comparison->results[side].traits[TRAIT_KIND] ?: "unknown";
}

static void print_event(const struct comparison *comparison, const struct event_change *change)
{
	const struct result_event *before = change->sides[BEFORE], *after = change->sides[AFTER];

	if (comparison_has_both(change))
		print_numbers(before->amount.total, after->amount.total);
	else
		printf(COLUMNS, total_text(before).text, total_text(after).text, "", "");
	fputs("   ", stdout);
	text_print(stdout, comparison_event_name(change));
	fputs(" (", stdout);
	text_print(stdout, kind_of(comparison, change));
	puts(")");
}

static void print_function(const struct function_change *row)
{
	uint64_t before = row->amounts[BEFORE].total, after = row->amounts[AFTER].total;

	print_numbers(before, after);
	fputs(comparison_is_noise(row) ? " ~ " : "   ", stdout);
	text_print(stdout, row->key.function);
	fputs(" (", stdout);
	text_print(stdout, row->key.library);
	puts(")");
}

static void print_functions(const struct event_change *change)
{
	const struct function_change *rows = change->functions.rows;
	size_t count = change->functions.count;

	while (count &&
	       rows[count - 1].amounts[BEFORE].total == rows[count - 1].amounts[AFTER].total)
		count--;
	putchar('\n');
	text_print(stdout, comparison_event_name(change));
	printf(" by function, from %s and %s samples (~ is within sampling noise):\n",
	       text_group_digits(change->sides[BEFORE]->amount.samples).text,
	       text_group_digits(change->sides[AFTER]->amount.samples).text);
	for (size_t i = 0; i < MIN(count, MAX_FUNCTIONS_SHOWN); i++)
		print_function(&rows[i]);
	if (count > MAX_FUNCTIONS_SHOWN)
		printf("%zu more changed no more than these; --json has all.\n",
		       count - MAX_FUNCTIONS_SHOWN);
	if (!count)
		puts("No function changed.");
}

void diff_print(const struct comparison *comparison)
{
	for (enum side side = 0; side < NR_SIDES; side++) {
		printf("%6s: ", side_names[side]);
		text_print(stdout, comparison->results[side].name);
		putchar('\n');
	}
	printf("\n" COLUMNS "   event\n", "before", "after", "difference", "change");
	for (size_t i = 0; i < comparison->events.count; i++)
		print_event(comparison, &comparison->events.items[i]);
	for (size_t i = 0; i < comparison->events.count; i++)
		if (comparison->events.items[i].functions.count)
			print_functions(&comparison->events.items[i]);
}

/* Either amount may be NULL. */
static void add_amounts(json_t *object, const struct amount *before, const struct amount *after)
{
	double percent = before && after ? comparison_percent(before->total, after->total) : NAN;

	json_object_update_new(
		object,
		json_pack("{so? so? so? so? so?}", "before",
			  before ? text_count_to_json(before->total) : NULL, "after",
			  after ? text_count_to_json(after->total) : NULL, "change_percent",
			  isfinite(percent) ? json_real(percent) : NULL, "samples_before",
			  before ? text_count_to_json(before->samples) : NULL, "samples_after",
			  after ? text_count_to_json(after->samples) : NULL));
}

static const struct amount *amount_of(const struct result_event *event)
{
	return event && event->is_counted ? &event->amount : NULL;
}

static json_t *event_to_json(const struct comparison *comparison, const struct event_change *change)
{
	json_t *event = json_pack("{so so}", "name", text_to_json(comparison_event_name(change)),
				  "kind", text_to_json(kind_of(comparison, change)));
	json_t *functions = json_array();

	add_amounts(event, amount_of(change->sides[BEFORE]), amount_of(change->sides[AFTER]));
	TABLE_FOR_EACH(struct function_change, row, &change->functions) {
		json_t *function = json_pack(
			"{so so sb}", "function", text_to_json(row->key.function), "library",
			text_to_json(row->key.library), "within_noise", comparison_is_noise(row));

		add_amounts(function, &row->amounts[BEFORE], &row->amounts[AFTER]);
		json_array_append_new(functions, function);
	}
	json_object_set_new(event, "functions", functions);
	return event;
}

static json_t *result_to_json(const struct result *result)
{
	json_t *gaps = json_array();
	json_t *object = json_pack("{so so}", "file", text_to_json(result->name), "gaps", gaps);

	for (size_t i = 0; i < result->gaps.count; i++)
		json_array_append_new(gaps, text_to_json(result->gaps.items[i]));
	for (enum trait i = 0; i < NR_TRAITS; i++)
		if (result->traits[i])
			json_object_set_new(object, comparison_trait_key(i),
					    text_to_json(result->traits[i]));
	return object;
}

json_t *diff_to_json(const struct comparison *comparison)
{
	json_t *root = json_object(), *events = json_array();

	for (enum side side = 0; side < NR_SIDES; side++)
		json_object_set_new(root, side_names[side],
				    result_to_json(&comparison->results[side]));
	for (size_t i = 0; i < comparison->events.count; i++)
		json_array_append_new(events,
				      event_to_json(comparison, &comparison->events.items[i]));
	json_object_set_new(root, "events", events);
	return root;
}
