/* The options that commands share, and the reading of a command line. */
#ifndef SKIDLESS_CLI_OPTIONS_H
#define SKIDLESS_CLI_OPTIONS_H

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "arch/cpu.h"
#include "base/error.h"
#include "engine/isa.h"
#include "events/events.h"
#include "measure/measure.h"

#define OPTION_FIRST_OWN 300  /* a command numbers its options that have no letter from here */
#define OPTIONS_GO_ON	 (-1) /* from options_read() */

/* What a command takes besides its own options. Its usage describes only -e and -o. */
enum command_takes {
	TAKES_MODEL = 1 << 0,
	TAKES_EVENT_LISTS = 1 << 1, /* and so it gets a catalogue */
	TAKES_EVENTS = 1 << 2,	    /* -e; needs TAKES_EVENT_LISTS */
	TAKES_OUTPUT = 1 << 3,	    /* -o */
	TAKES_WORDS = 1 << 4,	    /* arguments that are not options, in any place */
	TAKES_PROGRAM = 1 << 5,	    /* and --pmu, --isa and --cache */

	TAKES_MEASUREMENT =
		TAKES_MODEL | TAKES_EVENT_LISTS | TAKES_EVENTS | TAKES_OUTPUT | TAKES_PROGRAM,
};

/* What a command is, to options_read(). */
struct command_syntax {
	unsigned takes;		    /* enum command_takes */
	const char *letters;	    /* of its own options, as for getopt() */
	const struct option *names; /* of its own options; ends with a zero row */
	/* Takes one of its own options. Returns 0, or -1 for bad usage. */
	int (*take)(void *request, int option, const char *value, struct error *error);
	const char *usage;    /* the help down to and including its own options */
	const char *examples; /* the end of the help */
};

enum tap {
	TAP_STATS,
	TAP_REGISTERS,
	TAP_RECORDS,
	NR_TAPS,
};

struct shared_options {
	char **program;	       /* with TAKES_PROGRAM */
	pid_t pid;	       /* for the command's take() to set, in place of a program */
	char **words;	       /* with TAKES_WORDS; ends with NULL */
	const struct isa *isa; /* or NULL, for the host's */
	bool regions;
	const struct cpu *cpu;
	struct memory_geometry geometry; /* the CPU's, as --cache has changed it */
	bool smt;			 /* true, unless the command's take() clears it */
	bool wants_branch_counters; /* for the command's take() to set: it changes the default CPU
				     */
	const char *taps[NR_TAPS];  /* paths, or NULL */
	struct catalogue *catalogue;
	const char *lists; /* of Intel's names, or NULL */
	VECTOR(const char *) event_texts;
	struct event_list events; /* those, for @cpu; empty if the user named none */
	const char *output;	  /* or NULL */

	enum pmu pmu;
	const char *pmu_text; /* or NULL */
	const char
		*model_option; /* the name of one that implies the model; take() may set it too */
	struct pmu_choice choice; /* these two are backend_choose()'s */
	struct hardware *hardware;
};

/*
 * Reads what follows the command's name. After OPTIONS_GO_ON, @shared needs options_free().
 * Anything else is the exit status, and the help or the error has been printed: 125 for a command
 * that runs a program; otherwise 2 for bad usage and 1 for bad input.
 */
int options_read(int argc, char **argv, const struct command_syntax *syntax, void *request,
		 struct shared_options *shared);
void options_free(struct shared_options *shared);

/* Reads the @text of @option as a whole number, decimal or 0x. Returns 0 or -1. */
int options_number(const char *option, const char *text, uint64_t min, uint64_t max,
		   uint64_t *number, struct error *error);

#endif
