/* skidless doctor: says what this machine can measure, and what to do about the rest. */
#include "cli/doctor/doctor.h"

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/process.h"
#include "views/terminal/table.h"

#define LABEL "%-22s"

static void print_feature(const json_t *pmus, const char *label, const char *key, const char *unit)
{
	size_t index;
	json_t *pmu;

	printf(LABEL "%s", label, json_array_size(pmus) ? "" : "none");
	json_array_foreach(pmus, index, pmu)
	{
		if (json_array_size(pmus) > 1)
			printf("%s%s: ", index ? "; " : "", text_of(pmu, "name"));
		if ((int)count_of(pmu, key))
			printf("%d %s", (int)count_of(pmu, key), unit);
		else
			fputs(json_is_null(json_object_get(pmu, key)) ? "present, but denied"
								      : "none",
			      stdout);
	}
	putchar('\n');
}

static void print_machine(const json_t *facts)
{
	const json_t *cpu = json_object_get(facts, "cpu"), *pmus = json_object_get(facts, "pmus");
	const char *model = text_of(json_array_get(pmus, 0), "model");

	terminal_line(LABEL "%s (family %d, model %#x%s%s), %d online", "CPU", text_of(cpu, "name"),
		      (int)count_of(cpu, "family"), (int)count_of(cpu, "model"),
		      model ? ", known as " : "", model ?: "", (int)count_of(cpu, "online"));
	terminal_line(LABEL "%s", "Hypervisor", text_of(facts, "hypervisor") ?: "none");
	print_feature(pmus, "Counters", "counters", "general");
	print_feature(pmus, "PEBS", "max_precise", "levels of precision");
	print_feature(pmus, "LBR", "lbr_depth", "entries");
}

static void print_rights(const json_t *facts)
{
	const json_t *events = json_object_get(facts, "perf_events"),
		     *ptrace = json_object_get(facts, "ptrace");

	if (json_is_null(json_object_get(events, "paranoid")))
		terminal_line(LABEL "%s", "perf_event_paranoid",
			      "absent: this kernel has no perf events");
	else
		printf(LABEL "%d: you may measure %s\n", "perf_event_paranoid",
		       (int)count_of(events, "paranoid"),
		       is_true(events, "kernel") ? "user and kernel mode"
		       : is_true(events, "user") ? "user mode"
						 : "nothing");
	printf(LABEL "%d: you may %strace a program that you start\n", "ptrace scope",
	       (int)count_of(ptrace, "scope"), is_true(ptrace, "works") ? "" : "not ");
	terminal_line(LABEL "%s", "seccomp",
		      is_true(facts, "seccomp") ? "a filter is in force" : "no filter");
}

static void print_advice(const json_t *facts)
{
	const json_t *row;

	puts("\nWhat each command will use:");
	FOR_EACH_ROW(row, facts, "commands")
		terminal_line("  %-22s%s%s%s", text_of(row, "command"),
			      text_of(row, "uses") ?: "cannot run",
			      text_of(row, "reason") ? ", as " : "", text_of(row, "reason") ?: "");
	puts(json_array_size(json_object_get(facts, "steps"))
		     ? "\nTo unlock more:"
		     : "\nThere is nothing more to unlock.");
	FOR_EACH_ROW(row, facts, "steps") {
		terminal_line("  For %s:", text_of(row, "unlocks"));
		terminal_line("    %s", text_of(row, "step"));
	}
}

struct doctor_request {
	bool json;
};

static const struct option_row option_rows[] = {
	{ OPTION_JSON(doctor_request, json) },
	{ 0 },
};

static const struct command_syntax syntax = {
	.options = option_rows,
	.usage = "Usage: skidless doctor [OPTION]...\n"
		 "Show what this machine can measure, and the steps that would unlock more.\n",
	.examples = "  skidless doctor\n"
		    "  skidless doctor --json\n",
};

int command_doctor(int argc, char **argv)
{
	struct shared_options shared;
	struct doctor_request request = { 0 };
	int status = options_read(argc, argv, &syntax, &request, &shared);
	json_t *facts;

	if (status != OPTIONS_GO_ON)
		return status;
	options_free(&shared);
	facts = doctor_facts();
	if (request.json) {
		text_print_json(stdout, facts);
	} else {
		print_machine(facts);
		print_rights(facts);
		print_advice(facts);
		json_decref(facts);
	}
	return process_flush_output();
}
