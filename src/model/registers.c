/* The model as software sees it: CPUID and the MSRs, and what their values turn on. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/state.h"

static uint64_t all_counters(const struct model *model)
{
	return cpu_counters(model->config.cpu, true);
}

static uint64_t counter_range(const struct model *model)
{
	return BIT(model->config.cpu->counter_bits);
}

void counter_load(const struct model *model, struct counter *counter, uint64_t value)
{
	int64_t left = counter_range(model) - (value & (counter_range(model) - 1));

	counter->left_at_stretch += left - counter->left;
	counter->left = left;
}

void lbr_clear(struct model *model)
{
	memset(model->lbr, 0, sizeof(model->lbr));
}

struct model *model_new(const struct model_config *config)
{
	struct model *model = memory_new(1, sizeof(*model));

	model->config = *config;
	model->lbr_depth = config->cpu->lbr_depth;
	model->time_per_event = 1;
	for (uint64_t set = all_counters(model); set; set &= set - 1) {
		struct counter *counter = &model->counters[counter_slot(__builtin_ctzll(set))];

		counter->bit = __builtin_ctzll(set);
		counter_load(model, counter, 0);
	}
	return model;
}

void model_free(struct model *model)
{
	free(model->predictor);
	free(model);
}

union cpuid model_cpuid(const struct model *model, uint32_t leaf)
{
	const struct cpu *cpu = model->config.cpu;
	union cpuid out = { .eax = 0 };

	if (leaf == CPUID_SIGNATURE) {
		out.signature.family = cpu->family;
		out.signature.model = cpu->model & 0xf;
		out.signature.model_high = cpu->model >> 4;
		out.signature.ds_64_bit = 1;
		out.signature.perf_capabilities = 1;
		out.signature.debug_store = 1;
	} else if (leaf == CPUID_FEATURES) {
		out.features.architectural_lbr = 1;
	} else if (leaf == CPUID_PERFMON) {
		out.perfmon.version = cpu->perfmon_version;
		out.perfmon.nr_general = cpu->nr_general;
		out.perfmon.general_bits = cpu->counter_bits;
		out.perfmon.nr_events = cpu->nr_architectural_events;
		out.perfmon.fixed_counters = cpu->fixed;
		out.perfmon.nr_fixed = (unsigned)__builtin_ctz(~cpu->fixed);
		out.perfmon.fixed_bits = cpu->counter_bits;
		out.perfmon.no_any_thread = 1;
	} else if (leaf == CPUID_LBR) {
		out.lbr.depths = 0xb;
		out.lbr.cleared_in_sleep = 1;
		out.lbr.ring_filter = 1;
		out.lbr.class_filter = 1;
		out.lbr.mispredict = !model->config.no_lbr_mispredict;
		out.lbr.type = 1;
	}
	return out;
}

static uint64_t capabilities(const struct cpu *cpu)
{
	union perf_capabilities value = {
		.lbr_format = LBR_FORMAT_ARCHITECTURAL,
		.pebs_trap = 1,
		.pebs_format = cpu->pebs_format,
		.full_width_write = 1,
		.pebs_baseline = 1,
	};

	return value.raw;
}

/* Fixed counter @m's controls, put as if it were a general counter. */
static union event_select fixed_selector(uint64_t fixed_control, unsigned m)
{
	union fixed_control control = { .raw = fixed_control >> FIXED_CONTROL_SHIFT(m) };
	union event_select select = { .raw = cpu_fixed_code(m) };

	select.user = control.user;
	select.kernel = control.kernel;
	select.enable = control.user || control.kernel;
	select.interrupt = control.interrupt;
	select.adaptive = control.adaptive;
	return select;
}

static void decode_counter(const struct model *model, struct counter *counter)
{
	const struct cpu *cpu = model->config.cpu;
	const struct event_meaning *meaning = NULL;
	union event_select select;

	if (counter->bit < FIRST_FIXED)
		select.raw = model->event_select[counter->bit];
	else
		select = fixed_selector(model->fixed_control, counter->bit - FIRST_FIXED);
	if (select.enable && select.user)
		meaning = cpu_event_meaning(cpu, select.raw & EVENT_CODE_MASK);

	counter->meaning = meaning;
	counter->interrupts = select.interrupt;
	counter->adaptive = select.adaptive;
	for (unsigned kind = 0; kind < TRACE_NR_KINDS; kind++) {
		bool adds = meaning && !(meaning->source == EVENT_MISPREDICTED) &&
			    (meaning->kinds & TRACE_BIT(kind));

		counter->kind_mask[kind] = adds ? 0xff : 0;
	}
}

