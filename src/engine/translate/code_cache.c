/* The cache's memory, its index, and the linking of branches. */
#include "engine/translate/code_cache.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#define FIRST_INDEX_BITS 12
#define SLAB_SIZE	 0x10000

/* Bounds on what one fragment adds, even if every instruction is a branch. */
#define FRAGMENT_BYTES (MAX_FRAGMENT * 256)
#define BYTES_PER_PATH 128 /* of the whole cache, when its traced code has filled its area */
#define FRAGMENT_DATA  0x2000
#define FRAGMENT_KEYS  (MAX_FRAGMENT + 4)

#define ATTACHED_NAP 2000000 /* nanoseconds */

#define KEY_SPACE (1ULL << (64 - VARIANT_BITS - 1))

/* Each area's share, in sixteenths. */
static const unsigned shares[NR_AREAS] = {
	[AREA_FAST] = 4,
	[AREA_TRACED] = 3,
	[AREA_SIDE] = 6,
	[AREA_INDEX] = 3,
};

extern const uint8_t runtime_image[], runtime_image_end[];

static unsigned index_bits(const struct code_cache *cache)
{
	return cache->header->index & 0xff;
}

/* A page is cheapest to make huge before any thread runs in it. */
static void back_ahead(struct code_cache *cache, struct area *area, size_t size)
{
	for (; area->backed < MIN(area->next + size, area->end); area->backed += HUGE_PAGE)
		segment_back(&cache->segment, area->backed);
}

void code_cache_back_ahead(struct code_cache *cache)
{
	back_ahead(cache, &cache->areas[AREA_FAST], FRAGMENT_BYTES);
	back_ahead(cache, &cache->areas[AREA_SIDE], FRAGMENT_BYTES);
	if (cache->options->mode != ENGINE_COUNT || cache->options->regions)
		back_ahead(cache, &cache->areas[AREA_TRACED], FRAGMENT_BYTES);
}

uint32_t code_cache_allocate_data(struct code_cache *cache, size_t size)
{
	struct area *area = &cache->areas[AREA_INDEX];

	assert(size % sizeof(struct index_slot) == 0 && size <= area->end - area->next);
	back_ahead(cache, area, size);
	area->next += size;
	return area->next - size;
}

/* The slot that holds @key, or the free one where it would go. */
static struct index_slot *index_probe(uint8_t *cache, uint64_t index, uint64_t key)
{
	for (uint64_t step = 0;; step++) {
		struct index_slot *slot = index_step(cache, index, key, step);

		if (slot->key == key || !slot->key)
			return slot;
	}
}

static uint64_t index_allocate(struct code_cache *cache, unsigned bits)
{
	return (uint64_t)code_cache_allocate_data(cache, sizeof(struct index_slot) << bits) << 8 |
	       bits;
}

/* Frees the whole huge pages of a range, which then read as zeros. A part would split its page. */
static void discard(struct code_cache *cache, size_t start, size_t end)
{
	start = roundup(start, HUGE_PAGE);
	end -= end % HUGE_PAGE;
	if (start < end)
		madvise(cache->memory + start, end - start, MADV_REMOVE);
}

/* Threads may still be reading the old table. They find less in it, or nothing, and ask us. */
static void index_grow(struct code_cache *cache)
{
	uint32_t place = cache->header->index >> 8;
	const struct index_slot *old = (void *)(cache->memory + place);
	size_t count = 1UL << index_bits(cache);
	uint64_t index = index_allocate(cache, index_bits(cache) + 1);

	for (size_t i = 0; i < count; i++)
		if (old[i].key)
			*index_probe(cache->memory, index, old[i].key) = old[i];
	STORE(cache->header->index, index);
	discard(cache, place, place + count * sizeof(*old));
}

static bool index_holds(const struct code_cache *cache, size_t keys)
{
	return keys <= (3UL << index_bits(cache)) / 4;
}

static uint32_t max_increment(uint16_t budgeted)
{
	const unsigned memory =
		TRACE_BIT(TRACE_LOAD) | TRACE_BIT(TRACE_STORE) | TRACE_BIT(TRACE_LOAD_STORE);
	unsigned per_insn = !!(budgeted & TRACE_BIT(TRACE_INSTRUCTION)) + !!(budgeted & memory) +
			    !!(budgeted & TRACE_BRANCH_KINDS);

	return budgeted & ~TRACE_TAKEN_KINDS ? per_insn * MAX_FRAGMENT : 1;
}

