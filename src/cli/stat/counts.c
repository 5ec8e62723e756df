/* Prints counts as a table, as perf's columns or as JSON. */
#include "cli/stat/counts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "cli/stat/natively.h"
#include "cli/stat/rates.h"
#include "cli/text.h"
#include "measure/backends/perf_event/hardware.h"
#include "measure/geometry.h"
#include "measure/measure.h"

#define NOT_COUNTED   "<not counted>" /* as in perf */
#define NS_PER_SECOND 1e9
#define NS_PER_MS     1e6

/* A spreadsheet takes a field that starts with one of these for a formula. */
#define FORMULA_STARTS "=+-@"

static bool is_absent(struct stat_count count)
{
	return count.enabled && !count.running;
}

static const char *kind_of(const struct counts *counts, size_t index, struct stat_count count)
{
	return kind_name(stat_kind(counts->options, index, count, &counts->fallbacks));
}

static double percent_running(struct stat_count count)
{
	return count.running != count.enabled ? 100 * (double)count.running / (double)count.enabled
					      : 100;
}

static const char *rings_of(const struct counts *counts, size_t index)
{
	if (counts->options->hardware)
		return hardware_rings(counts->options->hardware, index);
	return event_needs_pmu(&counts->options->events->items[index]) ? "user" : "user and kernel";
}

static bool runs_natively(const struct counts *counts)
{
	return counts->options->hardware ||
	       measure_first_for_counts(counts->options->events) == PMU_HARDWARE;
}

/* Those of the first event; on the model, of the first that it produces. */
static const char *usual_rings(const struct counts *counts)
{
	return runs_natively(counts) ? rings_of(counts, 0) : "user";
}

static bool is_time(const struct counts *counts, size_t index)
{
	return kernel_event_is_clock(&counts->options->events->items[index].known_as);
}

struct totals {
	struct stat_count of[RUN_MAX_EVENTS];
};

static struct totals totals_of(const struct counts *counts)
{
	struct totals totals = { 0 };

	for (size_t i = 0; i < counts->options->events->count; i++) {
		totals.of[i] = counts->times[i];
		totals.of[i].count = series_mean(&counts->events[i]);
	}
	return totals;
}

static double wall_seconds(const struct counts *counts)
{
	return (double)series_mean(&counts->wall_ns) / NS_PER_SECOND;
}

static void print_heading(FILE *to, const struct counts *counts)
{
	char *const *argv = counts->options->argv;

	fputs("\nCounts for '", to);
	for (size_t i = 0; argv[i]; i++) {
		fputs(i ? " " : "", to);
		text_print(to, argv[i]);
	}
	fprintf(to, "' (%s mode, ", usual_rings(counts));
	if (counts->options->hardware)
		text_print(to, counts->options->hardware->host.brand);
	else if (runs_natively(counts))
		fputs("from getrusage", to);
	else
		fprintf(to, "software model of %s", counts->options->cpu->name);
	if (counts->options->regions)
		fputs(", regions only", to);
	if (counts->options->isa)
		fprintf(to, ", ISA %s", counts->options->isa->name);
	if (counts->repeated)
		fprintf(to, ", mean of %" PRIu64 " run%s", counts->wall_ns.count,
			counts->wall_ns.count == 1 ? "" : "s");
	fputs(*counts->reason ? "; " : "", to);
	text_print(to, counts->reason);
	fputs("):\n\n", to);
}

/* Leaves the line open. */
static void print_row(FILE *to, const struct counts *counts, size_t index,
		      const struct stat_count *all)
{
	const struct event_list *events = counts->options->events;
	struct rate rate = rate_of(events, all, index);
	struct stat_count count = all[index];
	size_t width = 0;

	for (size_t i = 0; i < events->count; i++)
		width = MAX(width, strlen(events->items[i].name));
	if (is_time(counts, index) && !is_absent(count))
		fprintf(to, "%15.2f msec", (double)count.count / NS_PER_MS);
	else
		fprintf(to, "%20s",
			is_absent(count) ? NOT_COUNTED : text_group_digits(count.count).text);
	fprintf(to, "  %-*s  %s", (int)width, events->items[index].name,
		kind_of(counts, index, count));
	if (count.running != count.enabled)
		fprintf(to, " %s %.2f%% of the time", count.is_partial ? "in" : "from",
			percent_running(count));
	if (counts->fallbacks.count && event_needs_pmu(&events->items[index]))
		fputs(" without what ran natively", to);
	if (count.has_overhead)
		fputs(" with our overhead", to);
	else if (strcmp(rings_of(counts, index), usual_rings(counts)) != 0)
		fprintf(to, " in %s mode", rings_of(counts, index));
	if (rate.unit)
		fprintf(to, "  # %6.2f%s%s", rate.value, *rate.unit == '%' ? "" : " ", rate.unit);
}

