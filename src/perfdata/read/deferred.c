/* The chains are kept as a tree of their frames, since most samples repeat an earlier stack. */
#include "perfdata/read/deferred.h"

#include <stdlib.h>

/* Here and below, a frame is known by its row's index + 1, and 0 is none. */
struct frame {
	struct {
		uint64_t address, caller;
	} key;
};

struct cookie {
	struct {
		uint64_t value, tid;
	} key;
	uint64_t innermost;
};

void deferred_init(struct deferred_chains *chains)
{
	*chains = (struct deferred_chains){ .cookies = TABLE_OF(struct cookie),
					    .frames = TABLE_OF(struct frame) };
}

void deferred_free(struct deferred_chains *chains)
{
	table_free(&chains->cookies);
	table_free(&chains->frames);
	free(chains->joined.items);
}

size_t deferred_note(struct deferred_chains *chains, uint32_t tid, struct cursor *body)
{
	struct cookie fresh = { .key = { cursor_u64(body), tid } };
	const uint64_t count = cursor_u64(body);
	const uint64_t *addresses = cursor_take(body, count, sizeof(*addresses));
	const size_t known = chains->frames.count;

	if (body->overrun)
		return 0;
	for (size_t i = count; i--;) {
		const struct frame wanted = { { addresses[i], fresh.innermost } };
		const struct frame *frame = table_get(&chains->frames, &wanted.key);

		fresh.innermost = frame - (const struct frame *)chains->frames.rows + 1;
	}
	*(struct cookie *)table_get(&chains->cookies, &fresh.key) = fresh;
	return sizeof(fresh) + (chains->frames.count - known) * sizeof(struct frame);
}

struct recorded_words deferred_join(struct deferred_chains *chains, uint32_t tid,
				    struct recorded_words chain)
{
	const struct cookie wanted = { .key = { chain.items[chain.count - 1], tid } };
	const struct cookie *cookie = table_find(&chains->cookies, &wanted.key);
	const struct frame *frames = chains->frames.rows;

	chain.count -= 2;
	if (!cookie)
		return chain;
	chains->joined.count = 0;
	for (size_t i = 0; i < chain.count; i++)
		VECTOR_PUSH(&chains->joined, chain.items[i]);
	VECTOR_PUSH(&chains->joined, PERF_CONTEXT_USER);
	for (uint64_t frame = cookie->innermost; frame; frame = frames[frame - 1].key.caller)
		VECTOR_PUSH(&chains->joined, frames[frame - 1].key.address);
	return (struct recorded_words){ chains->joined.items, chains->joined.count };
}