static void divide(struct code_cache *cache, size_t size)
{
	uint32_t sixteenth = (size - RUNTIME_SIZE) / 16 & ~0xfffU;
	uint32_t start = RUNTIME_SIZE;

	for (struct area *area = cache->areas; area < cache->areas + NR_AREAS; area++) {
		area->start = area->next = start;
		area->backed = start - start % HUGE_PAGE;
		area->end = start += shares[area - cache->areas] * sixteenth;
	}
}

static void add_isa(struct code_cache *cache, const struct isa *isa)
{
	cache->isa = isa;
	cache->isa_table = cache->areas[AREA_SIDE].next;
	cache->areas[AREA_SIDE].next += sizeof(struct isa_table);
	isa_fill_table(isa, (struct isa_table *)(cache->memory + cache->isa_table));
}

static struct cache_options options_of(const struct engine_config *config)
{
	bool samples = config->mode == ENGINE_SAMPLE;

	return (struct cache_options){
		.mode = config->mode,
		.budgeted = samples ? config->budgeted : 0,
		.keeps_calls = samples && config->keeps_calls,
		.stops = samples && config->stops,
		.regions = config->regions,
		.maps_data = config->maps_data,
		.is_attached = engine_is_attached(config),
		.has_windows = !engine_is_continuous(config),
	};
}

struct code_cache *code_cache_new(enum segment_kind kind, uint64_t base, size_t size,
				  const struct engine_config *config)
{
	size_t runtime_size = (uintptr_t)runtime_image_end - (uintptr_t)runtime_image;
	struct segment segment;
	struct code_cache *cache;

	if (!segment_create(&segment, kind, size))
		return NULL;
	cache = memory_new(1, sizeof(*cache));
	cache->segment = segment;
	cache->memory = segment.memory;
	cache->base = base;
	cache->shared_modules = TABLE_OF(struct shared_module);
	cache->counters = TABLE_OF(struct counter_row);
	cache->users = 1;
	assert(runtime_size <= CACHE_HEADER_OFFSET);
	memcpy(cache->memory, runtime_image, runtime_size);
	cache->header = (struct cache_header *)(cache->memory + CACHE_HEADER_OFFSET);
	*cache->header = (struct cache_header){ .size = size,
						.options = options_of(config),
						.nap.tv_nsec = ATTACHED_NAP };
	cache->options = &cache->header->options;
	cache->header->max_increment = max_increment(cache->options->budgeted);

	/* Pages exist only once they are touched. */
	cache->paths.items =
		memory_reserve(NULL, &cache->paths.capacity,
			       cache->options->mode == ENGINE_COUNT ? 1 : size / BYTES_PER_PATH,
			       sizeof(struct trace_path));
	divide(cache, size);
	code_cache_back_ahead(cache);
	if (config->isa)
		add_isa(cache, config->isa);
	cache->header->index = index_allocate(cache, FIRST_INDEX_BITS);
	/* Number 0 of each means none. */
	VECTOR_PUSH(&cache->fragments, (struct fragment){ 0 });
	VECTOR_PUSH(&cache->links, (struct link){ 0 });
	VECTOR_PUSH(&cache->call_sites, (struct trace_call){ 0 });
	return cache;
}

struct code_cache *code_cache_get(struct code_cache *cache)
{
	cache->users++;
	return cache;
}

void code_cache_put(struct code_cache *cache)
{
	if (!cache || --cache->users)
		return;
	for (int i = 0; i < NR_AREAS; i++) {
		free(cache->areas[i].ranges.items);
		free(cache->areas[i].marks.items);
	}
	TABLE_FOR_EACH(struct shared_module, shared, &cache->shared_modules)
		module_put(shared->module);
	for (size_t i = 0; i < cache->slabs.count; i++)
		free(cache->slabs.items[i]);
	table_free(&cache->shared_modules);
	free(cache->fragments.items);
	free(cache->links.items);
	free(cache->paths.items);
	free(cache->call_sites.items);
	table_free(&cache->counters);
	free(cache->slabs.items);
	segment_destroy(&cache->segment);
	free(cache);
}

bool code_cache_is_half_full(const struct code_cache *cache)
{
	for (const struct area *area = cache->areas; area < cache->areas + NR_AREAS; area++)
		if (area->next - area->start > area->end - area->next)
			return true;
	return cache->counters.count > NR_COUNTERS / 2 || cache->numbered > KEY_SPACE / 2;
}

