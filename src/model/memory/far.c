/*
 * The STLB, L2 and L3. Nothing that they do changes L1, and no other core runs meanwhile, so each
 * can serve many requests in a row. That lets the host overlap its own cache misses.
 */
#include "model/memory/hierarchy.h"

#define NO_REQUEST MAX_REQUESTS /* a spare one takes the answers to prefetches */

static void serve_stlb(struct hierarchy *core)
{
	for (size_t i = 0; i < core->nr_for_stlb; i++) {
		struct request *request = &core->requests[core->for_stlb[i]];
		bool hit =
			cache_use(&core->stlb, request->address >> TLB_PAGE_SHIFT, ++core->clock);

		request->facts |= ACCESS_DTLB_MISS | ACCESS_STLB_MISS * !hit;
	}
}

static inline void ask_l3_if(struct hierarchy *core, bool asks, uint64_t line, uint32_t request)
{
	core->for_l3[core->nr_for_l3] = (struct l3_request){ line, request };
	core->nr_for_l3 += asks;
}

void far_prefetch(struct hierarchy *core, uint64_t line)
{
	struct lookup found = cache_search(&core->l2, line);

	if (found.hit || (core->system->filter && sharing_snoop(core, line, SNOOP_TO_LOOK)))
		return;
	cache_fill(&core->l2, found.slot, line, NOTE_PREFETCHED);
	core->l2.ages[found.slot] = ++core->clock;
	ask_l3_if(core, true, line, NO_REQUEST);
}

/* A request that hit L1 is the first write to its line there, which L2 has to know of. */
static inline void serve_from_l2(struct hierarchy *core, uint32_t index)
{
	struct request *request = &core->requests[index];
	uint64_t line = request->address >> CACHE_LINE_SHIFT;
	struct lookup found = cache_search(&core->l2, line);
	unsigned had = core->l2.notes[found.slot] * found.hit, snooped = 0;
	bool writes = request->tag & TAG_STORE, missed_l1 = !request->facts;
	unsigned level = request->facts | missed_l1 * (found.hit ? ACCESS_L2 : ACCESS_MEMORY);

	cache_fill(&core->l2, found.slot, line, (had | writes * NOTE_MODIFIED) & NOTE_MODIFIED);
	core->l2.ages[found.slot] = ++core->clock;
	if (core->system->filter && (writes || !found.hit))
		snooped = sharing_snoop(core, line, writes ? SNOOP_TO_WRITE : SNOOP_TO_READ);
	if (snooped)
		level = ACCESS_L3 | snooped;
	request->facts = level | (writes & (level != ACCESS_L1)) * ACCESS_FOR_OWNERSHIP;
	ask_l3_if(core, level > ACCESS_L2, line, index);
	if (core->system->geometry.prefetches & missed_l1 &
	    (!found.hit | !!(had & NOTE_PREFETCHED)))
		prefetcher_follow(core, line);
}

static void serve_l3(struct hierarchy *core)
{
	struct memory_system *system = core->system;

	for (size_t i = 0; i < core->nr_for_l3; i++)
		cache_expect(&system->l3, core->for_l3[i].line);
	for (size_t i = 0; i < core->nr_for_l3; i++) {
		uint16_t *facts = &core->requests[core->for_l3[i].request].facts;
		bool hit = cache_use(&system->l3, core->for_l3[i].line, ++system->clock);

		*facts = (*facts & ~(hit * ACCESS_MEMORY)) | hit * ACCESS_L3;
	}
}

void far_serve(struct hierarchy *core)
{
	for (size_t i = 0; i < core->nr_for_l2; i++)
		serve_from_l2(core, core->for_l2[i]);
	if (core->system->l3.nr_sets)
		serve_l3(core);
	serve_stlb(core);
	core->nr_for_l2 = core->nr_for_l3 = core->nr_for_stlb = 0;
	hierarchy_wind_clocks(core);
}
