/* The fields that script can print, and which of them were asked for. */
#ifndef SKIDLESS_CLI_SCRIPT_FIELDS_H
#define SKIDLESS_CLI_SCRIPT_FIELDS_H

#include "perfdata/read/recording.h"

/* In the order of a line. */
enum script_field {
	FIELD_COMM,
	FIELD_PID,
	FIELD_TID,
	FIELD_CPU,
	FIELD_MISC,
	FIELD_TIME,
	FIELD_PERIOD,
	FIELD_EVENT,
	FIELD_ADDR,
	FIELD_DATA_SRC,
	FIELD_WEIGHT,
	FIELD_INS_LAT,
	FIELD_RETIRE_LAT,
	FIELD_IP,
	FIELD_SYM,
	FIELD_SYMOFF,
	FIELD_DSO,
	FIELD_DSOFF,
	FIELD_SRCLINE,
	FIELD_IREGS,
	FIELD_UREGS,
	FIELD_BRSTACK,
	FIELD_BRSTACKSYM,
	FIELD_BRSTACKOFF,
	FIELD_PHYS_ADDR,
	FIELD_DATA_PAGE_SIZE,
	FIELD_CODE_PAGE_SIZE,
	NR_SCRIPT_FIELDS,
};

#define FIELD(name)   (1U << FIELD_##name) /* in a set of them */
#define BRANCH_FIELDS (FIELD(BRSTACK) | FIELD(BRSTACKSYM) | FIELD(BRSTACKOFF))

/* Zero is the default of each event. */
struct field_choice {
	unsigned added, removed;
	bool replaces_defaults;
};

const char *field_name(enum script_field field);

/* Takes the value of -F: "comm,ip", or changes such as "+addr,-time". Returns 0 or -1. */
int field_choice_add(struct field_choice *choice, const char *text, struct error *error);
/* Returns -1 if no event of the recording has a field that was asked for. */
int field_choice_check(const struct field_choice *choice, const struct recording_info *info,
		       struct error *error);
/* The set to print for @event, which leaves out what its samples lack. */
unsigned field_choice_for(const struct field_choice *choice, const struct recorded_event *event);

#endif
