/* The way of an access through one core's TLBs and caches, where no shortcut leads. */
#include "model/memory/hierarchy.h"

#include <stdlib.h>

#include "base/memory.h"

enum {
	READS = TAG_CLASS_READ >> TAG_CLASS_SHIFT,
	WRITES = TAG_CLASS_WRITE >> TAG_CLASS_SHIFT
};

/* ---- Shortcuts ---- */

static inline struct shortcut *shortcut_of(struct hierarchy *core, unsigned class, uint64_t line)
{
	return &core->shortcuts[class << SHORTCUT_BITS | line % (1 << SHORTCUT_BITS)];
}

static inline uint64_t key_of(unsigned class, uint64_t line)
{
	return (uint64_t) class << CLASS_SHIFT | line << CACHE_LINE_SHIFT;
}

static inline void close_shortcut(struct hierarchy *core, unsigned class, uint64_t line)
{
	struct shortcut *shortcut = shortcut_of(core, class, line);

	/* Without a branch, which would be hard to predict. */
	shortcut->key |= (shortcut->key == key_of(class, line)) * NO_SHORTCUT;
}

static inline void close_shortcuts(struct hierarchy *core, uint64_t line)
{
	close_shortcut(core, READS, line);
	close_shortcut(core, WRITES, line);
}

/* Only a modified line can be written without more ado. */
static inline void open_shortcuts(struct hierarchy *core, uint64_t line, uint32_t l1_slot,
				  uint32_t tlb_slot, bool is_modified)
{
	unsigned second = is_modified ? WRITES : READS;

	*shortcut_of(core, READS, line) =
		(struct shortcut){ key_of(READS, line), l1_slot, tlb_slot };
	*shortcut_of(core, second, line) =
		(struct shortcut){ key_of(second, line), l1_slot, tlb_slot };
	core->shortcut_lines[tlb_slot] |= 1ULL << line % LINES_PER_PAGE;
}

/* ---- TLBs ---- */

static unsigned refill_dtlb(struct hierarchy *core, uint32_t slot, uint64_t page)
{
	uint64_t first = cache_key(&core->dtlb, slot) << LINE_TO_PAGE;

	for (uint64_t lines = core->shortcut_lines[slot]; lines; lines &= lines - 1)
		close_shortcuts(core, first + __builtin_ctzll(lines));
	core->shortcut_lines[slot] = 0;
	cache_fill(&core->dtlb, slot, page, 0);
	return ACCESS_DTLB_MISS |
	       (cache_use(&core->stlb, page, core->clock) ? 0 : ACCESS_STLB_MISS);
}

/* ---- Caches ---- */

static inline void evict_from_l1(struct hierarchy *core, uint32_t slot)
{
	close_shortcuts(core, cache_key(&core->l1, slot));
	core->l2.notes[core->l2_slots[slot]] &= ~NOTE_IN_L1;
}

void hierarchy_yield(struct hierarchy *core, uint32_t slot)
{
	if (core->l2.notes[slot] & NOTE_IN_L1) {
		uint32_t l1_slot = cache_search(&core->l1, cache_key(&core->l2, slot)).slot;

		evict_from_l1(core, l1_slot);
		cache_empty(&core->l1, l1_slot);
	}
	cache_empty(&core->l2, slot);
}

static void write_back(struct hierarchy *core, uint32_t slot)
{
	if (core->l2.notes[slot] & NOTE_MODIFIED)
		l3_use(core->system, cache_key(&core->l2, slot));
}

void hierarchy_share(struct hierarchy *core, uint32_t slot)
{
	write_back(core, slot);
	close_shortcut(core, WRITES, cache_key(&core->l2, slot));
	core->l2.notes[slot] = (core->l2.notes[slot] & ~NOTE_MODIFIED) | NOTE_SHARED;
}

/* L2 does not see hits in L1, so a victim that is there is not as old as it looks. */
static uint32_t fill_l2(struct hierarchy *core, uint32_t victim, uint64_t line, unsigned notes)
{
	struct cache *l2 = &core->l2;

	for (unsigned tries = l2->ways; tries && l2->notes[victim] & NOTE_IN_L1; tries--) {
		l2->ages[victim] = ++core->clock;
		victim = cache_search(l2, line).slot;
	}
	write_back(core, victim);
	hierarchy_yield(core, victim);
	cache_fill(l2, victim, line, notes);
	l2->ages[victim] = ++core->clock;
	return victim;
}

static inline unsigned snoop(struct hierarchy *core, uint64_t line, enum snoop purpose)
{
	return core->system->filter ? sharing_snoop(core, line, purpose) : 0;
}

void hierarchy_prefetch(struct hierarchy *core, uint64_t line)
{
	struct lookup found = cache_search(&core->l2, line);

	if (found.hit || snoop(core, line, SNOOP_TO_LOOK))
		return;
	l3_use(core->system, line);
	fill_l2(core, found.slot, line, NOTE_PREFETCHED);
}

