/* Prints a plan as text or as JSON. */
#include "cli/plan/output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/text.h"

#define LINE_WIDTH 100

/* In a long rotation every group waits for much the same reason. */
#define MOST_REASONS_FOR_TURNS 4

static const char *on_or_off(bool on)
{
	return on ? "on" : "off";
}

/* A new string. Single quotes are enough for any shell, as the list never holds one. */
static char *perf_command(const struct plan *plan, const struct cpu *cpu)
{
	char *list = plan_perf_list(plan, cpu);
	size_t size = sizeof("perf stat -e ''") + strlen(list);
	char *command = memory_new(size, 1);

	snprintf(command, size, "perf stat -e '%s'", list);
	free(list);
	return command;
}

static void print_paragraph(FILE *to, const char *raw)
{
	static const char indent[] = "    ";
	char *text = text_escape(raw, "");
	size_t column = 0;

	for (char *rest = text, *word; (word = strsep(&rest, " "));) {
		if (column && column + 1 + strlen(word) > LINE_WIDTH) {
			fputc('\n', to);
			column = 0;
		}
		column += fprintf(to, "%s%s", column ? " " : indent, word);
	}
	fputc('\n', to);
	free(text);
}

static void print_heading(FILE *to, const struct plan_options *options)
{
	uint64_t counters = cpu_counters(options->cpu, options->smt);

	fprintf(to, "Plan for %s (%s): %d general and %d fixed counters", options->cpu->name,
		options->cpu->full_name, __builtin_popcountll(counters & LOW_BITS(FIRST_FIXED)),
		__builtin_popcountll(counters >> FIRST_FIXED));
	if (options->cpu->nr_general_alone)
		fprintf(to, ", SMT %s", on_or_off(options->smt));
	fprintf(to, ", NMI watchdog %s\n", on_or_off(options->watchdog));
}

static void print_place(FILE *to, const struct plan_place *place)
{
	char claim[sizeof("0x12345678=0x1234567812345678")] = "-";

	if (place->msr)
		snprintf(claim, sizeof(claim), "%#x=0x%" PRIx64, place->msr,
			 place->event->spec.config1);
	fprintf(to, "  %-7s  0x%-12" PRIx64 "  %-22s  ", plan_counter_name(place->counter).text,
		place->config, claim);
	text_print(to, place->event->name);
	fputc('\n', to);
}

static void print_group(FILE *to, const struct plan_group *group, size_t number)
{
	fprintf(to, "Group %zu%s%s ", number, group->pinned ? " (pinned)" : "",
		group->exclusive ? " (exclusive)" : "");
	if (group->share > 0)
		fprintf(to, "runs %.3g%% of the time\n", 100 * group->share);
	else
		fputs("is valid but never runs\n", to);
	for (unsigned i = 0; i < group->count; i++)
		print_place(to, &group->places[i]);
}

static void print_reasons(FILE *to, const struct plan *plan)
{
	size_t taking_turns = 0;

	for (size_t i = 0; i < plan->groups.count; i++) {
		const struct plan_group *group = &plan->groups.items[i];

		if (!group->reason || (group->share > 0 && ++taking_turns > MOST_REASONS_FOR_TURNS))
			continue;
		fprintf(to, "\nWhy group %zu %s:\n", i + 1,
			group->share > 0 ? "takes turns" : "never runs");
		print_paragraph(to, group->reason);
	}
	if (taking_turns > MOST_REASONS_FOR_TURNS)
		fprintf(to, "\n%zu more take turns; --json gives every reason.\n",
			taking_turns - MOST_REASONS_FOR_TURNS);
}

static void print_remarks(FILE *to, const char *title, const struct plan_remark *remarks,
			  size_t count)
{
	if (count)
		fprintf(to, "\n%s:\n", title);
	for (size_t i = 0; i < count; i++) {
		fputs("  ", to);
		text_print(to, remarks[i].event->name);
		fputc('\n', to);
		print_paragraph(to, remarks[i].text);
	}
}

static void print_packing(FILE *to, const struct plan *plan, const struct cpu *cpu)
{
	char *command = perf_command(plan, cpu);

	if (plan->groups.count == 1)
		fputs("\nOne group holds them all.\n", to);
	else if (plan->groups.count == plan->lower_bound)
		fprintf(to, "\n%zu groups are the fewest: %s.\n", plan->groups.count,
			plan->bound_reason);
	else
		fprintf(to, "\n%zu groups, not proven the fewest. At least %zu are needed: %s.\n",
			plan->groups.count, plan->lower_bound, plan->bound_reason);
	fprintf(to, "\n%s\n", command);
	free(command);
}

void plan_print_text(FILE *to, const struct plan *plan, const struct plan_options *options)
{
	print_heading(to, options);
	if (plan->groups.count)
		fprintf(to, "\n  %-7s  %-14s  %-22s  event\n", "counter", "config",
			"register=config1");
	for (size_t i = 0; i < plan->groups.count; i++)
		print_group(to, &plan->groups.items[i], i + 1);
	print_reasons(to, plan);
	print_remarks(to, "Rejected", plan->rejected.items, plan->rejected.count);
	print_remarks(to, "Where Linux 6.12 does otherwise", plan->mainline.items,
		      plan->mainline.count);
	if (options->pack && plan->groups.count)
		print_packing(to, plan, options->cpu);
}

static json_t *place_to_json(const struct plan_place *place)
{
	return json_pack("{so ss so so so}", "name", text_to_json(place->event->name), "counter",
			 plan_counter_name(place->counter).text, "config",
			 text_hex_to_json(place->config), "config1",
			 text_hex_to_json(place->event->spec.config1), "register",
			 place->msr ? text_hex_to_json(place->msr) : json_null());
}

static json_t *group_to_json(const struct plan_group *group)
{
	json_t *events = json_array();

	for (unsigned i = 0; i < group->count; i++)
		json_array_append_new(events, place_to_json(&group->places[i]));
	return json_pack("{sf sb sb so so}", "share", group->share, "pinned", group->pinned,
			 "exclusive", group->exclusive, "reason",
			 group->reason ? text_to_json(group->reason) : json_null(), "events",
			 events);
}

static json_t *remarks_to_json(const char *key, const struct plan_remark *remarks, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, json_pack("{so so}", "name",
						      text_to_json(remarks[i].event->name), key,
						      text_to_json(remarks[i].text)));
	return list;
}

static json_t *packing_to_json(const struct plan *plan, const struct cpu *cpu)
{
	char *command = plan->groups.count ? perf_command(plan, cpu) : NULL;
	json_t *json = json_pack("{sb sI ss? ss?}", "proven_fewest",
				 plan->groups.count == plan->lower_bound, "lower_bound",
				 (json_int_t)plan->lower_bound, "bound_reason", plan->bound_reason,
				 "command", command);

	free(command);
	return json;
}

void plan_print_json(FILE *to, const struct plan *plan, const struct plan_options *options)
{
	json_t *groups = json_array();
	json_t *root;

	for (size_t i = 0; i < plan->groups.count; i++)
		json_array_append_new(groups, group_to_json(&plan->groups.items[i]));
	root = json_pack("{ss sb sb so so so}", "model", options->cpu->name, "smt", options->smt,
			 "watchdog", options->watchdog, "groups", groups, "rejected",
			 remarks_to_json("reason", plan->rejected.items, plan->rejected.count),
			 "linux",
			 remarks_to_json("note", plan->mainline.items, plan->mainline.count));
	if (options->pack)
		json_object_update_new(root, packing_to_json(plan, options->cpu));
	text_print_json(to, root);
}
