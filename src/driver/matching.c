/* Placement as bipartite matching: a search for augmenting paths, breadth first. */
#include "driver/matching.h"

#include "arch/msr.h"

#define SET_SIZE 64

struct matching {
	const uint64_t *allowed;
	uint8_t *counters;
	uint64_t taken;
	uint8_t owner[SET_SIZE];	/* of each taken counter */
	uint8_t reached_from[SET_SIZE]; /* for each counter, the event that led to it */
};

/* Fixed counters first, as few events can use them. */
static unsigned best_counter(uint64_t set)
{
	return __builtin_ctzll(set >> FIRST_FIXED ? set & ~LOW_BITS(FIRST_FIXED) : set);
}

/* Moves an event to the free @counter, another to the one that it left, and so on to @newcomer. */
static void augment(struct matching *matching, unsigned counter, unsigned newcomer)
{
	matching->taken |= BIT(counter);
	for (;;) {
		unsigned event = matching->reached_from[counter];
		unsigned vacated = event == newcomer ? counter : matching->counters[event];

		matching->owner[counter] = event;
		matching->counters[event] = counter;
		if (event == newcomer)
			return;
		counter = vacated;
	}
}

static bool place(struct matching *matching, unsigned newcomer)
{
	uint8_t queue[MAX_COUNTERS] = { newcomer };
	unsigned length = 1;
	uint64_t reached = 0;

	for (unsigned head = 0; head < length; head++) {
		uint64_t fresh = matching->allowed[queue[head]] & ~reached;

		if (fresh & ~matching->taken) {
			unsigned counter = best_counter(fresh & ~matching->taken);

			matching->reached_from[counter] = queue[head];
			augment(matching, counter, newcomer);
			return true;
		}
		for (reached |= fresh; fresh; fresh &= fresh - 1) {
			unsigned counter = __builtin_ctzll(fresh);

			matching->reached_from[counter] = queue[head];
			queue[length++] = matching->owner[counter];
		}
	}
	return false;
}

bool matching_assign(const uint64_t *allowed, unsigned count, uint8_t *counters)
{
	struct matching matching = { .allowed = allowed };
	uint8_t weights[MAX_COUNTERS];

	matching.counters = counters;
	for (unsigned event = 0; event < count; event++)
		weights[event] = bits_set(allowed[event]);
	for (unsigned next = 0, placed = 0; placed < count; next++) {
		for (unsigned event = 0; event < count; event++) {
			if (weights[event] == next && !place(&matching, event))
				return false;
			placed += weights[event] == next;
		}
	}
	return true;
}
