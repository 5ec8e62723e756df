/* Reads a mapping's code from the target, a piece at a time. */
#include "engine/translate/unit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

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

struct unit *unit_new_fluid(uint64_t bias, struct extents extents)
{
	struct unit *unit = memory_new(1, sizeof(*unit));

	*unit = (struct unit){ .bias = bias, .users = 1, .text = memory_new(LOOK, 1) };
	unit->fluid = memory_new(1, sizeof(*unit->fluid));
	unit->fluid->extents = extents;
	unit->fluid->pages = TABLE_OF(struct fluid_page);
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
		table_free(&unit->fluid->pages);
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

static bool find_extent(const struct fluid *fluid, uint64_t pc, struct extent *extent)
{
	return fluid->extents.find(fluid->extents.owner, pc, extent);
}

static bool has_text(const struct unit *unit, uint64_t pc)
{
	return pc >= unit->start && pc < unit->end;
}

bool unit_holds(const struct unit *unit, uint64_t pc)
{
	struct extent extent;

	return unit->fluid ? find_extent(unit->fluid, pc, &extent) && extent.is_fluid
			   : has_text(unit, pc);
}

void unit_look(struct unit *unit, const struct remote *memory, uint64_t pc)
{
	struct extent extent = { .end = pc };

	unit->fluid->is_writable = false;
	while (extent.end < pc + LOOK && find_extent(unit->fluid, extent.end, &extent))
		unit->fluid->is_writable |= extent.is_writable;
	unit->start = pc;
	unit->end = pc + remote_read_some(memory, pc, unit->text, MIN(extent.end - pc, LOOK));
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

static bool load(struct unit *unit, const struct remote *memory, uint64_t pc)
{
	uint64_t piece = (pc - unit->start) / PIECE;

	if (!has_text(unit, pc))
		return false;
	if (unit->fluid)
		return true;
	if (!unit->loaded[piece])
		unit->loaded[piece] = remote_read(memory, unit->start + piece * PIECE,
						  unit->text + piece * PIECE, PIECE);
	return unit->loaded[piece];
}

bool unit_is_current(const struct unit *unit, const struct remote *memory)
{
	uint8_t text[PIECE];

	for (uint64_t offset = 0; offset < unit->end - unit->start; offset += PIECE)
		if (unit->loaded[offset / PIECE] &&
		    (!remote_read(memory, unit->start + offset, text, PIECE) ||
		     memcmp(text, unit->text + offset, PIECE) != 0))
			return false;
	return true;
}

void unit_decode(struct unit *unit, const struct remote *memory, uint64_t pc, struct insn *insn)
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
