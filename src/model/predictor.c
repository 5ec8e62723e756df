/*
 * A small TAGE (Seznec and Michaud, 2006) for directions and another for indirect targets, both
 * over the path of taken branches as in Intel's cores, and a return stack. Direct jumps and calls
 * are never wrong.
 */
#include "model/predictor.h"

#include "base/memory.h"

#define NR_HISTORIES 3
#define BASE_BITS    12
#define TAGGED_BITS  10
#define TARGET_BITS  9
#define RETURN_DEPTH 32

/* A history moves up by this much for each taken branch, so it reaches back 4, 16 or 64. */
static const unsigned history_shifts[NR_HISTORIES] = { 16, 4, 1 };

struct direction {
	uint8_t tag;
	int8_t bias; /* taken if above 0 */
};

struct target {
	uint16_t tag;
	uint16_t digest; /* of the address: all that matters is whether it was right */
};

struct predictor {
	uint64_t histories[NR_HISTORIES];
	int8_t biases[1 << BASE_BITS];
	struct direction directions[NR_HISTORIES][1 << TAGGED_BITS];
	uint16_t last_targets[1 << TARGET_BITS];
	struct target targets[NR_HISTORIES][1 << TARGET_BITS];
	uint64_t returns[RETURN_DEPTH];
	uint64_t nr_open_calls;
};

struct predictor *predictor_new(void)
{
	return memory_new(1, sizeof(struct predictor));
}

static inline uint64_t mix(uint64_t value)
{
	return value * 0x9e3779b97f4a7c15;
}

static inline bool miss_direction(struct predictor *predictor, uint64_t ip, bool taken)
{
	int8_t *bias = &predictor->biases[mix(ip) >> (64 - BASE_BITS)];
	struct direction *entries[NR_HISTORIES];
	uint8_t tags[NR_HISTORIES];
	unsigned longer = 0;
	bool missed;

	for (unsigned i = 0; i < NR_HISTORIES; i++) {
		uint64_t hash = mix(predictor->histories[i] ^ ip);

		entries[i] = &predictor->directions[i][hash >> (64 - TAGGED_BITS)];
		tags[i] = hash >> (56 - TAGGED_BITS);
		if (entries[i]->tag == tags[i]) {
			bias = &entries[i]->bias;
			longer = i + 1;
		}
	}
	missed = (*bias > 0) != taken;
	*bias += taken ? *bias < 2 : -(*bias > -1);
	if (missed && longer < NR_HISTORIES)
		*entries[longer] = (struct direction){ tags[longer], taken };
	return missed;
}

static bool miss_target(struct predictor *predictor, uint64_t ip, uint64_t target)
{
	uint16_t *guess = &predictor->last_targets[mix(ip) >> (64 - TARGET_BITS)];
	uint16_t digest = mix(target) >> 48;
	struct target *entries[NR_HISTORIES];
	uint16_t tags[NR_HISTORIES];
	unsigned longer = 0;

	for (unsigned i = 0; i < NR_HISTORIES; i++) {
		uint64_t hash = mix(predictor->histories[i] ^ ip);

		entries[i] = &predictor->targets[i][hash >> (64 - TARGET_BITS)];
		tags[i] = hash >> (48 - TARGET_BITS);
		if (entries[i]->tag == tags[i]) {
			guess = &entries[i]->digest;
			longer = i + 1;
		}
	}
	if (*guess == digest)
		return false;
	*guess = digest;
	if (longer < NR_HISTORIES)
		*entries[longer] = (struct target){ tags[longer], digest };
	return true;
}

/* A call that was open before the trace resumed is taken to have been remembered. */
static bool miss_return(struct predictor *predictor, uint64_t target)
{
	return predictor->nr_open_calls &&
	       predictor->returns[--predictor->nr_open_calls % RETURN_DEPTH] != target;
}

/* A call to the next instruction only fetches its address, and never returns. */
static void push_return(struct predictor *predictor, const struct trace_step *step)
{
	uint64_t next = step->path->start + step->path->size;

	if (step->target != next)
		predictor->returns[predictor->nr_open_calls++ % RETURN_DEPTH] = next;
}

static bool miss_taken(struct predictor *predictor, const struct trace_step *step, uint64_t ip)
{
	switch (step->path->taken) {
	case TRACE_COND_TAKEN:
		return miss_direction(predictor, ip, true);
	case TRACE_CALL:
		push_return(predictor, step);
		return false;
	case TRACE_INDIRECT_CALL:
		push_return(predictor, step);
		return miss_target(predictor, ip, step->target);
	case TRACE_INDIRECT_JUMP:
		return miss_target(predictor, ip, step->target);
	case TRACE_RETURN:
		return miss_return(predictor, step->target);
	default:
		return false;
	}
}

void predictor_run(struct predictor *predictor, const struct trace_step *step,
		   struct mispredicts *misses)
{
	const struct trace_path *path = step->path;
	uint64_t ip = path->start + path->last;
	uint64_t footprint = mix(ip ^ step->target << 16) >> 48;

	misses->nr_untaken = 0;
	for (unsigned i = 0; i < path->counts[TRACE_COND_NOT_TAKEN]; i++)
		if (miss_direction(predictor, path->start + path->untaken[i], false))
			misses->untaken[misses->nr_untaken++] = path->untaken[i];

	misses->taken = miss_taken(predictor, step, ip);
	if (path->taken == TRACE_INSTRUCTION)
		return;
	for (unsigned i = 0; i < NR_HISTORIES; i++)
		predictor->histories[i] = predictor->histories[i] << history_shifts[i] ^ footprint;
}

void predictor_skip(struct predictor *predictor)
{
	predictor->nr_open_calls = 0;
}
