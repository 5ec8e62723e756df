/*
 * Retires many paths at once where nothing happens on the way but counting. Where something does,
 * it narrows down to the path.
 */
#include <sys/param.h>

#include "model/pmu/state.h"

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

/* Counting the plain ones takes a pass over the memrefs, so @plain is filled on first need. */
static uint64_t accesses_in(const struct model *model, const struct pmu_counter *counter,
			    const struct simulated_batch *simulated, const struct step_range *range,
			    struct plain_accesses *plain)
{
	bool loads = counter_takes(model, counter, PLAIN_LOAD, simulated->plain_latency);
	bool stores = counter_takes(model, counter, PLAIN_STORE, simulated->plain_latency);
	uint64_t sum;

	if ((loads || stores) && !plain->loads && !plain->stores)
		*plain = simulated_count_plain(simulated, range);
	sum = plain->loads * loads + plain->stores * stores;
	for (const struct outcome *some = range->outcomes;
	     some < range->outcomes + range->nr_outcomes; some++)
		sum += some->count * counter_takes(model, counter, some->facts, some->latency);
	return sum;
}

/*
 * Counts all of @range but its mispredicts, and sets @then to its end. If a counter might overflow
 * or a tick is due, counts nothing and returns false.
 */
static bool count_steps(struct model *model, const struct step_range *range,
			const struct simulated_batch *simulated, struct moment *then)
{
	struct plain_accesses plain = { 0 };
	uint64_t events[MAX_COUNTERS];
	unsigned nr_running = model->nr_running;

	*then = moment_after(model, range->counts.of[TRACE_INSTRUCTION], range->stall);
	if (then->time >= model->next_tick || (model->lbr.logging && model->lbr.kinds))
		return false;
	for (unsigned i = 0; i < nr_running; i++) {
		const struct pmu_counter *counter = model->running[i];

		if (!meaning_needs_memory(counter->meaning))
			events[i] = instructions_of(&range->counts, counter->meaning->kinds);
		else if (counter->meaning->source == EVENT_CYCLES)
			events[i] = then->cycles - model->now.cycles;
		else
			events[i] = accesses_in(model, counter, simulated, range, &plain);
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
		struct pmu_counter *counter = model->running[i];

		if (counter->meaning->source == EVENT_MISPREDICTED)
			counter->left -= (int64_t)instructions_of(missed, counter->meaning->kinds);
	}
}

/* Moves the cycles on to the end of the path at @place, for the LBR to read. */
static void pass_path(struct model *model, const struct simulated_batch *simulated,
		      struct batch_position *place)
{
	const struct trace_path *path = simulated->batch.steps[place->step].path;
	unsigned width = model->config.timing->width;
	uint64_t stall = simulated_pass_memrefs(simulated, place, path->nr_memrefs) +
			 simulated_penalty(simulated, place->step, 1);

	place->step++;
	model->now.slots += path->counts[TRACE_INSTRUCTION] + stall * width;
	model->now.cycles = model->now.slots / width;
}

/* Passes over the steps whose entries would be pushed out of the LBR, and returns the next. */
static size_t pass_unseen(struct model *model, const struct trace_step *steps,
			  const struct step_range *range)
{
	struct lbr *lbr = &model->lbr;
	size_t first = range->to.step;
	unsigned kept = 0;

	if (!lbr->kinds)
		return first;
	if (!lbr->is_plain)
		return range->from.step;
	while (first > range->from.step && kept < LBR_MAX_DEPTH)
		kept += lbr->kinds >> steps[--first].path->taken & 1;
	lbr->newest += instructions_of(&range->counts, lbr->kinds) - kept;
	if (first > range->from.step)
		lbr->next_ip = steps[first].path->start;
	return first;
}

/* The predictor and the LBR have to see each path. @simulated is NULL if there is none. */
static void follow_branches(struct model *model, const struct trace_step *steps,
			    const struct step_range *range, const struct simulated_batch *simulated)
{
	bool is_timed = simulated && model->config.timing && model->lbr.kinds;
	struct trace_counts missed = { 0 };
	struct batch_position place = range->from;
	size_t first = is_timed ? range->from.step : pass_unseen(model, steps, range);
	struct mispredicts misses;

	if (model->predictor)
		predictor_run_many(model->predictor, steps + range->from.step,
				   first - range->from.step, &missed);
	for (size_t i = first; i < range->to.step; i++) {
		predict(model, &steps[i], &misses);
		missed.of[steps[i].path->taken] += misses.taken;
		missed.of[TRACE_COND_NOT_TAKEN] += misses.nr_untaken;
		if (is_timed)
			pass_path(model, simulated, &place);
		lbr_log(model, &steps[i], misses.taken);
	}
	count_mispredicts(model, &missed);
}

static bool retire_at_once(struct model *model, const struct trace_step *steps,
			   const struct step_range *range, const struct simulated_batch *simulated)
{
	struct moment then;

	if (!count_steps(model, range, simulated, &then))
		return false;
	if (model->predictor || model->lbr.kinds)
		follow_branches(model, steps, range, simulated);
	model->now = then;
	return true;
}

bool steps_execute(struct model *model, const struct trace_step *steps, size_t count)
{
	struct step_range range = { .to.step = count };

	paths_sum(steps, count, &range.counts);
	return retire_at_once(model, steps, &range, NULL);
}

static void retire_path(struct model *model, const struct simulated_batch *simulated,
			struct batch_position place)
{
	const struct trace_step *step = &simulated->batch.steps[place.step];
	struct mispredicts misses;

	predict(model, step, &misses);
	walk_simulated(model, simulated, place, &misses);
	check_timer(model, step);
}

/* Takes smaller bites after each that fails, and larger ones once it is past the trouble. */
static void retire_in_parts(struct model *model, const struct simulated_batch *simulated)
{
	size_t count = simulated->batch.count, bite = howmany(count, PARTS);
	struct batch_position place = { 0 };
	struct step_range range;

	while (place.step < count) {
		simulated_sum(simulated, place, MIN(bite, count - place.step), &range);
		if (retire_at_once(model, simulated->batch.steps, &range, simulated)) {
			place = range.to;
			bite *= 2;
		} else if (range.to.step - place.step > 1) {
			bite = howmany(range.to.step - place.step, PARTS);
		} else {
			retire_path(model, simulated, place);
			place = range.to;
			bite = PARTS;
		}
	}
}

void model_retire(struct model *model, const struct simulated_batch *simulated)
{
	if (simulated->batch.is_warm_up)
		model_warm_up(model, simulated->batch.steps, simulated->batch.count);
	else if (!retire_at_once(model, simulated->batch.steps, &simulated->whole, simulated))
		retire_in_parts(model, simulated);
}
