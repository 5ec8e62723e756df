/* The options that all commands that run a program share, and the reading of a command line. */
#ifndef SKIDLESS_CLI_OPTIONS_H
#define SKIDLESS_CLI_OPTIONS_H

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>

#include "arch/cpu.h"
#include "base/error.h"
#include "events/events.h"

enum {
	OPTION_MODEL = 256,
	OPTION_PMU,
	OPTION_FIRST_OWN, /* a command numbers its options that have no letter from here */
};

/* What a command is, to options_read(). */
struct command_syntax {
	const char *letters;	    /* of its own options, as for getopt() */
	const struct option *names; /* of its own options; ends with a zero row */
	/* Takes one of its own options. Returns 0 or -1. */
	int (*take)(void *request, int option, const char *value, struct error *error);
	const char *usage;    /* the help down to and including its own options */
	const char *examples; /* the end of the help */
};

struct shared_options {
	bool help; /* it has been printed, and nothing else is valid */
	char **program;
	const struct cpu *cpu;
	struct event_list events; /* empty if the user named none */
	const char *output;	  /* or NULL */
};

/* Reads what follows the command's name, up to the program. Returns 0 or -1. */
int options_read(int argc, char **argv, const struct command_syntax *syntax, void *request,
		 struct shared_options *shared, struct error *error);

/* Reads the @text of @option as a whole number, decimal or 0x. Returns 0 or -1. */
int options_number(const char *option, const char *text, uint64_t min, uint64_t max,
		   uint64_t *number, struct error *error);

#endif
