/* What the PMU does as instructions retire: it counts, logs branches, and overflows. */
#include <assert.h>
#include <emmintrin.h>
#include <string.h>

#include "model/state.h"

/* The entry is always written, and kept by moving on: a test here would be hard to predict. */
static inline void log_branch(struct model *model, const struct trace_step *step, bool mispredicted)
{
	const struct trace_path *path = step->path;
	struct lbr *lbr = &model->lbr;
	unsigned kept = lbr->kinds >> path->taken & 1;

	*lbr_entry(lbr, -1) = (struct lbr_entry){ path->start + path->last, step->target,
						  lbr->infos[path->taken][mispredicted] };
	lbr->newest += kept;
	if (!lbr->is_plain && kept)
		lbr_follow(model, step);
}

/* The retiring instruction has taken @counters from all ones to zero. */
static void overflow(struct model *model, uint64_t counters)
{
	bool interrupt = false;

	model->global_status |= counters;
	FOR_EACH_COUNTER(bit, counters) {
		counter_load(model, counter_of(model, bit), 0);
		interrupt |= counter_of(model, bit)->interrupts;
	}
	if (counters & model->precise)
		interrupt |= records_write(model, counters & model->precise);
	if (!interrupt)
		return;
	lbr_freeze(model);
	model->config.interrupt(model->config.user, model->retiring.ip, &model->retiring.registers);
}

/* Returns the counters that overflow. */
static uint64_t count_instruction(struct model *model, unsigned kinds, bool mispredicted)
{
	uint64_t overflowed = 0;

	model->time++;
	for (unsigned i = 0; i < model->nr_running; i++) {
		struct counter *counter = model->running[i];
		const struct event_meaning *meaning = counter->meaning;

		counter->left -= (kinds & meaning->kinds) &&
				 (mispredicted || meaning->source == EVENT_RETIRED);
		if (!counter->left)
			overflowed |= BIT(counter->bit);
	}
	return overflowed;
}

static void describe_retiring(struct model *model, const struct trace_step *step, unsigned index,
			      const struct trace_registers *after_path)
{
	const struct trace_path *path = step->path;
	bool is_last = index + 1 == path->counts[TRACE_INSTRUCTION];
	struct retiring *retiring = &model->retiring;

	*retiring = (struct retiring){
		.ip = path->start + path->insns[index].offset,
		.end = path->start + (is_last ? path->size : path->insns[index + 1].offset),
		.known = is_last ? after_path : NULL,
	};
	retiring->registers.ip = is_last && path->taken ? step->target : retiring->end;
	if (!retiring->known)
		return;
	retiring->registers.flags = after_path->flags;
	memcpy(retiring->registers.general, after_path->general, sizeof(after_path->general));
}

uint64_t model_instruction_before(const struct model *model, uint64_t ip)
{
	return ip == model->retiring.end ? model->retiring.ip : 0;
}

/* The slow way, for a path on which it matters which instruction does what. */
static __attribute__((noinline)) void walk_path(struct model *model, const struct trace_step *step,
						const struct mispredicts *misses,
						const struct trace_registers *after)
{
	const struct trace_path *path = step->path;
	unsigned next_miss = 0;

	for (unsigned i = 0; i < path->counts[TRACE_INSTRUCTION]; i++) {
		unsigned offset = path->insns[i].offset;
		bool is_last = offset == path->last;
		bool missed =
			next_miss < misses->nr_untaken && misses->untaken[next_miss] == offset;
		uint64_t overflowed = count_instruction(model, trace_path_kinds(path, i),
							missed || (is_last && misses->taken));

		next_miss += missed;
		if (is_last)
			log_branch(model, step, misses->taken);
		if (!overflowed)
			continue;
		describe_retiring(model, step, i, after);
		overflow(model, overflowed);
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

static void fire_timer(struct model *model)
{
	model->next_tick = model->time - model->time % MODEL_TICK + MODEL_TICK;
	model->config.tick(model->config.user);
}

static inline void execute(struct model *model, const struct trace_step *step,
			   struct mispredicts *misses, const struct trace_registers *after)
{
	if (model->predictor)
		predictor_run(model->predictor, step, misses);
	if ((model->counts_mispredicts && (misses->taken || misses->nr_untaken)) ||
	    !count_path(model, step->path))
		walk_path(model, step, misses, after);
	else
		log_branch(model, step, misses->taken);
	if (__builtin_expect(model->time >= model->next_tick, 0) && step->path->taken)
		fire_timer(model);
}

void model_execute(struct model *model, const struct trace_step *steps, size_t count)
{
	struct mispredicts misses;

	misses.taken = false;
	misses.nr_untaken = 0;
	for (const struct trace_step *step = steps; step < steps + count; step++)
		execute(model, step, &misses, NULL);
}

void model_execute_to(struct model *model, const struct trace_step *step,
		      const struct trace_registers *registers)
{
	execute(model, step, &(struct mispredicts){ 0 }, registers);
}

static void count_events(struct model *model, struct counter *counter, uint64_t events)
{
	while (events >= (uint64_t)counter->left) {
		events -= counter->left;
		counter->left = 0;
		overflow(model, BIT(counter->bit));
	}
	counter->left -= events;
}

void model_count(struct model *model, const struct trace_counts *counts)
{
	assert(!model->counts_mispredicts && !model->precise);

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
	lbr_clear(&model->lbr);
	if (model->predictor)
		predictor_skip(model->predictor);
	if (!events || !model->nr_running)
		return;

	pass_time(model, model->running[0], events);
	for (unsigned i = 0; i < model->nr_running; i++) {
		struct counter *counter = model->running[i];

		assert(counter->meaning->kinds == kinds &&
		       counter->meaning->source == EVENT_RETIRED);
		assert(events < (uint64_t)counter->left);
		counter->left -= events;
		counter->left_at_stretch = counter->left;
	}
}

uint64_t model_headroom(const struct model *model)
{
	uint64_t least = model->next_tick > model->time ? model->next_tick - model->time : 1;

	for (unsigned i = 0; i < model->nr_running; i++)
		if ((uint64_t)model->running[i]->left < least)
			least = model->running[i]->left;
	return least;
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
