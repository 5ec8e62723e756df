/*
 * Retires many paths at once where nothing happens on the way but counting. Where something does,
 * it narrows down to the path.
 */
#include <sys/param.h>

#include "model/state.h"

#define PARTS 8 /* into which a span is split */

struct moment moment_after(const struct model *model, uint64_t instructions, uint64_t stall)
{
	const struct timing *timing = model->config.timing;
	struct moment then = model->now;

	if (!timing) {
		then.time += instructions;
		return then;
	}
	then.slots += instructions + stall * timing->width;
	then.cycles = then.slots / timing->width;
	then.time += then.cycles * TSC_PER_MICROSECOND / timing->megahertz -
		     model->now.cycles * TSC_PER_MICROSECOND / timing->megahertz;
	return then;
}

static inline void predict(struct model *model, const struct trace_step *step,
			   struct mispredicts *misses)
{
	misses->taken = false;
	misses->nr_untaken = 0;
	if (model->predictor)
		predictor_run(model->predictor, step, misses);
}

static uint64_t instructions_of(const struct trace_counts *counts, unsigned kinds)
{
	uint64_t sum = 0;

	for (; kinds; kinds &= kinds - 1)
		sum += counts->of[__builtin_ctz(kinds)];
	return sum;
}

/* Counting the plain ones takes a pass over the words, so @plain is filled on first need. */
static uint64_t accesses_in(const struct model *model, const struct counter *counter,
			    const struct passage *passage, const struct span *span,
			    struct plain_accesses *plain)
{
	bool loads = counter_takes(model, counter, PLAIN_LOAD, passage->plain_latency);
	bool stores = counter_takes(model, counter, PLAIN_STORE, passage->plain_latency);
	uint64_t sum;

	if ((loads || stores) && !plain->loads && !plain->stores)
		*plain = passage_count_plain(passage, span);
	sum = plain->loads * loads + plain->stores * stores;
	for (const struct outcome *some = span->outcomes; some < span->outcomes + span->nr_outcomes;
	     some++)
		sum += some->count * counter_takes(model, counter, some->facts, some->latency);
	return sum;
}

/*
 * Counts all of @span but its mispredicts, and sets @then to its end. If a counter might overflow
 * or a tick is due, counts nothing and returns false.
 */
static bool count_span(struct model *model, const struct span *span, const struct passage *passage,
		       struct moment *then)
{
	struct plain_accesses plain = { 0 };
	uint64_t events[MAX_COUNTERS];
	unsigned nr_running = model->nr_running;

	*then = moment_after(model, span->counts.of[TRACE_INSTRUCTION], span->stall);
	if (then->time >= model->next_tick || (model->lbr.logging && model->lbr.kinds))
		return false;
	for (unsigned i = 0; i < nr_running; i++) {
		const struct counter *counter = model->running[i];

		if (!meaning_needs_memory(counter->meaning))
			events[i] = instructions_of(&span->counts, counter->meaning->kinds);
		else if (counter->meaning->source == EVENT_CYCLES)
			events[i] = then->cycles - model->now.cycles;
		else
			events[i] = accesses_in(model, counter, passage, span, &plain);
		if (events[i] >= (uint64_t)counter->left)
			return false;
	}
	for (unsigned i = 0; i < nr_running; i++)
		if (model->running[i]->meaning->source != EVENT_MISPREDICTED)
			model->running[i]->left -= (int64_t)events[i];
	return true;
}

static void count_mispredicts(struct model *model, const struct trace_counts *missed)
{
	for (unsigned i = 0; i < model->nr_running; i++) {
		struct counter *counter = model->running[i];

		if (counter->meaning->source == EVENT_MISPREDICTED)
			counter->left -= (int64_t)instructions_of(missed, counter->meaning->kinds);
	}
}