/* Works out from the registers what retiring an instruction has to do. */
static void decode(struct model *model)
{
	union lbr_control lbr = { .raw = model->lbr_control };
	bool lbr_on = lbr.enable && lbr.user && !(model->global_status & STATUS_LBR_FROZEN);

	model->nr_running = 0;
	model->counts_mispredicts = false;
	for (uint64_t set = model->global_control; set; set &= set - 1) {
		struct counter *counter = &model->counters[counter_slot(__builtin_ctzll(set))];

		decode_counter(model, counter);
		if (!counter->meaning)
			continue;
		model->running[model->nr_running++] = counter;
		model->counts_mispredicts |= (counter->meaning->source == EVENT_MISPREDICTED);
	}
	model->lbr_kinds = lbr_on ? model_lbr_kinds(lbr.classes) : 0;

	if (!model->predictor &&
	    (model->counts_mispredicts || (lbr_on && !model->config.no_lbr_mispredict)))
		model->predictor = predictor_new();
}

static bool is_among(uint32_t msr, uint32_t first, unsigned count)
{
	return msr - first < count;
}

static struct counter *counter_at(struct model *model, uint32_t msr)
{
	const struct cpu *cpu = model->config.cpu;

	if (is_among(msr, MSR_PMC0, cpu->nr_general))
		return &model->counters[msr - MSR_PMC0];
	if (is_among(msr, MSR_FULL_WIDTH_PMC0, cpu->nr_general))
		return &model->counters[msr - MSR_FULL_WIDTH_PMC0];
	if (is_among(msr, MSR_FIXED_COUNTER0, (unsigned)__builtin_ctz(~cpu->fixed)))
		return &model->counters[counter_slot(FIXED(msr - MSR_FIXED_COUNTER0))];
	return NULL;
}

/* A register that reads back what it holds, or NULL. */
static uint64_t *register_at(struct model *model, uint32_t msr)
{
	if (is_among(msr, MSR_EVENT_SELECT0, model->config.cpu->nr_general))
		return &model->event_select[msr - MSR_EVENT_SELECT0];
	if (is_among(msr, MSR_LBR_FROM0, model->lbr_depth))
		return &lbr_entry(model, msr - MSR_LBR_FROM0)->from;
	if (is_among(msr, MSR_LBR_TO0, model->lbr_depth))
		return &lbr_entry(model, msr - MSR_LBR_TO0)->to;
	if (is_among(msr, MSR_LBR_INFO0, model->lbr_depth))
		return &lbr_entry(model, msr - MSR_LBR_INFO0)->info.raw;

	switch (msr) {
	case MSR_TSC:
		return &model->time;
	case MSR_DEBUG_CONTROL:
		return &model->debug_control;
	case MSR_FIXED_CONTROL:
		return &model->fixed_control;
	case MSR_GLOBAL_STATUS:
		return &model->global_status;
	case MSR_GLOBAL_CONTROL:
		return &model->global_control;
	case MSR_PEBS_ENABLE:
		return &model->pebs_enable;
	case MSR_PEBS_DATA_CONFIG:
		return &model->pebs_data_config;
	case MSR_DS_AREA:
		return &model->ds_area;
	case MSR_LBR_CONTROL:
		return &model->lbr_control;
	case MSR_LBR_DEPTH:
		return &model->lbr_depth;
	default:
		return NULL;
	}
}

bool model_read_msr(struct model *model, uint32_t msr, uint64_t *value)
{
	const struct counter *counter = counter_at(model, msr);
	const uint64_t *plain = register_at(model, msr);

	if (counter)
		*value = counter_range(model) - counter->left;
	else if (plain)
		*value = *plain;
	else if (msr == MSR_PERF_CAPABILITIES)
		*value = capabilities(model->config.cpu);
	else if (msr == MSR_GLOBAL_STATUS_RESET)
		*value = 0;
	else
		return false;
	return true;
}

