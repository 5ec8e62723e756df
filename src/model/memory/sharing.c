/*
 * Coherence between cores. A filter says which of them are worth asking for a line: it has buckets
 * of lines, and in each a bit for every group of cores that may hold one of those. Evictions leave
 * it alone. A bit is cleared when a snoop finds that the group has nothing from the bucket; all
 * the lines of a bucket lie in one set of L2, so that takes only a look at that set.
 */
#include "model/memory/hierarchy.h"

#define MAX_BUCKETS (1 << 21)

static uint32_t nr_sets(const struct memory_system *system)
{
	return system->geometry.parts[PART_L2].entries / system->geometry.parts[PART_L2].ways;
}

static size_t filter_size(const struct memory_system *system)
{
	return ((size_t)nr_sets(system) << system->filter_bits) * sizeof(*system->filter);
}

/* Neighbouring lines get neighbouring buckets, while stacks and arenas that look alike do not. */
static inline uint32_t layer_of(const struct hierarchy *core, uint32_t tag)
{
	unsigned set_bits = 31 - __builtin_clz(core->l2.nr_sets);

	return scramble(tag >> set_bits) >> (64 - core->system->filter_bits);
}

static inline uint64_t *bucket_of(const struct hierarchy *core, uint64_t line)
{
	return &core->system->filter[layer_of(core, line) * core->l2.nr_sets +
				     cache_set_of(&core->l2, line)];
}

static bool holds_from_bucket(const struct hierarchy *core, uint64_t line)
{
	const struct cache *l2 = &core->l2;
	uint32_t first = cache_set_of(l2, line) * l2->stride, layer = layer_of(core, line);
	bool holds = false;

	for (uint32_t slot = first; slot < first + l2->ways; slot++)
		holds |= (layer_of(core, l2->tags[slot]) == layer) & (l2->notes[slot] != 0);
	return holds;
}

static unsigned snoop_core(struct hierarchy *other, uint64_t line, enum snoop purpose)
{
	struct lookup found = cache_search(&other->l2, line);
	bool is_modified = other->l2.notes[found.slot] & NOTE_MODIFIED;

	if (!found.hit)
		return 0;
	if (purpose == SNOOP_TO_WRITE)
		hierarchy_yield(other, found.slot);
	else if (purpose == SNOOP_TO_READ)
		hierarchy_share(other, found.slot);
	return is_modified ? ACCESS_SNOOP_HITM : ACCESS_SNOOP_HIT;
}

static unsigned snoop_group(struct hierarchy *core, unsigned group, uint64_t line,
			    enum snoop purpose)
{
	bool is_needed = group == core->group;
	unsigned facts = 0;

	for (struct hierarchy *other = core->system->groups[group]; other; other = other->next) {
		if (other == core)
			continue;
		facts |= snoop_core(other, line, purpose);
		is_needed = is_needed || holds_from_bucket(other, line);
	}
	if (!is_needed)
		*bucket_of(core, line) &= ~(1ULL << group);
	return facts;
}

/* A reader can stop at the first holder: if there are more, they all have it shared. */
unsigned sharing_snoop(struct hierarchy *core, uint64_t line, enum snoop purpose)
{
	uint64_t *bucket = bucket_of(core, line);
	unsigned facts = 0;

	for (uint64_t groups = *bucket; groups && (!facts || purpose == SNOOP_TO_WRITE);
	     groups &= groups - 1)
		facts |= snoop_group(core, __builtin_ctzll(groups), line, purpose);
	*bucket |= 1ULL << core->group;
	return facts;
}

static void start_filter(struct hierarchy *first)
{
	struct memory_system *system = first->system;

	system->filter_bits = 31 - __builtin_clz(MAX_BUCKETS / nr_sets(system));
	system->filter = lazy_new(filter_size(system));
	for (uint32_t slot = 0; slot < first->l2.nr_slots; slot++)
		if (first->l2.notes[slot])
			*bucket_of(first, first->l2.tags[slot]) |= 1ULL << first->group;
}

static unsigned vacant_group(const struct memory_system *system)
{
	for (unsigned group = 0; group < NR_GROUPS; group++)
		if (!system->groups[group])
			return group;
	return system->nr_cores % NR_GROUPS;
}

void sharing_join(struct hierarchy *core)
{
	struct memory_system *system = core->system;

	/* A core that has always been alone is in the first group. */
	if (system->nr_cores && !system->filter)
		start_filter(system->groups[0]);
	core->group = vacant_group(system);
	core->next = system->groups[core->group];
	system->groups[core->group] = core;
	system->nr_cores++;
}

void sharing_leave(struct hierarchy *core)
{
	struct hierarchy **link = &core->system->groups[core->group];

	while (*link != core)
		link = &(*link)->next;
	*link = core->next;
	core->system->nr_cores--;
}

void sharing_release(struct memory_system *system)
{
	if (system->filter)
		lazy_free(system->filter, filter_size(system));
}
