/* The calls to libpfm4. */
#include "events/pfm.h"

#include <dlfcn.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "events/vocabulary.h"

#define LIBRARY	  "libpfm.so.4"
#define TEXT_SIZE 320

/* Under these names libpfm4 4.13 counts something else than Intel's lists do. */
static const struct correction {
	const char *cpu, *name;
	uint32_t config, config1;
} corrections[] = {
	{ "skx", "uops_retired.stall_cycles", 0x018002c2, 0 },
	{ "skx", "uops_retired.total_cycles", 0x108002c2, 0 },
	{ "icx", "topdown.backend_bound_slots", 0x02a4, 0 },
	{ "icx", "mem_load_misc_retired.uc", 0x04d4, 0 },
	{ "spr", "topdown.backend_bound_slots", 0x02a4, 0 },
	{ "spr", "topdown.bad_spec_slots", 0x04a4, 0 },
	{ "spr", "topdown.br_mispredict_slots", 0x08a4, 0 },
	{ "spr", "topdown.memory_bound_slots", 0x10a4, 0 },
	{ "spr", "int_misc.unknown_branch_cycles", 0x40ad, 0x7 },
	{ "spr", "arith.idiv_active", 0x010008b0, 0 },
	{ "spr", "arith.int_divider_active", 0x010008b0, 0 },
	{ "spr", "exe.amx_busy", 0x02b7, 0 },
	{ "spr", "uops_retired.ms", 0x04c2, 0x8 },
	{ "spr", "mem_trans_retired.store_sample", 0x02cd, 0 },
	{ 0 },
};

static struct {
	void *library;
	__typeof__(pfm_initialize) *initialize;
	__typeof__(pfm_terminate) *terminate;
	__typeof__(pfm_get_pmu_info) *get_pmu_info;
	__typeof__(pfm_get_event_next) *get_event_next;
	__typeof__(pfm_get_event_info) *get_event_info;
	__typeof__(pfm_get_event_attr_info) *get_event_attr_info;
	__typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
} pfm;

#define BIND(function) (pfm.function = dlsym(pfm.library, "pfm_" #function))

/* Not linked, as relocating its tables would add a millisecond or more to every command. */
const char *libpfm_load(const struct cpu *cpu)
{
	if (pfm.library || !vocabulary_of(cpu)->libpfm)
		return NULL;
	pfm.library = dlopen(LIBRARY, RTLD_LAZY);
	if (pfm.library && BIND(initialize) && BIND(terminate) && BIND(get_pmu_info) &&
	    BIND(get_event_next) && BIND(get_event_info) && BIND(get_event_attr_info) &&
	    BIND(get_os_event_encoding))
		return NULL;
	pfm.library = NULL;
	return dlerror();
}

/*
 * Only a variable can make libpfm4 take a CPU other than the host's. It gets an environment of
 * its own, so that the user's settings do not reach it and ours does not reach the program.
 */
static bool start(const struct cpu *cpu)
{
	static char setting[64];
	const char *pmu = vocabulary_of(cpu)->libpfm;
	char **ours = environ;
	int status;

	if (!pmu || libpfm_load(cpu))
		return false;
	snprintf(setting, sizeof(setting), "LIBPFM_FORCE_PMU=%s", pmu);
	environ = (char *[]){ setting, NULL };
	status = pfm.initialize();
	environ = ours;
	return status == PFM_SUCCESS;
}

static bool encode(const struct cpu *cpu, const char *name, struct event_encoding *encoding)
{
	const union event_select rings = { .user = 1, .kernel = 1 };
	const union event_select drivers = { .user = 1, .kernel = 1, .interrupt = 1, .enable = 1 };
	uint64_t codes[2] = { 0 };
	pfm_pmu_encode_arg_t result = { codes, .size = sizeof(result), .count = ARRAY_SIZE(codes) };
	char text[2 * TEXT_SIZE];

	/* A PMU that was once forced stays active, so each name says which is meant. */
	snprintf(text, sizeof(text), "%s::%s", vocabulary_of(cpu)->libpfm, name);
	if (pfm.get_os_event_encoding(text, PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &result))
		return false;
	*encoding = (struct event_encoding){
		.config = names_translate_fixed(cpu, name, codes[0] & ~drivers.raw),
		.config1 = codes[1],
	};
	/* Rings are for perf's modifiers to choose; ":k=0" would be lost. */
	return (codes[0] & rings.raw) == rings.raw;
}

static void add(struct name_table *table, const struct cpu *cpu, const char *name,
		const char *description)
{
	struct event_encoding encoding;

	if (!encode(cpu, name, &encoding))
		return;
	for (const struct correction *row = corrections; row->cpu; row++)
		if (!strcmp(row->cpu, cpu->name) && word_is(word_of(name), row->name))
			encoding = (struct event_encoding){ .config = row->config,
							    .config1 = row->config1 };
	names_add(table, name, description, encoding);
}

static void add_event(struct name_table *table, const struct cpu *cpu, int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_masks = false;

	if (pfm.get_event_info(index, PFM_OS_NONE, &event))
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };
		char name[TEXT_SIZE];

		if (pfm.get_event_attr_info(index, i, PFM_OS_NONE, &mask) ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		snprintf(name, sizeof(name), "%s.%s", event.name, mask.name);
		add(table, cpu, name, mask.desc);
		has_masks = true;
	}
	if (!has_masks)
		add(table, cpu, event.name, event.desc);
}

static int first_event(const struct cpu *cpu)
{
	for (pfm_pmu_t pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; pmu++) {
		pfm_pmu_info_t info = { .size = sizeof(info) };

		if (!pfm.get_pmu_info(pmu, &info) && !strcmp(info.name, vocabulary_of(cpu)->libpfm))
			return info.first_event;
	}
	return -1;
}

void libpfm_add_names(struct name_table *table, const struct cpu *cpu)
{
	if (!start(cpu))
		return;
	for (int index = first_event(cpu); index != -1; index = pfm.get_event_next(index))
		add_event(table, cpu, index);
	pfm.terminate();
}

bool libpfm_encode(const struct cpu *cpu, struct word text, struct event_encoding *encoding)
{
	char name[TEXT_SIZE];
	bool known;

	if (text.length >= TEXT_SIZE || !start(cpu))
		return false;
	snprintf(name, sizeof(name), "%.*s", WORD_ARGS(text));
	known = encode(cpu, name, encoding);
	pfm.terminate();
	return known;
}
