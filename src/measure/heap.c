/*
 * A hash table of blocks by their start. A small block is found from within by trying each start
 * before the address. A large one also has a signpost, under its size class and the granule in
 * which it starts; granules are smaller than their class's blocks, so no two of those share one.
 */
#include "measure/heap.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

#define FIRST_CAPACITY 1024
#define MAX_SMALL      256
#define MIN_ALIGNMENT  8

/* clang-format off */
#define ALLOCATORS(X) \
	X("malloc", SIZE) X("valloc", SIZE) X("pvalloc", SIZE) X("calloc", COUNT_SIZE) \
	X("aligned_alloc", ALIGNMENT_SIZE) X("memalign", ALIGNMENT_SIZE) \
	X("posix_memalign", PLACE_ALIGNMENT_SIZE) \
	X("strdup", COPY) X("strndup", COPY) \
	X("realloc", OLD_SIZE) X("reallocarray", OLD_COUNT_SIZE) \
	X("free", OLD) X("free_sized", OLD) X("free_aligned_sized", OLD) \
	OPERATOR(X, "_Znwm", SIZE) OPERATOR(X, "_Znam", SIZE) \
	DELETE(X, "_ZdlPv") DELETE(X, "_ZdaPv")
#define OPERATOR(X, name, form) \
	X(name, form) X(name "RKSt9nothrow_t", form) X(name "St11align_val_t", form) \
	X(name "St11align_val_tRKSt9nothrow_t", form)
#define DELETE(X, name) OPERATOR(X, name, OLD) X(name "m", OLD) X(name "mSt11align_val_t", OLD)

#define NAME_OF(name, form) name,
#define FORM_OF(name, form) form,

/* Named for the arguments. */
enum form {
	SIZE, COUNT_SIZE, ALIGNMENT_SIZE, PLACE_ALIGNMENT_SIZE, COPY, OLD, OLD_SIZE, OLD_COUNT_SIZE
};

const char *const heap_functions[] = { ALLOCATORS(NAME_OF) NULL };
static const uint8_t forms[] = { ALLOCATORS(FORM_OF) };
/* clang-format on */

struct heap_slot {
	uint64_t key; /* a block's start, or signpost_key(); 0 if the slot is free */
	union {
		uint64_t size;	/* of a block */
		uint64_t start; /* of the block that a signpost leads to */
	};
	uint64_t caller;
};

static size_t home_of(const struct heap *heap, uint64_t key)
{
	return key * 0x9e3779b97f4a7c15 >> (__builtin_clzll(heap->capacity) + 1);
}

/* The slot that has @key, or the free one in which it belongs. */
static struct heap_slot *slot_for(const struct heap *heap, uint64_t key)
{
	size_t i = home_of(heap, key);

	while (heap->slots[i].key && heap->slots[i].key != key)
		i = (i + 1) & (heap->capacity - 1);
	return &heap->slots[i];
}