static bool only_has(uint64_t value, uint64_t valid)
{
	return !(value & ~valid);
}

/* Thresholds, edges and the like are defined in cycles, which the model does not have. */
static bool is_valid_selector(const struct cpu *cpu, union event_select select)
{
	const union event_select valid = { .event = 0xff,
					   .umask = 0xff,
					   .user = 1,
					   .kernel = 1,
					   .interrupt = 1,
					   .enable = 1,
					   .adaptive = 1 };

	return only_has(select.raw, valid.raw) &&
	       (!select.enable || cpu_event_meaning(cpu, select.raw & EVENT_CODE_MASK));
}

static bool is_valid_fixed_control(const struct cpu *cpu, uint64_t value)
{
	const union fixed_control one = { .kernel = 1, .user = 1, .interrupt = 1, .adaptive = 1 };
	uint64_t valid = 0;

	for (unsigned m = 0; m < (unsigned)__builtin_ctz(~cpu->fixed); m++) {
		if (!is_valid_selector(cpu, fixed_selector(value, m)))
			return false;
		valid |= one.raw << FIXED_CONTROL_SHIFT(m);
	}
	return only_has(value, valid);
}

static bool is_valid_depth(uint64_t depth)
{
	return depth && depth <= LBR_MAX_DEPTH && depth % LBR_DEPTH_UNIT == 0 &&
	       (0xb & BIT(depth / LBR_DEPTH_UNIT - 1));
}

static bool is_canonical(uint64_t address)
{
	return address + BIT(47) < BIT(48);
}

/* For the registers of register_at(). */
static bool is_valid(const struct model *model, uint32_t msr, uint64_t value)
{
	const union pebs_data_config groups = { .lbr = 1, .last_lbr_entry = LBR_MAX_DEPTH - 1 };
	const union lbr_control lbr = {
		.enable = 1, .kernel = 1, .user = 1, .classes = LBR_KEEP_ALL
	};
	const struct cpu *cpu = model->config.cpu;

	if (is_among(msr, MSR_EVENT_SELECT0, cpu->nr_general))
		return is_valid_selector(cpu, (union event_select){ .raw = value });
	if (is_among(msr, MSR_LBR_INFO0, model->lbr_depth))
		return !((union lbr_info){ .raw = value }).reserved;

	switch (msr) {
	case MSR_TSC:
	case MSR_GLOBAL_STATUS:
		return false;
	case MSR_DEBUG_CONTROL:
		return only_has(value, DEBUG_FREEZE_LBR_ON_PMI);
	case MSR_FIXED_CONTROL:
		return is_valid_fixed_control(cpu, value);
	case MSR_GLOBAL_CONTROL:
	case MSR_PEBS_ENABLE:
		return only_has(value, all_counters(model));
	case MSR_PEBS_DATA_CONFIG:
		return only_has(value, groups.raw);
	case MSR_LBR_CONTROL:
		return only_has(value, lbr.raw);
	case MSR_LBR_DEPTH:
		return is_valid_depth(value);
	default:
		return is_canonical(value);
	}
}

static bool write_counter(struct model *model, struct counter *counter, uint32_t msr,
			  uint64_t value)
{
	if (is_among(msr, MSR_PMC0, MAX_GENERAL))
		value = (int64_t)(int32_t)value;
	else if (value >= counter_range(model))
		return false;
	counter_load(model, counter, value);
	return true;
}

bool model_write_msr(struct model *model, uint32_t msr, uint64_t value)
{
	struct counter *counter = counter_at(model, msr);
	uint64_t *plain = register_at(model, msr);

	if (counter)
		return write_counter(model, counter, msr, value);

	if (plain && is_valid(model, msr, value))
		*plain = value;
	else if (msr == MSR_GLOBAL_STATUS_RESET &&
		 only_has(value, all_counters(model) | STATUS_LBR_FROZEN | STATUS_PEBS_THRESHOLD))
		model->global_status &= ~value;
	else
		return false;

	if (msr == MSR_LBR_DEPTH)
		lbr_clear(model);
	decode(model);
	return true;
}
