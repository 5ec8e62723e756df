/* The rows of the CPUs, their tables, and how to look things up in them. */
#include "arch/cpu.h"

#include <stddef.h>

#include "arch/pebs.h"
#include "trace/trace.h"

#define CODE(code)	 .first = (code), .last = (code), .mask = EVENT_CODE_MASK
#define EVENTS(from, to) .first = (from), .last = (to), .mask = 0xff
#define EVENT(event)	 EVENTS(event, event)

static const struct constraint golden_cove_constraints[] = {
	{ CODE(0x00c0), .counters = BIT(FIXED(0)) | 0xff },
	{ CODE(0x003c), .counters = BIT(FIXED(1)) | 0xff },
	{ CODE(0x013c), .counters = BIT(FIXED(2)) | 0xff },
	{ CODE(0x0100), .counters = BIT(FIXED(0)) },
	{ CODE(0x0300), .counters = BIT(FIXED(2)) },
	{ CODE(0x0400), .counters = BIT(FIXED(3)) },
	{ EVENT(0x2e), .counters = 0xff },
	{ EVENT(0x3c), .counters = 0xff },
	{ EVENTS(0x01, 0x8f), .counters = 0xf },
	{ EVENTS(0xd0, 0xdf), .counters = 0xf },
	{ CODE(0x01a3), .counters = 0xf },
	{ CODE(0x02a3), .counters = 0xf },
	{ CODE(0x08a3), .counters = 0xf },
	{ CODE(0x04a4), .counters = 0x1 },
	{ CODE(0x08a4), .counters = 0x1 },
	{ CODE(0x02cd), .counters = 0x1 },
	{ EVENT(0xce), .counters = 0x1 },
	{ 0 },
};

static const struct constraint golden_cove_precise[] = {
	{ EVENT(0xc0), .counters = 0xfe },
	{ CODE(0x01cd), .counters = 0xfe },
	{ 0 },
};

static const struct constraint golden_cove_distribution[] = {
	{ CODE(0x00c0), .counters = BIT(FIXED(0)) },
	{ CODE(0x0100), .counters = BIT(FIXED(0)) },
	{ EVENT(0xc0), .counters = 0 },
	{ CODE(0x01cd), .counters = 0 },
	{ EVENTS(0x01, 0xff), .counters = 0x1 },
	{ 0 },
};

#define KIND(name)  TRACE_BIT(TRACE_##name)
#define CONDITIONAL (KIND(COND_TAKEN) | KIND(COND_NOT_TAKEN))
#define CALLS	    (KIND(CALL) | KIND(INDIRECT_CALL))
#define INDIRECT    (KIND(INDIRECT_JUMP) | KIND(INDIRECT_CALL))

static const struct event_meaning golden_cove_meanings[] = {
	/* INST_RETIRED */
	{ .code = 0x00c0, .kinds = KIND(INSTRUCTION) },
	{ .code = 0x0100, .kinds = KIND(INSTRUCTION) },
	/* BR_INST_RETIRED */
	{ .code = 0x00c4, .kinds = TRACE_BRANCH_KINDS },
	{ .code = 0x01c4, .kinds = KIND(COND_TAKEN) },
	{ .code = 0x02c4, .kinds = CALLS },
	{ .code = 0x08c4, .kinds = KIND(RETURN) },
	{ .code = 0x0ac4, .kinds = CALLS | KIND(RETURN) },
	{ .code = 0x10c4, .kinds = KIND(COND_NOT_TAKEN) },
	{ .code = 0x11c4, .kinds = CONDITIONAL },
	{ .code = 0x20c4, .kinds = TRACE_TAKEN_KINDS },
	{ .code = 0x80c4, .kinds = INDIRECT },
	/* BR_MISP_RETIRED */
	{ .code = 0x00c5, .kinds = TRACE_BRANCH_KINDS, .mispredicted = true },
	{ .code = 0x01c5, .kinds = KIND(COND_TAKEN), .mispredicted = true },
	{ .code = 0x02c5, .kinds = KIND(INDIRECT_CALL), .mispredicted = true },
	{ .code = 0x08c5, .kinds = KIND(RETURN), .mispredicted = true },
	{ .code = 0x10c5, .kinds = KIND(COND_NOT_TAKEN), .mispredicted = true },
	{ .code = 0x11c5, .kinds = CONDITIONAL, .mispredicted = true },
	{ .code = 0x20c5, .kinds = TRACE_TAKEN_KINDS, .mispredicted = true },
	{ .code = 0x80c5, .kinds = INDIRECT, .mispredicted = true },
	/* MEM_INST_RETIRED */
	{ .code = 0x81d0, .kinds = KIND(LOAD) | KIND(LOAD_STORE) },
	{ .code = 0x82d0, .kinds = KIND(STORE) | KIND(LOAD_STORE) },
	{ .code = 0x83d0, .kinds = KIND(LOAD) | KIND(STORE) | KIND(LOAD_STORE) },
	{ 0 },
};

static const struct cpu cpus[] = {
	{
		.name = "spr",
		.full_name = "Sapphire Rapids",
		.family = 6,
		.model = 0x8f,
		.perfmon_version = 5,
		.nr_architectural_events = 8,
		.nr_general = 8,
		.nr_fixed = 4,
		.counter_bits = 48,
		.fixed_codes = { 0x00c0, 0x003c, 0x013c, 0x0400 },
		.constraints = golden_cove_constraints,
		.meanings = golden_cove_meanings,
		.pebs_format = PEBS_FORMAT_ADAPTIVE,
		.precise_constraints = golden_cove_precise,
		.distribution_constraints = golden_cove_distribution,
		.distribution_min_period = 128,
		.lbr_depths = 0xb,
	},
	{ 0 },
};

static bool same_text(const char *a, const char *b)
{
	for (; *a && *a == *b; a++)
		b++;
	return *a == *b;
}

const struct cpu *cpu_find(const char *name)
{
	for (const struct cpu *cpu = cpus; cpu->name; cpu++)
		if (same_text(cpu->name, name))
			return cpu;
	return NULL;
}

const struct cpu *cpu_identify(unsigned family, unsigned model)
{
	for (const struct cpu *cpu = cpus; cpu->name; cpu++)
		if (cpu->family == family && cpu->model == model)
			return cpu;
	return NULL;
}

static const struct constraint *find_constraint(const struct constraint *row, uint16_t code)
{
	for (; row->mask; row++)
		if ((code & row->mask) >= row->first && (code & row->mask) <= row->last)
			return row;
	return NULL;
}

uint64_t cpu_allowed_counters(const struct cpu *cpu, uint16_t code, unsigned precise)
{
	const struct constraint *row = NULL;

	if (precise == PRECISE_DISTRIBUTION) {
		row = find_constraint(cpu->distribution_constraints, code);
		return row ? row->counters : 0;
	}
	if (precise)
		row = find_constraint(cpu->precise_constraints, code);
	if (!row)
		row = find_constraint(cpu->constraints, code);
	return row ? row->counters : LOW_BITS(cpu->nr_general);
}

const struct event_meaning *cpu_event_meaning(const struct cpu *cpu, uint64_t config)
{
	for (const struct event_meaning *row = cpu->meanings; row->kinds; row++)
		if (row->code == config)
			return row;
	return NULL;
}
