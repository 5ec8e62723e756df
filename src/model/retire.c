/* What the PMU does as instructions retire: it counts, logs branches, and overflows. */
#include <assert.h>
#include <emmintrin.h>

#include "model/state.h"

static const uint8_t lbr_types[TRACE_NR_KINDS] = {
	[TRACE_COND_TAKEN] = LBR_CONDITIONAL,	   [TRACE_JUMP] = LBR_JUMP,
	[TRACE_INDIRECT_JUMP] = LBR_INDIRECT_JUMP, [TRACE_CALL] = LBR_CALL,
	[TRACE_INDIRECT_CALL] = LBR_INDIRECT_CALL, [TRACE_RETURN] = LBR_RETURN,
};

unsigned model_lbr_kinds(unsigned classes)
{
	unsigned kinds = 0;

	for (unsigned kind = TRACE_COND_TAKEN; kind < TRACE_NR_KINDS; kind++)
		if (classes & lbr_class_of(lbr_types[kind]))
			kinds |= TRACE_BIT(kind);
	return kinds;
}

/* The entry is always written, and kept by moving on: a test here would be hard to predict. */
static inline void log_branch(struct model *model, const struct trace_step *step, bool mispredicted)
{
	const struct trace_path *path = step->path;
	struct lbr_entry *entry = lbr_entry(model, -1);
	union lbr_info info = {
		.type = lbr_types[path->taken],
		.mispredicted = mispredicted && !model->config.no_lbr_mispredict,
	};

	entry->from = path->start + path->last;
	entry->to = step->target;
	entry->info = info;
	model->lbr_newest += (model->lbr_kinds >> path->taken) & 1;
}

static union pebs_data_config groups_for(const struct model *model, uint64_t counters)
{
	for (; counters; counters &= counters - 1)
		if (model->counters[counter_slot(__builtin_ctzll(counters))].adaptive)
			return (union pebs_data_config){ .raw = model->pebs_data_config };
	return (union pebs_data_config){ .raw = 0 };
}

/* Writes one record for @counters and reloads them. Returns whether it calls for an interrupt. */
static bool write_record(struct model *model, uint64_t counters, uint64_t ip)
{
	struct ds_area *ds = (struct ds_area *)model->ds_area;
	union pebs_data_config groups = groups_for(model, counters);
	unsigned size = pebs_record_size(groups);
	struct pebs_record *record;

	assert(ds);
	if (ds->pebs.index + size > ds->pebs.maximum)
		return false;

	record = (struct pebs_record *)ds->pebs.index;
	record->basic = (struct pebs_basic){ .groups = groups.raw,
					     .size = size,
					     .ip = ip,
					     .counters = counters,
					     .tsc = model->time };
	for (unsigned age = 0; age < pebs_lbr_entries(groups); age++)
		record->lbr[age] =
			age < model->lbr_depth ? *lbr_entry(model, age) : (struct lbr_entry){ 0 };
	ds->pebs.index += size;

	model->global_status &= ~counters;
	for (; counters; counters &= counters - 1) {
		unsigned slot = counter_slot(__builtin_ctzll(counters));

		counter_load(model, &model->counters[slot],
			     ds->reset[ds_reset_slot(model->config.cpu->pebs_format,
						     __builtin_ctzll(counters))]);
	}
	if (ds->pebs.index < ds->pebs.threshold)
		return false;
	model->global_status |= STATUS_PEBS_THRESHOLD;
	return true;
}

/* The instruction at @ip has taken @counters from all ones to zero. */
static void overflow(struct model *model, uint64_t counters, uint64_t ip)
{
	bool interrupt = false;

	model->global_status |= counters;
	for (uint64_t set = counters; set; set &= set - 1) {
		struct counter *counter = &model->counters[counter_slot(__builtin_ctzll(set))];

		counter_load(model, counter, 0);
		interrupt |= counter->interrupts;
	}
	if (counters & model->pebs_enable)
		interrupt |= write_record(model, counters & model->pebs_enable, ip);
	if (!interrupt)
		return;

	if (model->debug_control & DEBUG_FREEZE_LBR_ON_PMI) {
		model->global_status |= STATUS_LBR_FROZEN;
		model->lbr_kinds = 0;
	}
	model->config.interrupt(model->config.user, ip);
}

static void count_instruction(struct model *model, uint64_t ip, unsigned kinds, bool mispredicted)
{
	uint64_t overflowed = 0;

	model->time++;
	for (unsigned i = 0; i < model->nr_running; i++) {
		struct counter *counter = model->running[i];
		const struct event_meaning *meaning = counter->meaning;

		counter->left -= (kinds & meaning->kinds) &&
				 mispredicted >= (meaning->source == EVENT_MISPREDICTED);
		if (!counter->left)
			overflowed |= BIT(counter->bit);
	}
	if (overflowed)
		overflow(model, overflowed, ip);
}

