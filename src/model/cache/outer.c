/*
 * The STLB, L2 and L3. Nothing that they do changes L1, and no other core runs meanwhile, so each
 * can serve many requests in a row. That lets the host overlap its own cache misses.
 */
#include "model/cache/internal.h"
#include "model/cache/sets.h"

#define NO_REQUEST MAX_REQUESTS /* a spare request gets the facts of prefetches */

static __always_inline void serve_stlb(struct set_operations with, struct hierarchy *core)
{
	for (size_t i = 0, count = core->nr_for_stlb; i < count; i++) {
		struct line_request *request = &core->requests[core->for_stlb[i]];
		uint64_t page = access_line_of(request->access) >> LINE_TO_PAGE;
		bool hit = cache_use(with, &core->stlb, page, 0);

		request->facts |= ACCESS_DTLB_MISS | ACCESS_STLB_MISS * !hit;
	}
}

static __always_inline void ask_l3(struct hierarchy *core, uint64_t line, uint32_t request)
{
	cache_prefetch(&core->system->l3, line);
	core->for_l3[core->nr_for_l3++] = (struct l3_request){ line, request };
}

static __always_inline void prefetch_after(struct set_operations with, struct hierarchy *core,
					   uint64_t line)
{
	uint64_t wanted[MAX_PREFETCHES];

	for (size_t i = 0, count = prefetcher_follow(core, line, wanted); i < count; i++) {
		uint64_t *set = core->l2.entries + cache_first_slot(&core->l2, wanted[i]);
		unsigned ways = core->l2.ways;

		if (with.find(set, ways, wanted[i], ways) < ways ||
		    (core->system->snoop_filter &&
		     coherence_snoop(core, wanted[i], SNOOP_TO_PROBE)))
			continue;
		with.promote(set, ways - 1, entry_of(wanted[i], LINE_PREFETCHED));
		ask_l3(core, wanted[i], NO_REQUEST);
	}
}

/* For a request that takes more than a hit in L2. @had are the flags that its line had in L2. */
static __always_inline void go_beyond_l2(struct set_operations with, struct hierarchy *core,
					 uint32_t index, unsigned had)
{
	struct line_request *request = &core->requests[index];
	uint64_t line = access_line_of(request->access);
	bool writes = access_writes(request->access), missed_l1 = request->facts != ACCESS_L1;
	unsigned snooped = 0;

	if (core->system->snoop_filter && (writes || !had))
		snooped = coherence_snoop(core, line, writes ? SNOOP_TO_WRITE : SNOOP_TO_READ);
	if (snooped || (missed_l1 && !had)) {
		request->facts = (snooped ? ACCESS_L3 | snooped : ACCESS_MEMORY) |
				 writes * ACCESS_FOR_OWNERSHIP;
		ask_l3(core, line, index);
	}
	if (core->system->geometry.prefetches && missed_l1 && had != LINE_VALID)
		prefetch_after(with, core, line);
}

/* A request that hit L1 is the first write to its line there, which L2 has to know of. */
static __always_inline void serve_l2(struct set_operations with, struct hierarchy *core)
{
	/* With other cores, a write must snoop them, unless we have modified the line before. */
	const unsigned must_own = core->system->snoop_filter ? LINE_MODIFIED : 0;

	for (size_t i = 0, count = core->nr_for_l2; i < count; i++) {
		struct line_request *request = &core->requests[core->for_l2[i]];
		unsigned writes = access_writes(request->access);
		unsigned flags =
			cache_use(with, &core->l2, access_line_of(request->access), writes);
		unsigned had = flags & (LINE_VALID | LINE_PREFETCHED);

		request->facts = request->facts ?: ACCESS_L2 + writes * ACCESS_FOR_OWNERSHIP;
		if ((had ^ LINE_VALID) | (writes & must_own & ~flags))
			go_beyond_l2(with, core, core->for_l2[i], had);
	}
}

static __always_inline void serve_l3(struct set_operations with, struct hierarchy *core)
{
	struct cache l3 = core->system->l3; /* a copy can stay in registers */

	for (size_t i = 0, count = core->nr_for_l3; i < count; i++) {
		uint32_t *facts = &core->requests[core->for_l3[i].request].facts;
		bool hit = cache_use(with, &l3, core->for_l3[i].line, 0);

		*facts = (*facts & ~(hit * ACCESS_MEMORY)) | hit * ACCESS_L3;
	}
}

AT_EACH_WIDTH(void, serve_stlb, (struct hierarchy * core), core);
AT_EACH_WIDTH(void, serve_l2, (struct hierarchy * core), core);
AT_EACH_WIDTH(void, serve_l3, (struct hierarchy * core), core);

void outer_serve(struct hierarchy *core)
{
	if (core->nr_for_l2)
		serve_l2_at[core->l2.vectors](core);
	if (core->nr_for_stlb)
		serve_stlb_at[core->stlb.vectors](core);
	if (core->nr_for_l3 && core->system->l3.nr_sets)
		serve_l3_at[core->system->l3.vectors](core);
	core->nr_for_l2 = core->nr_for_l3 = core->nr_for_stlb = 0;
}