static void end_row(FILE *to, const struct counts *counts, const struct series *series)
{
	if (counts->repeated)
		fprintf(to, "  ( +- %.2f%% )", series_spread(series));
	fputc('\n', to);
}

static void print_thread(FILE *to, const struct counts *counts, const struct stat_thread *thread)
{
	text_print(to, thread->task.name);
	fprintf(to, "-%d (process %d)\n", thread->task.tid, thread->task.pid);
	for (size_t i = 0; i < counts->options->events->count; i++) {
		print_row(to, counts, i, thread->counts);
		fputc('\n', to);
	}
	fputc('\n', to);
}

static void print_advice(FILE *to, const struct counts *counts)
{
	const struct event_list *events = counts->options->events;

	for (size_t i = 0; counts->options->hardware && i < events->count; i++) {
		if (!is_absent(counts->times[i]) || !event_needs_pmu(&events->items[i]))
			continue;
		fprintf(to, "Some events were never on a counter; %s.\n\n",
			hardware_starvation_advice(counts->options->hardware, i));
		return;
	}
}

static void print_fallbacks(FILE *to, const struct engine_fallbacks *fallbacks)
{
	for (size_t i = 0; i < fallbacks->count; i++)
		fprintf(to, "The counts miss what ran natively: %s.\n%s",
			engine_fallback_describe(&fallbacks->items[i]).text,
			i + 1 == fallbacks->count ? "\n" : "");
}

void counts_print_table(FILE *to, const struct counts *counts, bool stands_alone)
{
	const struct event_list *events = counts->options->events;
	struct totals totals = totals_of(counts);

	print_heading(to, counts);
	for (size_t i = 0; i < counts->nr_threads; i++)
		print_thread(to, counts, &counts->threads[i]);
	if (counts->nr_threads)
		fputs("All threads\n", to);
	for (size_t i = 0; i < events->count; i++) {
		print_row(to, counts, i, totals.of);
		end_row(to, counts, &counts->events[i]);
	}
	fprintf(to, "\n%20.6f  seconds elapsed, measured%s", wall_seconds(counts),
		runs_natively(counts) ? "" : " with our overhead");
	end_row(to, counts, &counts->wall_ns);
	fputc('\n', to);
	if (stands_alone)
		print_fallbacks(to, &counts->fallbacks);
	print_advice(to, counts);
}

/* The name is the program's choice, so it must not add a column, a line or a formula. */
static void print_thread_column(FILE *to, const struct engine_task *task, const char *separator)
{
	const char *name = task->name;
	char special[] = { '"', separator[0], '\0' };
	char *escaped;

	if (!*name || *name == ' ' || strchr(FORMULA_STARTS, *name))
		fputc('\'', to);
	escaped = text_escape(name, special);
	fprintf(to, "%s-%d%s", escaped, task->tid, separator);
	free(escaped);
}

/* The last two columns are perf's for a derived metric and its unit, then any ISA and the kind. */
static void print_columns(FILE *to, const struct counts *counts, size_t index,
			  const struct stat_count *all, const char *separator)
{
	const struct event *event = &counts->options->events->items[index];
	const char *quote = strstr(event->name, separator) ? "\"" : "";
	struct rate rate = rate_of(counts->options->events, all, index);
	struct stat_count count = all[index];

	if (is_absent(count))
		fprintf(to, NOT_COUNTED "%s%s", separator, separator);
	else if (is_time(counts, index))
		fprintf(to, "%.2f%smsec%s", (double)count.count / NS_PER_MS, separator, separator);
	else
		fprintf(to, "%" PRIu64 "%s%s", count.count, separator, separator);
	fprintf(to, "%s%s%s%s", quote, event->name, quote, separator);
	if (counts->repeated)
		fprintf(to, "%.2f%%%s", series_spread(&counts->events[index]), separator);
	fprintf(to, "%" PRIu64 "%s%.2f%s",
		(uint64_t)((double)series_mean(&counts->wall_ns) * percent_running(count) / 100),
		separator, percent_running(count), separator);
	if (rate.unit)
		fprintf(to, "%.2f%s%s ", rate.value, separator, rate.unit);
	else
		fputs(separator, to);
	if (counts->options->isa)
		fprintf(to, "%s ", counts->options->isa->name);
	fprintf(to, "%s%s\n", count.has_overhead ? "with overhead " : "",
		kind_of(counts, index, count));
}