bool code_cache_has_room(const struct code_cache *cache)
{
	const struct area *index = &cache->areas[AREA_INDEX];
	size_t data = FRAGMENT_DATA;

	for (const struct area *area = cache->areas; area < index; area++)
		if (area->end - area->next < FRAGMENT_BYTES)
			return false;
	if (!index_holds(cache, cache->keys + FRAGMENT_KEYS))
		data += sizeof(struct index_slot) << (index_bits(cache) + 1);
	if (index->end - index->next < data)
		return false;
	return cache->options->mode == ENGINE_COUNT
		       ? cache->counters.count + MAX_FRAGMENT < NR_COUNTERS
		       : cache->paths.count + MAX_FRAGMENT < cache->paths.capacity;
}

/* Returns the bias of a range, or 0 if the keys are used up. */
static uint64_t take_keys(struct code_cache *cache, uint64_t start, uint64_t end)
{
	/* Adding 1 keeps the bias, and every key, from being 0. */
	uint64_t bias = cache->numbered + 1 - start;

	if (cache->numbered + (end - start) >= KEY_SPACE)
		return 0;
	cache->numbered += end - start;
	return bias;
}

struct module *code_cache_new_module(struct code_cache *cache, uint64_t start, uint64_t end)
{
	uint64_t bias = take_keys(cache, start, end);

	return bias ? module_new(start, end, bias) : NULL;
}

struct module *code_cache_new_mutable_module(struct code_cache *cache, struct extents extents)
{
	uint64_t bias = take_keys(cache, 0, USER_SPACE);

	return bias ? module_new_mutable(bias, extents) : NULL;
}

struct module *code_cache_find_module(struct code_cache *cache,
				      const struct file_identity *identity)
{
	const struct shared_module *shared = table_find(&cache->shared_modules, identity);

	return shared ? module_get(shared->module) : NULL;
}

void code_cache_share_module(struct code_cache *cache, const struct file_identity *identity,
			     struct module *module)
{
	struct shared_module *shared = table_get(&cache->shared_modules, identity);

	shared->module = module_get(module);
}

size_t code_cache_context_size(const struct code_cache *cache)
{
	return cache->options->mode == ENGINE_MEMORY ? MEMREFS_END : sizeof(struct context);
}

void *code_cache_allocate(struct code_cache *cache, size_t size)
{
	assert(size <= SLAB_SIZE && size % sizeof(uint16_t) == 0);
	if (size > cache->slab_room || !cache->slabs.count) {
		VECTOR_PUSH(&cache->slabs, memory_new(SLAB_SIZE, 1));
		cache->slab_room = SLAB_SIZE;
	}
	cache->slab_room -= size;
	return cache->slabs.items[cache->slabs.count - 1] + cache->slab_room;
}

struct index_slot *code_cache_slot(struct code_cache *cache, const struct module *module,
				   uint64_t pc, unsigned variant)
{
	uint64_t key = index_key(module->bias, pc, variant);
	struct index_slot *slot = index_probe(cache->memory, cache->header->index, key);

	if (slot->key)
		return slot;
	if (!index_holds(cache, ++cache->keys)) {
		index_grow(cache);
		slot = index_probe(cache->memory, cache->header->index, key);
	}
	STORE(slot->key, key);
	return slot;
}

struct index_slot *code_cache_find_slot(struct code_cache *cache, const struct module *module,
					uint64_t pc, unsigned variant)
{
	struct index_slot *slot = index_probe(cache->memory, cache->header->index,
					      index_key(module->bias, pc, variant));

	return slot->key ? slot : NULL;
}

/* One store, which the emitter has kept within one instruction fetch: threads may be running. */
static void aim(struct code_cache *cache, uint32_t displacement, uint32_t code)
{
	__asm__ volatile("movl %1, %0"
			 : "=m"(*(uint8_t(*)[4])(cache->memory + displacement))
			 : "r"(code - (displacement + 4))
			 : "memory");
}

void code_cache_publish(struct code_cache *cache, struct index_slot *slot, union index_value value)
{
	uint32_t link = cache->fragments.items[slot->value.fragment].links;

	for (; link; link = cache->links.items[link].previous)
		aim(cache, cache->links.items[link].displacement, value.code);
	STORE(slot->value.word, value.word);
}
