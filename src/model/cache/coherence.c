/*
 * Coherence between cores. A snoop filter says which of them are worth asking for a line: it has
 * buckets of lines, and in each a bit for every group of cores that may hold one of those.
 * Evictions leave it alone. A bit is cleared when a snoop finds that the group has nothing from the
 * bucket; all the lines of a bucket lie in one set of L1 and one of L2, so only those are searched.
 *
 * A line is shared or exclusive according to whether another core has it; no state says which.
 */
#include "base/hash.h"
#include "model/cache/internal.h"

/* The least common multiple of the numbers of sets. */
uint64_t coherence_filter_width(const struct memory_geometry *geometry)
{
	const struct part_geometry *l1 = &geometry->parts[PART_L1], *l2 = &geometry->parts[PART_L2];
	uint64_t width = l2->entries / l2->ways;

	while (width % (l1->entries / l1->ways))
		width += l2->entries / l2->ways;
	return width;
}

static size_t filter_size(const struct memory_system *system)
{
	return ((size_t)system->filter_width << system->filter_bits) *
	       sizeof(*system->snoop_filter);
}

/* Neighbouring lines get neighbouring buckets, while stacks and arenas that look alike do not. */
static inline uint32_t layer_of(const struct memory_system *system, uint32_t line)
{
	return hash_64(line >> (31 - __builtin_clz(system->filter_width)), system->filter_bits);
}

static inline uint64_t *bucket_of(const struct memory_system *system, uint32_t line)
{
	return &system->snoop_filter[layer_of(system, line) * system->filter_width +
				     line % system->filter_width];
}

static bool holds_from_layer(const struct memory_system *system, const struct cache *cache,
			     uint64_t line)
{
	uint32_t first = cache_first_slot(cache, line), layer = layer_of(system, line);
	bool holds = false;

	for (uint32_t slot = first; slot < first + cache->ways; slot++)
		holds |= (layer_of(system, entry_key(cache->entries[slot])) == layer) &
			 (cache->entries[slot] != 0);
	return holds;
}

/* Returns the flags that @line had, or 0. */
static unsigned snoop_cache(struct cache *cache, uint64_t line, enum snoop purpose)
{
	uint64_t *entry = cache_find(cache, line);
	unsigned flags = entry ? *entry % (1 << LINE_FLAG_BITS) : 0;

	if (entry && purpose == SNOOP_TO_WRITE)
		cache_remove(cache, entry);
	else if (entry && purpose == SNOOP_TO_READ)
		*entry &= ~(uint64_t)LINE_MODIFIED;
	return flags;
}

static unsigned snoop_core(struct hierarchy *other, uint64_t line, enum snoop purpose)
{
	unsigned flags =
		snoop_cache(&other->l1, line, purpose) | snoop_cache(&other->l2, line, purpose);

	if (!flags)
		return 0;
	if (purpose == SNOOP_TO_WRITE || flags & LINE_MODIFIED)
		l1_invalidate_filter(other, line);
	return flags & LINE_MODIFIED ? ACCESS_SNOOP_HITM : ACCESS_SNOOP_HIT;
}

/* A group that had the line is likely to want it again, so it keeps its bit. */
static unsigned snoop_group(struct hierarchy *core, unsigned group, uint64_t line,
			    enum snoop purpose)
{
	const struct memory_system *system = core->system;
	bool is_needed = group == core->group;
	unsigned facts = 0;

	for (struct hierarchy *other = system->groups[group]; other; other = other->next) {
		if (other == core)
			continue;
		facts |= snoop_core(other, line, purpose);
		is_needed = is_needed || facts || holds_from_layer(system, &other->l2, line) ||
			    holds_from_layer(system, &other->l1, line);
	}
	if (!is_needed)
		*bucket_of(system, line) &= ~(1ULL << group);
	return facts;
}

/* A reader can stop at the first holder: if there are more, none has modified it. */
unsigned coherence_snoop(struct hierarchy *core, uint64_t line, enum snoop purpose)
{
	uint64_t *bucket = bucket_of(core->system, line);
	unsigned facts = 0;

	for (uint64_t groups = *bucket; groups && (!facts || purpose == SNOOP_TO_WRITE);
	     groups &= groups - 1)
		facts |= snoop_group(core, __builtin_ctzll(groups), line, purpose);
	*bucket |= 1ULL << core->group;
	return facts;
}

static void enter_lines(const struct hierarchy *core, const struct cache *cache)
{
	uint64_t bit = 1ULL << core->group;

	for (uint32_t slot = 0; slot < cache->nr_slots; slot++)
		if (cache->entries[slot])
			*bucket_of(core->system, entry_key(cache->entries[slot])) |= bit;
}

static void start_filter(struct hierarchy *first)
{
	struct memory_system *system = first->system;

	system->filter_width = coherence_filter_width(&system->geometry);
	system->filter_bits = 31 - __builtin_clz(MAX_BUCKETS / system->filter_width);
	system->snoop_filter = lazy_new(filter_size(system));
	enter_lines(first, &first->l1);
	enter_lines(first, &first->l2);
}

static unsigned vacant_group(const struct memory_system *system)
{
	for (unsigned group = 0; group < NR_GROUPS; group++)
		if (!system->groups[group])
			return group;
	return system->nr_cores % NR_GROUPS;
}

void coherence_join(struct hierarchy *core)
{
	struct memory_system *system = core->system;

	/* A core that has always been alone is in the first group. */
	if (system->nr_cores && !system->snoop_filter)
		start_filter(system->groups[0]);
	core->group = vacant_group(system);
	core->next = system->groups[core->group];
	system->groups[core->group] = core;
	system->nr_cores++;
}

void coherence_leave(struct hierarchy *core)
{
	struct hierarchy **link = &core->system->groups[core->group];

	while (*link != core)
		link = &(*link)->next;
	*link = core->next;
	core->system->nr_cores--;
}

void coherence_release(struct memory_system *system)
{
	if (system->snoop_filter)
		lazy_free(system->snoop_filter, filter_size(system));
}