/* Moves the cycles on to the end of the path at @place, for the LBR to read. */
static void pass_path(struct model *model, const struct passage *passage, struct place *place)
{
	const struct trace_path *path = passage->batch.steps[place->step].path;
	unsigned width = model->config.timing->width;
	uint64_t stall = passage_pass_words(passage, place, path->nr_words) +
			 passage_penalty(passage, place->step, 1);

	place->step++;
	model->now.slots += path->counts[TRACE_INSTRUCTION] + stall * width;
	model->now.cycles = model->now.slots / width;
}

/* Passes over the steps whose entries would be pushed out of the LBR, and returns the next. */
static size_t pass_unseen(struct model *model, const struct trace_step *steps,
			  const struct span *span)
{
	struct lbr *lbr = &model->lbr;
	size_t first = span->to.step;
	unsigned kept = 0;

	if (!lbr->kinds)
		return first;
	if (!lbr->is_plain)
		return span->from.step;
	while (first > span->from.step && kept < LBR_MAX_DEPTH)
		kept += lbr->kinds >> steps[--first].path->taken & 1;
	lbr->newest += instructions_of(&span->counts, lbr->kinds) - kept;
	if (first > span->from.step)
		lbr->next_ip = steps[first].path->start;
	return first;
}

/* The predictor and the LBR have to see each path. @passage is NULL if there is none. */
static void follow_branches(struct model *model, const struct trace_step *steps,
			    const struct span *span, const struct passage *passage)
{
	bool is_timed = passage && model->config.timing && model->lbr.kinds;
	struct trace_counts missed = { 0 };
	struct place place = span->from;
	size_t first = is_timed ? span->from.step : pass_unseen(model, steps, span);
	struct mispredicts misses;

	if (model->predictor)
		predictor_run_many(model->predictor, steps + span->from.step,
				   first - span->from.step, &missed);
	for (size_t i = first; i < span->to.step; i++) {
		predict(model, &steps[i], &misses);
		missed.of[steps[i].path->taken] += misses.taken;
		missed.of[TRACE_COND_NOT_TAKEN] += misses.nr_untaken;
		if (is_timed)
			pass_path(model, passage, &place);
		lbr_log(model, &steps[i], misses.taken);
	}
	count_mispredicts(model, &missed);
}

static bool retire_at_once(struct model *model, const struct trace_step *steps,
			   const struct span *span, const struct passage *passage)
{
	struct moment then;

	if (!count_span(model, span, passage, &then))
		return false;
	if (model->predictor || model->lbr.kinds)
		follow_branches(model, steps, span, passage);
	model->now = then;
	return true;
}

bool span_execute(struct model *model, const struct trace_step *steps, size_t count)
{
	struct span span = { .to.step = count };

	paths_sum(steps, count, &span.counts);
	return retire_at_once(model, steps, &span, NULL);
}

static void retire_path(struct model *model, const struct passage *passage, struct place place)
{
	const struct trace_step *step = &passage->batch.steps[place.step];
	struct mispredicts misses;

	predict(model, step, &misses);
	walk_passage(model, passage, place, &misses);
	check_timer(model, step);
}

/* Takes smaller bites after each that fails, and larger ones once it is past the trouble. */
static void retire_in_parts(struct model *model, const struct passage *passage)
{
	size_t count = passage->batch.count, bite = howmany(count, PARTS);
	struct place place = { 0 };
	struct span span;

	while (place.step < count) {
		passage_sum(passage, place, MIN(bite, count - place.step), &span);
		if (retire_at_once(model, passage->batch.steps, &span, passage)) {
			place = span.to;
			bite *= 2;
		} else if (span.to.step - place.step > 1) {
			bite = howmany(span.to.step - place.step, PARTS);
		} else {
			retire_path(model, passage, place);
			place = span.to;
			bite = PARTS;
		}
	}
}

void model_retire(struct model *model, const struct passage *passage)
{
	if (passage->batch.is_rehearsal)
		model_rehearse(model, passage->batch.steps, passage->batch.count);
	else if (!retire_at_once(model, passage->batch.steps, &passage->whole, passage))
		retire_in_parts(model, passage);
}
