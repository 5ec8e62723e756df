/*
 * A small TAGE (Seznec and Michaud, 2006) for directions and another for indirect targets, both
 * over the path of taken branches as in Intel's cores, and a return stack. Direct jumps and calls
 * are never wrong.
 */
#include "model/branch/predictor.h"

#include "base/hash.h"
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

/* The host would mispredict a branch on whether a tag matches, so this selects without one. */
static inline void *either(bool first, void *one, void *other)
{
	__asm__("test %1, %1; cmovnz %2, %0" : "+r"(other) : "r"(first), "r"(one) : "cc");
	return other;
}

static __always_inline bool mispredicts_direction(struct predictor *predictor,
						  const struct histories *histories, uint64_t ip,
						  bool taken)
{
	int8_t *bias = &predictor->biases[hash_64(ip, BASE_BITS)];
	struct direction *entry;
	unsigned longer = NR_HISTORIES;
	uint64_t hash;
	int8_t old;

#pragma GCC unroll 3
	for (unsigned i = 0; i < NR_HISTORIES; i++) {
		hash = hash_64(histories->of[i] ^ ip, 64);
		entry = &predictor->directions[i][hash >> (64 - TAGGED_BITS)];
		bias = either(entry->tag == (uint8_t)(hash >> (56 - TAGGED_BITS)), &entry->bias,
			      bias);
	}
	old = *bias;
	*bias = (int8_t)(old + (taken ? old < 2 : -(old > -1)));
	if (__builtin_expect((old > 0) == taken, 1))
		return false;

	/* Allocates an entry in the table after the one that predicted. */
	while (longer && (void *)bias < (void *)predictor->directions[longer - 1])
		longer--;
	if (longer < NR_HISTORIES) {
		hash = hash_64(histories->of[longer] ^ ip, 64);
		predictor->directions[longer][hash >> (64 - TAGGED_BITS)] =
			(struct direction){ hash >> (56 - TAGGED_BITS), taken };
	}
	return true;
}

static __always_inline bool mispredicts_target(struct predictor *predictor,
					       const struct histories *histories, uint64_t ip,
					       uint64_t target)
{
	uint16_t *prediction = &predictor->last_targets[hash_64(ip, TARGET_BITS)];
	uint16_t digest = hash_64(target, 16);
	unsigned longer = NR_HISTORIES;
	struct target_entry *entry;
	uint64_t hash;

#pragma GCC unroll 3
	for (unsigned i = 0; i < NR_HISTORIES; i++) {
		hash = hash_64(histories->of[i] ^ ip, 64);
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
		hash = hash_64(histories->of[longer] ^ ip, 64);
		predictor->targets[longer][hash >> (64 - TARGET_BITS)] =
			(struct target_entry){ hash >> (48 - TARGET_BITS), digest };
	}
	return true;
}

/* A call that was open before the trace resumed is assumed to be on the return stack. */
static bool mispredicts_return(struct predictor *predictor, uint64_t target)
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

static __always_inline bool mispredicts_taken(struct predictor *predictor,
					      const struct histories *histories,
					      const struct trace_step *step, uint64_t ip)
{
	switch (step->path->taken) {
	case TRACE_COND_TAKEN:
		return mispredicts_direction(predictor, histories, ip, true);
	case TRACE_CALL:
		push_return(predictor, step);
		return false;
	case TRACE_INDIRECT_CALL:
		push_return(predictor, step);
		return mispredicts_target(predictor, histories, ip, step->target);
	case TRACE_INDIRECT_JUMP:
		return mispredicts_target(predictor, histories, ip, step->target);
	case TRACE_RETURN:
		return mispredicts_return(predictor, step->target);
	default:
		return false;
	}
}

static __always_inline void run(struct predictor *predictor, struct histories *histories,
				const struct trace_step *step, struct mispredicts *mispredicts)
{
	const struct trace_path *path = step->path;
	const uint16_t *untaken = path->untaken,
		       *end = untaken + path->counts[TRACE_COND_NOT_TAKEN];
	uint64_t start = path->start, ip = start + path->last;
	uint64_t signature = hash_64(ip ^ step->target << 16, 16);

	mispredicts->nr_untaken = 0;
	for (; untaken < end; untaken++)
		if (mispredicts_direction(predictor, histories, start + *untaken, false))
			mispredicts->untaken[mispredicts->nr_untaken++] = *untaken;

	mispredicts->taken = mispredicts_taken(predictor, histories, step, ip);
	if (path->taken == TRACE_INSTRUCTION)
		return;
#pragma GCC unroll 3
	for (unsigned i = 0; i < NR_HISTORIES; i++)
		histories->of[i] = histories->of[i] << history_shifts[i] ^ signature;
}

void predictor_run(struct predictor *predictor, const struct trace_step *step,
		   struct mispredicts *mispredicts)
{
	run(predictor, &predictor->histories, step, mispredicts);
}

void predictor_run_many(struct predictor *predictor, const struct trace_step *steps, size_t count,
			struct trace_counts *missed)
{
	struct histories histories = predictor->histories; /* a copy can stay in registers */
	struct mispredicts mispredicts;

	for (const struct trace_step *step = steps; step < steps + count; step++) {
		run(predictor, &histories, step, &mispredicts);
		if (mispredicts.taken)
			missed->of[step->path->taken]++;
		if (mispredicts.nr_untaken)
			missed->of[TRACE_COND_NOT_TAKEN] += mispredicts.nr_untaken;
	}
	predictor->histories = histories;
}

void predictor_skip(struct predictor *predictor)
{
	predictor->nr_open_calls = 0;
}
