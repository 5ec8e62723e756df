/* What a process's cores share: the geometry and L3. */
#include <assert.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/memory/hierarchy.h"

/* A slot takes 10 bytes, and a set has at least CACHE_ROW of them. */
#define MAX_PRIVATE_SLOTS (1 << 20)
#define MAX_SHARED_SLOTS  (1 << 24)

static const char *part_fault(struct part_geometry part, bool is_shared)
{
	uint64_t rows = (part.ways + CACHE_ROW - 1) / CACHE_ROW;

	if (!part.entries)
		return is_shared ? NULL : "only L3 can have a size of 0";
	if (!part.ways || part.ways > CACHE_MAX_WAYS)
		return "a cache or TLB must have 1 to 256 ways";
	if (part.entries % part.ways)
		return "the number of lines or pages must be a multiple of the number of ways";
	if (part.entries / part.ways * rows * CACHE_ROW <=
	    (is_shared ? MAX_SHARED_SLOTS : MAX_PRIVATE_SLOTS))
		return NULL;
	return is_shared ? "L3 can have at most 64 MiB for each way, and 1 GiB in all"
			 : "L1, L2 and the TLBs can have at most 65,536 sets of 16 ways each";
}

const char *memory_geometry_fault(const struct memory_geometry *geometry)
{
	for (unsigned part = 0; part < NR_MEMORY_PARTS; part++) {
		const char *fault = part_fault(geometry->parts[part], part == PART_L3);

		if (fault)
			return fault;
	}
	if (geometry->parts[PART_L2].entries < geometry->parts[PART_L1].entries)
		return "L2 holds every line of L1, so it must be at least as large";
	return NULL;
}

struct memory_system *memory_system_with(const struct memory_geometry *geometry,
					 enum vectors vectors)
{
	struct memory_system *system = memory_new(1, sizeof(*system));

	assert(!memory_geometry_fault(geometry));
	system->geometry = *geometry;
	system->vectors = vectors;
	system->nr_users = 1;
	if (geometry->parts[PART_L3].entries)
		cache_init(&system->l3, geometry->parts[PART_L3], vectors);
	return system;
}

struct memory_system *memory_system_new(const struct memory_geometry *geometry)
{
	return memory_system_with(geometry, vectors_widest());
}

void memory_system_put(struct memory_system *system)
{
	if (--system->nr_users)
		return;
	if (system->l3.nr_sets)
		cache_release(&system->l3);
	sharing_release(system);
	free(system);
}

bool l3_use(struct memory_system *system, uint64_t line)
{
	if (!system->l3.nr_sets)
		return false;
	if (system->clock >= CACHE_LAST_AGE) {
		cache_rejuvenate(&system->l3);
		system->clock = CACHE_MAX_WAYS;
	}
	return cache_use(&system->l3, line, ++system->clock);
}
