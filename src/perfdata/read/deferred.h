/*
 * Call chains whose user part the kernel wrote later, as the thread left it. A sample then ends
 * its chain with a cookie, and a record with the same cookie has the rest.
 */
#ifndef SKIDLESS_PERFDATA_READ_DEFERRED_H
#define SKIDLESS_PERFDATA_READ_DEFERRED_H

#include "base/memory.h"
#include "base/table.h"
#include "perfdata/format.h"
#include "perfdata/read/cursor.h"
#include "perfdata/read/recording.h"

struct deferred_chains {
	struct table cookies, frames;
	VECTOR(uint64_t) joined;
};

void deferred_init(struct deferred_chains *chains);
void deferred_free(struct deferred_chains *chains);

/* Takes the @body of such a record of thread @tid. Returns how many more bytes are kept. */
size_t deferred_note(struct deferred_chains *chains, uint32_t tid, struct cursor *body);

static inline bool deferred_is_awaited(struct recorded_words chain)
{
	return chain.count >= 2 && chain.items[chain.count - 2] == PERFDATA_CONTEXT_USER_DEFERRED;
}

/*
 * Makes an ordinary chain of one that awaits its user part; if that was lost, it has none. The
 * result is valid until the next call.
 */
struct recorded_words deferred_join(struct deferred_chains *chains, uint32_t tid,
				    struct recorded_words chain);

#endif
