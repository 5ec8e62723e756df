/*
 * A recording added up by address, in one pass. Memory grows with the distinct instructions,
 * branches and call paths, never with the samples. views.h turns it into tables.
 */
#ifndef SKIDLESS_PROFILE_PROFILE_H
#define SKIDLESS_PROFILE_PROFILE_H

#include "symbols/recorded/code.h"

#define PROFILE_MAX_COUNTERS   8	 /* of branch counters; CPUs have had four at most */
#define PROFILE_MAX_BLOCK_SIZE (1 << 20) /* in bytes */
#define PROFILE_NO_PARENT      UINT32_MAX

/* What to collect besides the weights of instructions. */
enum profile_wants {
	PROFILE_STACKS = 1 << 0,
	PROFILE_BRANCHES = 1 << 1,
	PROFILE_BLOCKS = 1 << 2,
	/* These keep the rows of different threads apart, and fill in that member of theirs. */
	PROFILE_COMMANDS = 1 << 3,
	PROFILE_PROCESSES = 1 << 4,
	PROFILE_THREADS = 1 << 5,
};

struct profile_weight {
	uint64_t samples;
	uint64_t period; /* their sum: shares are of this */
};

struct profile_thread {
	struct {
		const char *command; /* or NULL */
		uint32_t pid, tid;
	} key;
};

/* In all rows, code is an index for code_at() and a thread is one into the profile's threads. */
struct profile_hit {
	struct {
		uint32_t code, thread;
	} key;
	struct profile_weight weight;
};

/* A function, as reached by one path. A parent comes before its children. */
struct profile_node {
	struct {
		uint32_t parent; /* an index, or PROFILE_NO_PARENT */
		uint32_t thread;
		struct code_function function;
	} key;
	struct profile_weight self, total;
};

struct profile_branch {
	struct {
		uint32_t from, to;
		uint64_t thread;
	} key;
	uint64_t count, mispredicted;
};

/* Straight code, from the target of one taken branch to the next taken branch. */
struct profile_block {
	struct {
		uint32_t start, end;
	} key;
	uint64_t count;
	uint64_t timed, cycles; /* how many of those had a cycle count, and its sum */
	uint64_t counters[PROFILE_MAX_COUNTERS];
	uint32_t saturated; /* a bit for each counter that was ever at its maximum */
};

struct profile_event {
	const struct recorded_event *event;
	const char *name; /* never NULL */
	const char *kind; /* "measured", "exact", "modelled" or "estimated"; NULL if it is lost */
	struct profile_weight total;
	struct table hits;     /* of struct profile_hit */
	struct table nodes;    /* of struct profile_node; without stacks, each is a root */
	struct table branches; /* of struct profile_branch */
	struct table blocks;   /* of struct profile_block */
	size_t counted[PROFILE_MAX_COUNTERS]; /* the event of each branch counter */
	size_t nr_counters;
	bool has_predictions; /* a branch said whether it was predicted */
};

struct profile {
	unsigned wants; /* enum profile_wants */
	struct code_index code;
	struct table threads; /* of struct profile_thread */
	/* All of the recording's, in its order. One that is merged into another stays empty. */
	struct profile_event *events;
	size_t nr_events;
};

/* Makes one pass over the resolver's recording. The profile's strings are the resolver's. */
void profile_build(struct profile *profile, struct resolver *resolver, unsigned wants);
void profile_free(struct profile *profile);

/* What the samples of an event hold. An LBR call stack is a stack, not branches. */
bool profile_has_stacks(const struct recorded_event *event);
bool profile_has_branches(const struct recorded_event *event);
bool profile_has_blocks(const struct recorded_event *event); /* no filter left branches out */

static inline void profile_weight_add(struct profile_weight *sum, struct profile_weight more)
{
	sum->samples += more.samples;
	sum->period += more.period;
}

#endif
