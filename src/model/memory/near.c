/* L1 and the DTLB. What they cannot settle waits in a list for far.c. */
#include <sys/param.h>

#include "base/memory.h"
#include "model/memory/hierarchy.h"
#include "model/memory/sets.h"
#include "model/words.h"

#define AS_PAIR	 __attribute__((vector_size(sizeof(struct shortcut_pair))))
#define UNROLLED (2UL * WORDS_IN_VECTOR)

static inline struct shortcut_pair *pair_of(struct hierarchy *core, uint64_t line)
{
	return &core->shortcuts.of_line[line % NR_SHORTCUT_LINES];
}

/* Whether they lead to @line is hard to predict, so both keys are compared and replaced as a
 * vector. */
static inline void close_shortcuts(struct hierarchy *core, uint64_t line)
{
	struct shortcut_pair *pair = pair_of(core, line);
	uint32_t AS_PAIR both;

	memcpy(&both, pair, sizeof(both));
	both ^= (both ^ CLOSED_KEY) & (both == shortcut_key(line)) &
		(uint32_t AS_PAIR){ -1, 0, -1, 0 };
	memcpy(pair, &both, sizeof(both));
}

static __always_inline size_t choose(struct set_operations with, const struct cache *cache,
				     uint64_t key)
{
	size_t first = cache_first_slot(cache, key);

	return first + with.choose(cache->entries + first, cache->ages + first, cache->ways, key);
}

/* Leaves @page in the DTLB, and returns its slot. */
static __always_inline size_t translate(struct set_operations with, struct hierarchy *core,
					uint64_t page)
{
	uint16_t *hint = &core->page_hints[page % (1 << HINT_BITS)];
	uint64_t *entries = core->dtlb.entries, first;
	size_t slot = *hint;

	if (__builtin_expect(entries[slot] == entry_of(page, 0), 1))
		return slot;
	*hint = slot = choose(with, &core->dtlb, page);
	if (entries[slot] == entry_of(page, 0))
		return slot;

	first = entry_key(entries[slot]) << LINE_TO_PAGE;
	for (uint64_t lines = core->shortcut_lines[slot]; lines; lines &= lines - 1)
		close_shortcuts(core, first + __builtin_ctzll(lines));
	core->shortcut_lines[slot] = 0;
	entries[slot] = entry_of(page, 0);
	core->for_stlb[core->nr_for_stlb++] = core->nr_requests;
	return slot;
}

/* @access is a word of the trace, whose index is @word. Only its first line is taken. */
static __always_inline void access_line(struct set_operations with, struct hierarchy *core,
					uint64_t access, uint32_t word)
{
	uint64_t line = access_line_of(access), old, entry, hit;
	size_t tlb_slot = translate(with, core, line >> LINE_TO_PAGE);
	size_t slot = choose(with, &core->l1, line), index = core->nr_requests++;
	struct shortcut_pair *pair = pair_of(core, line);
	uint64_t shortcut = shortcut_of(shortcut_key(line), slot, tlb_slot);

	cache_expect(&core->l2, line);
	core->shortcut_lines[tlb_slot] |= 1ULL << line % LINES_PER_PAGE;
	old = core->l1.entries[slot];
	close_shortcuts(core, entry_key(old));
	hit = entry_has(old, line);
	entry = entry_of(line, (old & hit) | access_writes(access));
	core->l1.entries[slot] = entry;
	core->l1.ages[slot] = core->dtlb.ages[tlb_slot] = ++core->clock;
	/* A line that is not modified gets its read shortcut twice over. */
	pair->write.key = CLOSED_KEY;
	memcpy(&pair->read, &shortcut, sizeof(shortcut));
	memcpy(&pair->read + (entry & NOTE_MODIFIED), &shortcut, sizeof(shortcut));

	core->requests[index] = (struct request){ access, word, ACCESS_L1 * hit };
	core->for_l2[core->nr_for_l2] = index;
	core->nr_for_l2 += entry != old;
}