static void grow(struct heap *heap)
{
	struct heap old = *heap;

	heap->capacity = MAX(2 * old.capacity, FIRST_CAPACITY);
	heap->slots = memory_new(heap->capacity, sizeof(*heap->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].key)
			*slot_for(heap, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

/* Closes the gap, so that searches need no tombstones. */
static void vacate(struct heap *heap, const struct heap_slot *slot)
{
	size_t mask = heap->capacity - 1, gap = slot - heap->slots;

	for (size_t i = (gap + 1) & mask; heap->slots[i].key; i = (i + 1) & mask) {
		if (((i - home_of(heap, heap->slots[i].key)) & mask) >= ((i - gap) & mask)) {
			heap->slots[gap] = heap->slots[i];
			gap = i;
		}
	}
	heap->slots[gap].key = 0;
	heap->count--;
}

/* Blocks of class n have from 2^n bytes to just under twice that. */
static unsigned class_of(uint64_t size)
{
	return 63 - __builtin_clzll(size);
}

static uint64_t signpost_key(unsigned class, uint64_t granule)
{
	return (uint64_t) class << TRACE_TAG_SHIFT | granule;
}

static void remove_block(struct heap *heap, uint64_t start)
{
	struct heap_slot *slot;
	uint64_t size;

	if (start < heap->lowest || start >= heap->highest)
		return;
	slot = slot_for(heap, start);
	if (!slot->key)
		return;
	size = slot->size;
	vacate(heap, slot);
	if (size <= MAX_SMALL)
		return;
	slot = slot_for(heap, signpost_key(class_of(size), start >> class_of(size)));
	if (slot->key && slot->start == start)
		vacate(heap, slot);
}

static void put(struct heap *heap, uint64_t key, uint64_t value, uint64_t caller)
{
	struct heap_slot *slot;

	if (2 * heap->count >= heap->capacity)
		grow(heap);
	slot = slot_for(heap, key);
	heap->count += !slot->key;
	*slot = (struct heap_slot){ key, { value }, caller };
}

/* It replaces one at the same place whose release was not seen. */
static void add_block(struct heap *heap, uint64_t start, uint64_t size, uint64_t caller)
{
	if (!start || !size || start > TRACE_ADDRESS_MASK || size > TRACE_ADDRESS_MASK - start)
		return;
	heap->lowest = heap->highest ? MIN(heap->lowest, start) : start;
	heap->highest = MAX(heap->highest, start + size);
	put(heap, start, size, caller);
	if (size <= MAX_SMALL)
		return;
	heap->classes |= 1ULL << class_of(size);
	put(heap, signpost_key(class_of(size), start >> class_of(size)), start, 0);
}

/* One that fails leaves the old block as it was, but a size of 0 frees it. */
static void resize_block(struct heap *heap, const struct trace_return *call, uint64_t size)
{
	if (call->result || !size)
		remove_block(heap, call->arguments[0]);
	add_block(heap, call->result, size, call->caller);
}

void heap_follow(struct heap *heap, const struct trace_return *call)
{
	const uint64_t *arguments = call->arguments;
	uint64_t product;

	switch (forms[call->function]) {
	case SIZE:
		add_block(heap, call->result, arguments[0], call->caller);
		break;
	case COUNT_SIZE:
		add_block(heap, call->result, arguments[0] * arguments[1], call->caller);
		break;
	case ALIGNMENT_SIZE:
		add_block(heap, call->result, arguments[1], call->caller);
		break;
	case PLACE_ALIGNMENT_SIZE:
		if (!(uint32_t)call->result)
			add_block(heap, call->inner_result, arguments[2], call->caller);
		break;
	case COPY:
		add_block(heap, call->result, call->inner_argument, call->caller);
		break;
	case OLD_SIZE:
		resize_block(heap, call, arguments[1]);
		break;
	case OLD_COUNT_SIZE:
		if (!__builtin_mul_overflow(arguments[1], arguments[2], &product))
			resize_block(heap, call, product);
		break;
	default:
		remove_block(heap, arguments[0]);
	}
}

static bool holds(const struct heap *heap, uint64_t start, uint64_t address, struct heap_note *note)
{
	const struct heap_slot *slot = slot_for(heap, start);

	if (!slot->key || address - start >= slot->size)
		return false;
	*note = (struct heap_note){ HEAP_NOTE_MAGIC, start, slot->size, slot->caller };
	return true;
}

static bool find_large(const struct heap *heap, unsigned class, uint64_t address,
		       struct heap_note *note)
{
	for (uint64_t back = 0; back <= MIN(2, address >> class); back++) {
		const struct heap_slot *signpost =
			slot_for(heap, signpost_key(class, (address >> class) - back));

		if (signpost->key && holds(heap, signpost->start, address, note))
			return true;
	}
	return false;
}

bool heap_find(const struct heap *heap, uint64_t address, struct heap_note *note)
{
	if (address < heap->lowest || address >= heap->highest)
		return false;
	for (uint64_t back = address % MIN_ALIGNMENT; back < MIN(MAX_SMALL, address);
	     back += MIN_ALIGNMENT)
		if (holds(heap, address - back, address, note))
			return true;
	for (uint64_t classes = heap->classes; classes; classes &= classes - 1)
		if (find_large(heap, __builtin_ctzll(classes), address, note))
			return true;
	return false;
}

struct heap heap_copy(const struct heap *heap)
{
	struct heap copy = *heap;

	if (heap->slots)
		copy.slots = memcpy(memory_new(heap->capacity, sizeof(*heap->slots)), heap->slots,
				    heap->capacity * sizeof(*heap->slots));
	return copy;
}

void heap_clear(struct heap *heap)
{
	free(heap->slots);
	*heap = (struct heap){ 0 };
}
