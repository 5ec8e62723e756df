/* The skidless command: finds the command that was asked for. */
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "cli/process.h"
#include "cli/text.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "stat", command_stat, "count a program's instructions, branches, loads and stores" },
	{ "record", command_record, "sample a program, with branch stacks, into a perf.data file" },
	{ "list", command_list, "show and search the events of a CPU" },
	{ "plan", command_plan, "show how events fit a CPU's counters, or pack them into groups" },
	{ "decode", command_decode, "print the records of a raw PEBS buffer" },
};

static void print_help(FILE *to)
{
	fputs("Usage: skidless COMMAND [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
	      "Count and sample an unmodified program on a software model of Intel's PMU.\n"
	      "It needs no hardware counters and no privileges.\n"
	      "\n"
	      "Commands:\n",
	      to);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(to, "  %-8s %s\n", commands[i].name, commands[i].summary);
	fputs("\n"
	      "Examples:\n"
	      "  skidless stat -- ls -l          exact counts\n"
	      "  skidless record -b -- ./prog    a profile for perf report, BOLT or AutoFDO\n"
	      "  skidless record --help          the options of one command\n"
	      "  skidless --version\n",
	      to);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcasecmp(name, commands[i].name))
			return &commands[i];
	return NULL;
}

static bool is_help(const char *word)
{
	return !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
}

int main(int argc, char **argv)
{
	const struct command *command;

	/* Only so that text_escape() can tell printable UTF-8. Numbers never follow a locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	command = find_command(argv[1]);
	if (command)
		return command->run(argc, argv);
	if (is_help(argv[1])) {
		command = argc > 2 ? find_command(argv[2]) : NULL;
		if (command)
			return command->run(3,
					    (char *[]){ argv[0], argv[2], (char[]){ "-h" }, NULL });
		print_help(stdout);
		return process_flush_output();
	}
	if (!strcmp(argv[1], "--version")) {
		puts("skidless " SKIDLESS_VERSION);
		return process_flush_output();
	}
	text_say("unknown %s '%s'; see 'skidless --help'", argv[1][0] == '-' ? "option" : "command",
		 argv[1]);
	return EXIT_USAGE;
}
