/*
 * L1 and the DTLB, where no shortcut leads. What they cannot settle waits in a list for far.c.
 *
 * Whether an access hits is the last thing that the host can predict, so here and there a hit and
 * a miss run the same instructions wherever that is possible.
 */
#include "model/memory/hierarchy.h"

static inline void close_shortcut(struct hierarchy *core, unsigned tag, uint64_t line)
{
	struct shortcut *shortcut = &core->shortcuts[shortcut_index(tag, line)];

	shortcut->key &= -(shortcut->key != shortcut_key(line));
}

static inline void close_shortcuts(struct hierarchy *core, uint64_t line)
{
	close_shortcut(core, TAG_CLASS_READ, line);
	close_shortcut(core, TAG_CLASS_WRITE, line);
}

/* Only a modified line can be written without more ado. */
static inline void open_shortcuts(struct hierarchy *core, uint64_t line, uint32_t l1_slot,
				  uint32_t tlb_slot, bool is_modified)
{
	struct shortcut shortcut = { shortcut_key(line), l1_slot, tlb_slot };

	core->shortcuts[shortcut_index(TAG_CLASS_READ, line)] = shortcut;
	core->shortcuts[shortcut_index(is_modified * TAG_CLASS_WRITE, line)] = shortcut;
	core->shortcut_lines[tlb_slot] |= 1ULL << line % LINES_PER_PAGE;
}

static void refill_dtlb(struct hierarchy *core, uint32_t slot, uint64_t page)
{
	uint64_t first = cache_key(&core->dtlb, slot) << LINE_TO_PAGE;

	for (uint64_t lines = core->shortcut_lines[slot]; lines; lines &= lines - 1)
		close_shortcuts(core, first + __builtin_ctzll(lines));
	core->shortcut_lines[slot] = 0;
	cache_fill(&core->dtlb, slot, page, 0);
	cache_expect(&core->stlb, page);
	core->for_stlb[core->nr_for_stlb++] = core->nr_requests;
}

/* Leaves @page in the DTLB, and returns its slot. */
static inline size_t translate(struct hierarchy *core, uint64_t page)
{
	uint16_t *hint = &core->page_hints[page % (1 << HINT_BITS)];
	struct lookup found;

	if (core->dtlb.tags[*hint] == (uint32_t)page && cache_confirms(&core->dtlb, *hint, page))
		return *hint;
	found = cache_search(&core->dtlb, page);
	if (!found.hit)
		refill_dtlb(core, found.slot, page);
	*hint = found.slot;
	return found.slot;
}

/* Makes room for @line in L1, and puts its page in the DTLB. An open shortcut saves looking. */
static inline struct lookup obtain(struct hierarchy *core, uint64_t line, size_t *tlb_slot)
{
	const struct shortcut *read = &core->shortcuts[shortcut_index(TAG_CLASS_READ, line)];
	struct lookup found;

	if (read->key == shortcut_key(line)) {
		*tlb_slot = read->tlb_slot;
		return (struct lookup){ read->l1_slot, true };
	}
	cache_expect(&core->l2, line);
	found = cache_search(&core->l1, line);
	*tlb_slot = translate(core, line >> LINE_TO_PAGE);
	close_shortcuts(core, cache_key(&core->l1, found.slot));
	return found;
}

void near_access(struct hierarchy *core, uint64_t address, uint32_t word, unsigned tag)
{
	uint64_t line = address >> CACHE_LINE_SHIFT;
	size_t tlb_slot;
	struct lookup found = obtain(core, line, &tlb_slot);
	unsigned had = core->l1.notes[found.slot] & NOTE_MODIFIED * found.hit;
	unsigned has = had | NOTE_MODIFIED * !!(tag & TAG_STORE);

	cache_fill(&core->l1, found.slot, line, has);
	core->l1.ages[found.slot] = core->dtlb.ages[tlb_slot] = ++core->clock;
	open_shortcuts(core, line, found.slot, tlb_slot, has);

	core->for_l2[core->nr_for_l2] = core->nr_requests;
	core->nr_for_l2 += !found.hit | (has != had);
	core->requests[core->nr_requests++] =
		(struct request){ address, word, tag, ACCESS_L1 * found.hit };
}

void near_close_shortcuts(struct hierarchy *core, uint64_t line)
{
	close_shortcuts(core, line);
}
