/* How the runtime finds the translation of an address. */
#ifndef SKIDLESS_ENGINE_RUNTIME_LOOKUP_H
#define SKIDLESS_ENGINE_RUNTIME_LOOKUP_H

#include "base/hash.h"
#include "engine/runtime/atomics.h"
#include "engine/runtime/cache_header.h"

/* How control reaches a fragment, which decides its first instructions. */
enum entry {
	ENTRY_JUMP,   /* through the jump table; equal to REASON_JUMP */
	ENTRY_RETURN, /* through the return table; equal to REASON_RETURN */
	ENTRY_PLAIN,
	ENTRY_CALL,	 /* by a direct call */
	ENTRY_CALL_SITE, /* not a fragment: the one translation of the call at this address */
	ENTRY_COPY,	 /* and up: further copies of a loop's body */
};

#define NR_LOOP_COPIES 3
#define VARIANT_TRACED 8 /* a variant is an enum entry, plus this in code that writes a trace */
#define VARIANT_IDLE   VARIANT_TRACED /* where there is no trace: code that does not count */
#define VARIANT_BITS   4

/* Indirect branches look up the low 16 bits of their target. Each entry checks the rest. */
#define TABLE_SLOTS 0x10000

static inline uint64_t table_address(uint64_t base, unsigned variant)
{
	unsigned table = (variant & VARIANT_TRACED ? 2 : 0) + (variant & ENTRY_RETURN);

	return TABLES_AT(base) + table * (TABLE_SLOTS * sizeof(uint64_t));
}

/* Code that is not mutable. Adding @bias to an address in it gives a number unique in the cache. */
struct vma_entry {
	uint64_t start, end;
	uint64_t bias;
};

#define MAX_VMAS   4096
#define CODE_PAGES (1U << 20)
#define PAGE_BITS  12
#define USER_SPACE (1ULL << 47)

struct vma_summary {
	uint32_t epoch; /* rises when translations cease to be valid */
	uint32_t count;
	uint64_t mutable_bias; /* for any address that has no entry, or 0 */
};

struct vma_table {
	uint32_t emptied;  /* the runtime's: the epoch in which it last emptied the lookup tables */
	uint32_t sequence; /* odd while the supervisor rewrites the summary or the entries */
	struct vma_summary summary;
	/* Sorted. One that has been evicted is listed again when its code is asked for. */
	struct vma_entry entries[MAX_VMAS];
	/* A bit is set for each page that has held code, by its number modulo CODE_PAGES. */
	uint64_t code_pages[CODE_PAGES / 64];
};

/* How many pages, from number @page to before @end, have their bits in one word of code_pages. */
static inline uint64_t page_run(uint64_t page, uint64_t end)
{
	return end - page < 64 - page % 64 ? end - page : 64 - page % 64;
}

static inline uint64_t page_bits(uint64_t page, uint64_t count)
{
	return ~0ULL >> (64 - count) << page % 64;
}

/* The index is an open hash table of every translation. Key 0 is a free slot. */
struct index_slot {
	uint64_t key;
	union index_value {
		uint64_t word; /* stored and loaded whole */
		struct {
			uint32_t code; /* offset in the cache, or 0 if only a link waits for it */
			uint32_t fragment:26;
			uint32_t entry_size:6; /* the bytes of code before the fragment's body */
		};
	} value;
};

static inline uint64_t index_key(uint64_t bias, uint64_t pc, unsigned variant)
{
	return (bias + pc) << VARIANT_BITS | variant;
}

/* Where the search for @key is after @step slots. Variants of one address lie together. */
static inline struct index_slot *index_step(uint8_t *cache, uint64_t index, uint64_t key,
					    uint64_t step)
{
	unsigned bits = index & 0xff;
	uint64_t first = hash_64(key >> VARIANT_BITS, bits);

	return (struct index_slot *)(cache + (index >> 8)) +
	       ((first + step) & ((1ULL << bits) - 1));
}

/* Where the translation is in the cache, or 0. The body of any fragment serves as a plain entry. */
static inline uint32_t index_find(uint8_t *cache, uint64_t key)
{
	const struct cache_header *header = (struct cache_header *)(cache + CACHE_HEADER_OFFSET);
	uint64_t index = LOAD(header->index);

	for (uint64_t step = 0;; step++) {
		const struct index_slot *slot = index_step(cache, index, key, step);
		uint64_t found = LOAD(slot->key);
		union index_value value = { LOAD(slot->value.word) };

		if (!found || found == key)
			return found ? value.code : 0;
		if (key % VARIANT_TRACED == ENTRY_PLAIN && (found ^ key) < VARIANT_TRACED &&
		    found % VARIANT_TRACED != ENTRY_CALL_SITE && value.code)
			return value.code + value.entry_size;
	}
}

_Static_assert(sizeof(struct vma_table) <= VMAS_SIZE, "layout.h");

#endif