/* The first write to a line that reads have a shortcut to needs no search. */
static __always_inline bool upgrade(struct hierarchy *core, uint64_t access, uint32_t word)
{
	uint64_t line = access_line_of(access);
	struct shortcut_pair *pair = pair_of(core, line);
	struct shortcut read = pair->read;

	if (read.key != shortcut_key(line))
		return false;
	pair->write = read;
	core->l1.entries[read.l1_slot] = entry_of(line, NOTE_MODIFIED);
	core->l1.ages[read.l1_slot] = core->dtlb.ages[read.tlb_slot] = ++core->clock;
	core->for_l2[core->nr_for_l2++] = core->nr_requests;
	core->requests[core->nr_requests++] = (struct request){ access, word, ACCESS_L1 };
	return true;
}

static __always_inline bool take_shortcut(struct hierarchy *core, uint32_t probe,
					  const uint64_t *word, uint32_t *const ages[2],
					  uint32_t *clock)
{
	const struct shortcut *shortcut = (void *)((char *)&core->shortcuts + probe);
	uint32_t key;

	memcpy(&key, (const char *)word + KEY_SHIFT / 8, sizeof(key));
	if (__builtin_expect(shortcut->key != key, 0))
		return false;
	ages[0][shortcut->l1_slot] = ages[1][shortcut->tlb_slot] = ++*clock;
	return true;
}

/* Most accesses end here. Returns the first word from @next on that does not, or @count. */
static __always_inline size_t take_shortcuts(struct hierarchy *core, const uint32_t *probes,
					     const uint64_t *words, size_t next, size_t count)
{
	uint32_t *const ages[] = { core->l1.ages, core->dtlb.ages };
	uint32_t clock = core->clock;

	for (; next + UNROLLED <= count; next += UNROLLED) {
		/* The next block is likely to be in the cache of the CPU that wrote it. */
		__builtin_prefetch(words + next + MAX_PROBES, 0, 2);
		__builtin_prefetch(words + next + MAX_PROBES + WORDS_IN_VECTOR, 0, 2);
#pragma GCC unroll 16
		for (size_t i = 0; i < UNROLLED; i++) {
			if (!take_shortcut(core, probes[next + i], words + next + i, ages,
					   &clock)) {
				core->clock = clock;
				return next + i;
			}
		}
	}
	while (next < count && take_shortcut(core, probes[next], words + next, ages, &clock))
		next++;
	core->clock = clock;
	return next;
}

static __always_inline size_t run(struct set_operations with, struct hierarchy *core,
				  const struct block *block, size_t next)
{
	for (;; next++) {
		next = take_shortcuts(core, block->probes, block->words, next, block->count);
		if (next >= block->count || core->nr_requests >= MAX_REQUESTS ||
		    block->probes[next] == offsetof(struct shortcuts, closed))
			return next;
		if (!upgrade(core, block->words[next], block->first + next))
			access_line(with, core, block->words[next], block->first + next);
	}
}

AT_EACH_WIDTH(void, access_line, (struct hierarchy * core, uint64_t access, uint32_t word), core,
	      access, word);
AT_EACH_WIDTH(size_t, run, (struct hierarchy * core, const struct block *block, size_t next), core,
	      block, next);

static enum vectors vectors_of(const struct hierarchy *core)
{
	return MIN(core->l1.vectors, core->dtlb.vectors);
}

void near_access(struct hierarchy *core, uint64_t access, uint32_t word)
{
	access_line_at[vectors_of(core)](core, access, word);
}

size_t near_run(struct hierarchy *core, const struct block *block, size_t next)
{
	return run_at[vectors_of(core)](core, block, next);
}

void near_init(struct hierarchy *core)
{
	cache_keep_ages(&core->l1);
	cache_keep_ages(&core->dtlb);
	shortcuts_init(&core->shortcuts, core->l1.nr_slots, core->dtlb.nr_slots);
	core->shortcut_lines = memory_new(core->dtlb.nr_slots, sizeof(*core->shortcut_lines));
}

void near_close_shortcuts(struct hierarchy *core, uint64_t line)
{
	close_shortcuts(core, line);
}