void counts_print_columns(FILE *to, const struct counts *counts, const char *separator)
{
	struct totals totals = totals_of(counts);

	for (size_t i = 0; i < counts->options->events->count; i++) {
		if (!counts->nr_threads)
			print_columns(to, counts, i, totals.of, separator);
		for (size_t t = 0; t < counts->nr_threads; t++) {
			print_thread_column(to, &counts->threads[t].task, separator);
			print_columns(to, counts, i, counts->threads[t].counts, separator);
		}
	}
}

static json_t *count_to_json(const struct counts *counts, size_t index,
			     const struct stat_count *all)
{
	const struct event_list *events = counts->options->events;
	const struct event *event = &events->items[index];
	struct rate rate = rate_of(events, all, index);
	struct stat_count count = all[index];
	json_t *object =
		json_pack("{ss so ss sf}", "name", event->name, "count",
			  is_absent(count) ? json_null() : json_integer(count.count), "kind",
			  kind_of(counts, index, count), "percent_running", percent_running(count));

	if (is_time(counts, index))
		json_object_set_new(object, "unit", json_string("ns"));
	if (count.has_overhead)
		json_object_set_new(object, "with_overhead", json_true());
	if (counts->options->hardware || strcmp(rings_of(counts, index), usual_rings(counts)) != 0)
		json_object_set_new(object, "ring", json_string(rings_of(counts, index)));
	if (rate.unit)
		json_object_set_new(object, "rate",
				    json_pack("{sf ss}", "value", rate.value, "unit", rate.unit));
	return object;
}

static json_t *totals_to_json(const struct counts *counts)
{
	const struct event_list *events = counts->options->events;
	struct totals totals = totals_of(counts);
	json_t *list = json_array();

	for (size_t i = 0; i < events->count; i++) {
		const struct series *series = &counts->events[i];
		json_t *event = count_to_json(counts, i, totals.of);

		json_object_set_new(event, "min", json_integer(series->min));
		json_object_set_new(event, "max", json_integer(series->max));
		json_object_set_new(event, "spread_percent", json_real(series_spread(series)));
		json_array_append_new(list, event);
	}
	return list;
}

static json_t *thread_to_json(const struct counts *counts, const struct stat_thread *thread)
{
	json_t *list = json_array();

	for (size_t i = 0; i < counts->options->events->count; i++)
		json_array_append_new(list, count_to_json(counts, i, thread->counts));
	return json_pack("{si si so so}", "pid", thread->task.pid, "tid", thread->task.tid, "name",
			 text_to_json(thread->task.name), "events", list);
}

static json_t *threads_to_json(const struct counts *counts)
{
	json_t *list = json_array();

	for (size_t i = 0; i < counts->nr_threads; i++)
		json_array_append_new(list, thread_to_json(counts, &counts->threads[i]));
	return list;
}

static json_t *command_to_json(char *const *argv)
{
	json_t *list = json_array();

	while (*argv)
		json_array_append_new(list, text_to_json(*argv++));
	return list;
}

void counts_print_json(FILE *to, const struct counts *counts)
{
	int status = counts->status;
	const struct hardware *hardware = counts->options->hardware;
	json_t *root = json_pack("{ss ss ss* so* ss}", "skidless", SKIDLESS_VERSION, "pmu",
				 hardware ? "hardware" : "model", "model",
				 hardware ? NULL : counts->options->cpu->name, "cpu",
				 hardware ? text_to_json(hardware->host.brand) : NULL, "ring",
				 usual_rings(counts));

	if (*counts->reason)
		json_object_set_new(root, "reason", text_to_json(counts->reason));
	if (counts->options->regions)
		json_object_set_new(root, "regions",
				    json_string(counts->saw_region ? "entered" : "not entered"));
	if (counts->options->isa)
		json_object_set_new(root, "isa", json_string(counts->options->isa->name));
	if (counts->used_geometry)
		json_object_set_new(root, "cache",
				    json_string(geometry_describe(counts->options->geometry).text));
	json_object_set_new(root, "command", command_to_json(counts->options->argv));
	json_object_set_new(
		root, "exit_status",
		json_integer(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)));
	json_object_set_new(root, "runs", json_integer(counts->wall_ns.count));
	json_object_set_new(root, "wall_seconds", json_real(wall_seconds(counts)));
	json_object_set_new(root, "events", totals_to_json(counts));
	if (counts->nr_threads)
		json_object_set_new(root, "threads", threads_to_json(counts));
	json_object_set_new(root, "ran_natively", natively_to_json(&counts->fallbacks));
	json_object_set_new(root, "random_addresses",
			    json_boolean(counts->randomised || runs_natively(counts)));
	text_print_json(to, root);
}