/* The slow way, for a path on which it matters which instruction does what. */
static __attribute__((noinline)) void walk_path(struct model *model, const struct trace_step *step,
						const struct mispredicts *misses)
{
	const struct trace_path *path = step->path;
	unsigned next_miss = 0;

	for (unsigned i = 0; i < path->counts[TRACE_INSTRUCTION]; i++) {
		unsigned offset = path->insns[i].offset;
		bool missed =
			next_miss < misses->nr_untaken && misses->untaken[next_miss] == offset;

		next_miss += missed;
		if (offset == path->last) {
			missed |= misses->taken;
			log_branch(model, step, misses->taken);
		}
		count_instruction(model, path->start + offset, trace_path_kinds(path, i), missed);
	}
}

_Static_assert(offsetof(struct trace_path, counts) + sizeof(__m128i) <= sizeof(struct trace_path),
	       "a path's counts are loaded as one vector");

static inline int64_t events_on(const struct counter *counter, const struct trace_path *path)
{
	__m128i counts = _mm_loadu_si128((const __m128i *)path->counts);
	__m128i mask = _mm_load_si128((const __m128i *)counter->kind_mask);
	__m128i sums = _mm_sad_epu8(_mm_and_si128(counts, mask), _mm_setzero_si128());

	return _mm_cvtsi128_si64(_mm_add_epi64(sums, _mm_unpackhi_epi64(sums, sums)));
}

/* Counts a whole path at once. If a counter would overflow, counts nothing and returns false. */
static inline bool count_path(struct model *model, const struct trace_path *path)
{
	for (unsigned i = 0; i < model->nr_running; i++) {
		struct counter *counter = model->running[i];
		int64_t left = counter->left - events_on(counter, path);

		if (__builtin_expect(left <= 0, 0)) {
			while (i--)
				model->running[i]->left += events_on(model->running[i], path);
			return false;
		}
		counter->left = left;
	}
	model->time += path->counts[TRACE_INSTRUCTION];
	return true;
}

void model_execute(struct model *model, const struct trace_step *steps, size_t count)
{
	struct mispredicts misses;

	misses.taken = false;
	misses.nr_untaken = 0;
	for (const struct trace_step *step = steps; step < steps + count; step++) {
		if (model->predictor)
			predictor_run(model->predictor, step, &misses);
		if ((model->counts_mispredicts && (misses.taken || misses.nr_untaken)) ||
		    !count_path(model, step->path))
			walk_path(model, step, &misses);
		else
			log_branch(model, step, misses.taken);
	}
}

static void count_events(struct model *model, struct counter *counter, uint64_t events)
{
	while (events >= (uint64_t)counter->left) {
		events -= counter->left;
		counter->left = 0;
		overflow(model, BIT(counter->bit), 0);
	}
	counter->left -= events;
}

void model_count(struct model *model, const struct trace_counts *counts)
{
	assert(!model->counts_mispredicts && !model->pebs_enable);

	model->time += counts->of[TRACE_INSTRUCTION];
	for (unsigned i = 0; i < model->nr_running; i++) {
		uint64_t events = 0;

		for (unsigned kind = 0; kind < TRACE_NR_KINDS; kind++)
			if (model->running[i]->kind_mask[kind])
				events += counts->of[kind];
		count_events(model, model->running[i], events);
	}
}

/* Takes the gap to be as rich in events as the stretch before it. */
static void pass_time(struct model *model, const struct counter *counter, uint64_t events)
{
	int64_t seen = counter->left_at_stretch - counter->left;

	if (seen)
		model->time_per_event =
			(double)(model->time - model->time_at_stretch) / (double)seen;
	model->time += (uint64_t)(model->time_per_event * (double)events);
	model->time_at_stretch = model->time;
}

void model_skip(struct model *model, unsigned kinds, uint64_t events)
{
	lbr_clear(model);
	if (model->predictor)
		predictor_skip(model->predictor);
	if (!events || !model->nr_running)
		return;

	pass_time(model, model->running[0], events);
	for (unsigned i = 0; i < model->nr_running; i++) {
		struct counter *counter = model->running[i];

		assert(counter->meaning->kinds == kinds &&
		       !(counter->meaning->source == EVENT_MISPREDICTED));
		assert(events < (uint64_t)counter->left);
		counter->left -= events;
		counter->left_at_stretch = counter->left;
	}
}

uint64_t model_time(const struct model *model)
{
	return model->time;
}

void model_wait_until(struct model *model, uint64_t time)
{
	if (time <= model->time)
		return;
	model->time_at_stretch += time - model->time;
	model->time = time;
}
