/*
 * A small TAGE (Seznec and Michaud, 2006) for directions and another for indirect targets, both
 * over the path of taken branches as in Intel's cores, and a return stack. Direct jumps and calls
 * are never wrong.
 */
#include "model/branch/predictor.h"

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

struct target_entry {
	uint16_t tag;
	uint16_t digest; /* of the address: all that matters is whether it was right */
};

struct histories {
	uint64_t of[NR_HISTORIES];
};

struct predictor {
	struct histories histories;
	/* Each kind's tables are in order of the history that they use, the shortest first. */
	int8_t biases[1 << BASE_BITS];
	struct direction directions[NR_HISTORIES][1 << TAGGED_BITS];
	uint16_t last_targets[1 << TARGET_BITS];
	struct target_entry targets[NR_HISTORIES][1 << TARGET_BITS];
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

/* Whether a tag matches is as hard for the real CPU to predict, so this selects without a branch.
 */
static inline void *either(bool first, void *one, void *other)
{
	__asm__("test %1, %1; cmovnz %2, %0" : "+r"(other) : "r"(first), "r"(one) : "cc");
	return other;
}

static __always_inline bool miss_direction(struct predictor *predictor,
					   const struct histories *histories, uint64_t ip,
					   bool taken)
{
	int8_t *bias = &predictor->biases[mix(ip) >> (64 - BASE_BITS)];
	struct direction *entry;
	unsigned longer = NR_HISTORIES;
	uint64_t hash;
	int8_t old;

#pragma GCC unroll 3
	for (unsigned i = 0; i < NR_HISTORIES; i++) {
		hash = mix(histories->of[i] ^ ip);
		entry = &predictor->directions[i][hash >> (64 - TAGGED_BITS)];
		bias = either(entry->tag == (uint8_t)(hash >> (56 - TAGGED_BITS)), &entry->bias,
			      bias);
	}
	old = *bias;
	*bias = (int8_t)(old + (taken ? old < 2 : -(old > -1)));
	if (__builtin_expect((old > 0) == taken, 1))
		return false;

	/* The table after the one that answered takes the branch on. */
	while (longer && (void *)bias < (void *)predictor->directions[longer - 1])
		longer--;
	if (longer < NR_HISTORIES) {
		hash = mix(histories->of[longer] ^ ip);
		predictor->directions[longer][hash >> (64 - TAGGED_BITS)] =
			(struct direction){ hash >> (56 - TAGGED_BITS), taken };
	}
	return true;
}

static __always_inline bool miss_target(struct predictor *predictor,
					const struct histories *histories, uint64_t ip,
					uint64_t target)
{
	uint16_t *prediction = &predictor->last_targets[mix(ip) >> (64 - TARGET_BITS)];
	uint16_t digest = mix(target) >> 48;
	unsigned longer = NR_HISTORIES;
	struct target_entry *entry;
	uint64_t hash;

#pragma GCC unroll 3
	for (unsigned i = 0; i < NR_HISTORIES; i++) {
		hash = mix(histories->of[i] ^ ip);
		entry = &predictor->targets[i][hash >> (64 - TARGET_BITS)];
		prediction = either(entry->tag == (uint16_t)(hash >> (48 - TARGET_BITS)),
				    &entry->digest, prediction);
	}
	if (__builtin_expect(*prediction == digest, 1))
		return false;
	*prediction = digest;
	while (longer && (void *)prediction < (void *)predictor->targets[longer - 1])
		longer--;
	if (longer < NR_HISTORIES) {
		hash = mix(histories->of[longer] ^ ip);
		predictor->targets[longer][hash >> (64 - TARGET_BITS)] =
			(struct target_entry){ hash >> (48 - TARGET_BITS), digest };
	}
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

static __always_inline bool miss_taken(struct predictor *predictor,
				       const struct histories *histories,
				       const struct trace_step *step, uint64_t ip)
{
	switch (step->path->taken) {
	case TRACE_COND_TAKEN:
		return miss_direction(predictor, histories, ip, true);
	case TRACE_CALL:
		push_return(predictor, step);
		return false;
	case TRACE_INDIRECT_CALL:
		push_return(predictor, step);
		return miss_target(predictor, histories, ip, step->target);
	case TRACE_INDIRECT_JUMP:
		return miss_target(predictor, histories, ip, step->target);
	case TRACE_RETURN:
		return miss_return(predictor, step->target);
	default:
		return false;
	}
}

static __always_inline void run(struct predictor *predictor, struct histories *histories,
				const struct trace_step *step, struct mispredicts *misses)
{
	const struct trace_path *path = step->path;
	const uint16_t *untaken = path->untaken,
		       *end = untaken + path->counts[TRACE_COND_NOT_TAKEN];
	uint64_t start = path->start, ip = start + path->last;
	uint64_t footprint = mix(ip ^ step->target << 16) >> 48;

	misses->nr_untaken = 0;
	for (; untaken < end; untaken++)
		if (miss_direction(predictor, histories, start + *untaken, false))
			misses->untaken[misses->nr_untaken++] = *untaken;

	misses->taken = miss_taken(predictor, histories, step, ip);
	if (path->taken == TRACE_INSTRUCTION)
		return;
#pragma GCC unroll 3
	for (unsigned i = 0; i < NR_HISTORIES; i++)
		histories->of[i] = histories->of[i] << history_shifts[i] ^ footprint;
}

void predictor_run(struct predictor *predictor, const struct trace_step *step,
		   struct mispredicts *misses)
{
	run(predictor, &predictor->histories, step, misses);
}

void predictor_run_many(struct predictor *predictor, const struct trace_step *steps, size_t count,
			struct trace_counts *missed)
{
	struct histories histories = predictor->histories; /* a copy can stay in registers */
	struct mispredicts misses;

	for (const struct trace_step *step = steps; step < steps + count; step++) {
		run(predictor, &histories, step, &misses);
		if (misses.taken)
			missed->of[step->path->taken]++;
		if (misses.nr_untaken)
			missed->of[TRACE_COND_NOT_TAKEN] += misses.nr_untaken;
	}
	predictor->histories = histories;
}

void predictor_skip(struct predictor *predictor)
{
	predictor->nr_open_calls = 0;
}
