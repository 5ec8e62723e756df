/* perf's names for the fields of a sample, and its defaults. */
#include "cli/script/fields.h"

#include "events/words.h"

#define USUAL                                                                                 \
	(FIELD(COMM) | FIELD(TID) | FIELD(CPU) | FIELD(TIME) | FIELD(PERIOD) | FIELD(EVENT) | \
	 FIELD(IP) | FIELD(SYM) | FIELD(SYMOFF) | FIELD(DSO))
#define OF_MEMORY                                                                             \
	(FIELD(ADDR) | FIELD(DATA_SRC) | FIELD(WEIGHT) | FIELD(INS_LAT) | FIELD(RETIRE_LAT) | \
	 FIELD(PHYS_ADDR) | FIELD(DATA_PAGE_SIZE) | FIELD(CODE_PAGE_SIZE))

static const struct {
	const char *name;
	uint64_t needs; /* one of these bits of sample_type */
	const char *recorded_by;
} fields[NR_SCRIPT_FIELDS] = {
	[FIELD_COMM] = { "comm", PERF_SAMPLE_TID, NULL },
	[FIELD_PID] = { "pid", PERF_SAMPLE_TID, NULL },
	[FIELD_TID] = { "tid", PERF_SAMPLE_TID, NULL },
	[FIELD_CPU] = { "cpu", PERF_SAMPLE_CPU, "c2c record" },
	[FIELD_MISC] = { "misc", UINT64_MAX, NULL },
	[FIELD_TIME] = { "time", PERF_SAMPLE_TIME, NULL },
	[FIELD_PERIOD] = { "period", UINT64_MAX, NULL },
	[FIELD_EVENT] = { "event", UINT64_MAX, NULL },
	[FIELD_ADDR] = { "addr", PERF_SAMPLE_ADDR, "mem record" },
	[FIELD_DATA_SRC] = { "data_src", PERF_SAMPLE_DATA_SRC, "mem record" },
	[FIELD_WEIGHT] = { "weight", PERF_SAMPLE_WEIGHT_TYPE, "mem record" },
	[FIELD_INS_LAT] = { "ins_lat", PERF_SAMPLE_WEIGHT_STRUCT, NULL },
	[FIELD_RETIRE_LAT] = { "retire_lat", PERF_SAMPLE_WEIGHT_STRUCT, NULL },
	[FIELD_IP] = { "ip", PERF_SAMPLE_IP, NULL },
	[FIELD_SYM] = { "sym", PERF_SAMPLE_IP, NULL },
	[FIELD_SYMOFF] = { "symoff", PERF_SAMPLE_IP, NULL },
	[FIELD_DSO] = { "dso", PERF_SAMPLE_IP, NULL },
	[FIELD_DSOFF] = { "dsoff", PERF_SAMPLE_IP, NULL },
	[FIELD_SRCLINE] = { "srcline", PERF_SAMPLE_IP, NULL },
	[FIELD_IREGS] = { "iregs", PERF_SAMPLE_REGS_INTR, "record --intr-regs" },
	[FIELD_UREGS] = { "uregs", PERF_SAMPLE_REGS_USER, NULL },
	[FIELD_BRSTACK] = { "brstack", PERF_SAMPLE_BRANCH_STACK, "record -b" },
	[FIELD_BRSTACKSYM] = { "brstacksym", PERF_SAMPLE_BRANCH_STACK, "record -b" },
	[FIELD_BRSTACKOFF] = { "brstackoff", PERF_SAMPLE_BRANCH_STACK, "record -b" },
	[FIELD_PHYS_ADDR] = { "phys_addr", PERF_SAMPLE_PHYS_ADDR, NULL },
	[FIELD_DATA_PAGE_SIZE] = { "data_page_size", PERF_SAMPLE_DATA_PAGE_SIZE, NULL },
	[FIELD_CODE_PAGE_SIZE] = { "code_page_size", PERF_SAMPLE_CODE_PAGE_SIZE, NULL },
};

const char *field_name(enum script_field field)
{
	return fields[field].name;
}

static int take_field(struct field_choice *choice, struct word word, struct error *error)
{
	const char sign = word.length && (*word.text == '+' || *word.text == '-') ? *word.text : 0;
	const struct word name = word_between(word.text + !!sign, word.text + word.length);
	enum script_field field = 0;

	while (field < NR_SCRIPT_FIELDS && !word_is(name, fields[field].name))
		field++;
	if (field == NR_SCRIPT_FIELDS)
		return error_set(error, "-F has no field '%.*s'; see 'skidless script --help'",
				 WORD_ARGS(name));
	choice->replaces_defaults |= !sign;
	choice->added &= ~(1U << field);
	choice->removed &= ~(1U << field);
	*(sign == '-' ? &choice->removed : &choice->added) |= 1U << field;
	return 0;
}

int field_choice_add(struct field_choice *choice, const char *text, struct error *error)
{
	for (struct word rest = word_of(text); rest.text;)
		if (take_field(choice, word_split(&rest, ','), error))
			return -1;
	return 0;
}

static unsigned present_in(const struct recorded_event *event)
{
	unsigned present = 0;

	for (enum script_field field = 0; field < NR_SCRIPT_FIELDS; field++)
		if (event->attr.sample_type & fields[field].needs)
			present |= 1U << field;
	return present;
}

int field_choice_check(const struct field_choice *choice, const struct recording_info *info,
		       struct error *error)
{
	unsigned lacking = choice->added;
	enum script_field field;

	for (size_t i = 0; i < info->nr_events; i++)
		lacking &= ~present_in(&info->events[i]);
	if (!lacking)
		return 0;
	field = __builtin_ctz(lacking);
	if (!fields[field].recorded_by)
		return error_set(error, "the samples of %s have no %s", info->name,
				 fields[field].name);
	return error_set(error, "the samples of %s have no %s; 'skidless %s' gives it", info->name,
			 fields[field].name, fields[field].recorded_by);
}

unsigned field_choice_for(const struct field_choice *choice, const struct recorded_event *event)
{
	/* perf records addresses with every DWARF stack, but only those of raw events are real. */
	const uint32_t type = event->attr.type;
	unsigned set = USUAL | (type == PERF_TYPE_RAW || type >= PERF_TYPE_MAX ? OF_MEMORY : 0);

	set = ((choice->replaces_defaults ? 0 : set) | choice->added) & ~choice->removed;
	if (set & FIELD(DSOFF))
		set |= FIELD(DSO);
	return set & present_in(event);
}