/* Brings @line, which L1 lacks, into L2 at @slot. Returns where it came from. */
static inline unsigned fetch(struct hierarchy *core, uint64_t line, bool writes, uint32_t *slot)
{
	struct lookup found = cache_search(&core->l2, line);
	unsigned snooped, level;

	if (found.hit) {
		core->l2.ages[found.slot] = core->clock;
		*slot = found.slot;
		return ACCESS_L2;
	}
	snooped = snoop(core, line, writes ? SNOOP_TO_WRITE : SNOOP_TO_READ);
	level = l3_use(core->system, line) || snooped ? ACCESS_L3 : ACCESS_MEMORY;
	*slot = fill_l2(core, found.slot, line, snooped && !writes ? NOTE_SHARED : 0);
	return level | snooped;
}

/* Leaves the line in @slot of L1, and returns where it came from. */
static inline unsigned obtain(struct hierarchy *core, uint64_t line, bool writes, uint32_t *slot)
{
	struct lookup found = cache_search(&core->l1, line);
	unsigned facts = ACCESS_L1;

	*slot = found.slot;
	if (!found.hit) {
		if (core->l1.notes[found.slot])
			evict_from_l1(core, found.slot);
		cache_fill(&core->l1, found.slot, line, 0);
		facts = fetch(core, line, writes, &core->l2_slots[found.slot]);
	}
	core->l1.ages[found.slot] = core->clock;
	return facts;
}

unsigned hierarchy_access(struct hierarchy *core, uint64_t line, bool writes)
{
	struct lookup page = cache_search(&core->dtlb, line >> LINE_TO_PAGE);
	unsigned tlb_facts = 0, facts, note;
	uint32_t slot;

	core->dtlb.ages[page.slot] = ++core->clock;
	if (!page.hit)
		tlb_facts = refill_dtlb(core, page.slot, line >> LINE_TO_PAGE);
	facts = obtain(core, line, writes, &slot);
	note = core->l2.notes[core->l2_slots[slot]];
	if (note & NOTE_SHARED && writes) {
		facts = ACCESS_L3 | snoop(core, line, SNOOP_TO_WRITE);
		note &= ~NOTE_SHARED;
	}
	note |= NOTE_IN_L1 | writes * NOTE_MODIFIED;
	core->l2.notes[core->l2_slots[slot]] = note & ~NOTE_PREFETCHED;
	open_shortcuts(core, line, slot, page.slot, note & NOTE_MODIFIED);

	if ((facts & (ACCESS_L3 | ACCESS_MEMORY) || note & NOTE_PREFETCHED) &&
	    core->system->geometry.prefetches)
		prefetcher_follow(core, line);
	return facts | tlb_facts | (writes & !(facts & ACCESS_L1)) * ACCESS_FOR_OWNERSHIP;
}

/* ---- Upkeep ---- */

void hierarchy_wind_clock(struct hierarchy *core)
{
	if (core->clock < CACHE_LAST_AGE)
		return;
	cache_rejuvenate(&core->l1);
	cache_rejuvenate(&core->l2);
	cache_rejuvenate(&core->dtlb);
	cache_rejuvenate(&core->stlb);
	core->clock = CACHE_MAX_WAYS;
}

void hierarchy_init(struct hierarchy *core, struct memory_system *system)
{
	const struct part_geometry *parts = system->geometry.parts;

	core->system = system;
	cache_init(&core->l1, parts[PART_L1], system->vectors);
	cache_init(&core->l2, parts[PART_L2], system->vectors);
	cache_init(&core->dtlb, parts[PART_DTLB], system->vectors);
	cache_init(&core->stlb, parts[PART_STLB], system->vectors);
	core->l2_slots = memory_new(core->l1.nr_slots, sizeof(*core->l2_slots));
	core->shortcut_lines = memory_new(core->dtlb.nr_slots, sizeof(*core->shortcut_lines));

	close_shortcut(core, READS, 0);
	*shortcut_of(core, TRACE_NO_ACCESS >> CLASS_SHIFT, 0) =
		(struct shortcut){ TRACE_NO_ACCESS, core->l1.nr_slots, core->dtlb.nr_slots };
	system->nr_users++;
	sharing_join(core);
}

void hierarchy_release(struct hierarchy *core)
{
	sharing_leave(core);
	for (uint32_t slot = 0; core->system->nr_cores && slot < core->l2.nr_slots; slot++)
		if (core->l2.notes[slot])
			l3_use(core->system, cache_key(&core->l2, slot));
	cache_release(&core->l1);
	cache_release(&core->l2);
	cache_release(&core->dtlb);
	cache_release(&core->stlb);
	free(core->l2_slots);
	free(core->shortcut_lines);
	memory_system_put(core->system);
}
