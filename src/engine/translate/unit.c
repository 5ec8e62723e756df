/* Reads a mapping's code from the target, a piece at a time. */
#include "engine/translate/unit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define PIECE 0x1000
#define LOOK  0x400

struct unit *unit_new(uint64_t start, uint64_t end, uint64_t bias)
{
	void *text = mmap(NULL, end - start, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct unit *unit;

	if (text == MAP_FAILED)
		return NULL;
	unit = memory_new(1, sizeof(*unit));
	*unit = (struct unit){ .start = start, .end = end, .bias = bias, .users = 1, .text = text };
	unit->loaded = memory_new((end - start) / PIECE, sizeof(*unit->loaded));
	return unit;
}

struct unit *unit_new_fluid(uint64_t bias)
{
	struct unit *unit = memory_new(1, sizeof(*unit));

	*unit = (struct unit){ .bias = bias, .users = 1, .text = memory_new(LOOK, 1) };
	unit->fluid = memory_new(1, sizeof(*unit->fluid));
	return unit;
}

struct unit *unit_get(struct unit *unit)
{
	unit->users++;
	return unit;
}

void unit_put(struct unit *unit)
{
	if (!unit || --unit->users)
		return;
	if (unit->fluid) {
		free(unit->fluid->extents.items);
		free(unit->fluid->pages.items);
		free(unit->fluid->editions.items);
		free(unit->fluid);
		free(unit->text);
	} else {
		munmap(unit->text, unit->end - unit->start);
	}
	free(unit->hooks.items);
	free(unit->sequences.items);
	free(unit->loaded);
	free(unit);
}

static int compare_extent(const void *key, const void *item)
{
	const struct extent *extent = item;
	uint64_t pc = *(const uint64_t *)key;

	return (pc >= extent->end) - (pc < extent->start);
}

static const struct extent *extent_at(const struct fluid *fluid, uint64_t pc)
{
	return bsearch(&pc, fluid->extents.items, fluid->extents.count, sizeof(struct extent),
		       compare_extent);
}

static bool has_text(const struct unit *unit, uint64_t pc)
{
	return pc >= unit->start && pc < unit->end;
}

bool unit_holds(const struct unit *unit, uint64_t pc)
{
	const struct extent *extent;

	if (!unit->fluid)
		return has_text(unit, pc);
	extent = extent_at(unit->fluid, pc);
	return extent && extent->is_fluid;
}

void unit_look(struct unit *unit, int memory, uint64_t pc)
{
	const struct extent *extent;
	uint64_t end = pc;
	ssize_t size;

	unit->fluid->is_writable = false;
	while (end < pc + LOOK && (extent = extent_at(unit->fluid, end))) {
		unit->fluid->is_writable |= extent->is_writable;
		end = extent->end;
	}
	size = pread(memory, unit->text, MIN(end - pc, LOOK), (off_t)pc);
	unit->start = pc;
	unit->end = pc + MAX(size, 0);
}

const struct hook *unit_hook(const struct unit *unit, uint64_t pc, bool is_return)
{
	for (size_t i = 0; i < unit->hooks.count; i++) {
		const struct hook *hook = &unit->hooks.items[i];

		if (hook->end ? is_return && pc >= hook->pc && pc < hook->end : pc == hook->pc)
			return hook;
	}
	return NULL;
}

static bool load(struct unit *unit, int memory, uint64_t pc)
{
	uint64_t piece = (pc - unit->start) / PIECE;

	if (!has_text(unit, pc))
		return false;
	if (unit->fluid)
		return true;
	if (!unit->loaded[piece])
		unit->loaded[piece] = pread(memory, unit->text + piece * PIECE, PIECE,
					    (off_t)(unit->start + piece * PIECE)) == PIECE;
	return unit->loaded[piece];
}

bool unit_is_current(const struct unit *unit, int memory)
{
	uint8_t text[PIECE];

	for (uint64_t offset = 0; offset < unit->end - unit->start; offset += PIECE)
		if (unit->loaded[offset / PIECE] &&
		    (pread(memory, text, PIECE, (off_t)(unit->start + offset)) != PIECE ||
		     memcmp(text, unit->text + offset, PIECE) != 0))
			return false;
	return true;
}

void unit_decode(struct unit *unit, int memory, uint64_t pc, struct insn *insn)
{
	uint64_t size = MAX_INSN_LENGTH;

	if (!load(unit, memory, pc)) {
		*insn = INSN_UNSUPPORTED;
		return;
	}
	if (!load(unit, memory, pc + size - 1))
		size = unit->fluid ? unit->end - pc : PIECE - pc % PIECE;
	decode(unit_bytes(unit, pc), size, insn);
}
