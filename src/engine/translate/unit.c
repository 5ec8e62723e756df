/* Reads a mapping's code from the target, a piece at a time. */
#include "engine/translate/unit.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PIECE 0x1000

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

struct unit *unit_get(struct unit *unit)
{
	unit->users++;
	return unit;
}

void unit_put(struct unit *unit)
{
	if (!unit || --unit->users)
		return;
	munmap(unit->text, unit->end - unit->start);
	free(unit->hooks.items);
	free(unit->loaded);
	free(unit);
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

	if (!unit_holds(unit, pc))
		return false;
	if (!unit->loaded[piece])
		unit->loaded[piece] = pread(memory, unit->text + piece * PIECE, PIECE,
					    (off_t)(unit->start + piece * PIECE)) == PIECE;
	return unit->loaded[piece];
}

void unit_decode(struct unit *unit, int memory, uint64_t pc, struct insn *insn)
{
	uint64_t size = MAX_INSN_LENGTH;

	if (!load(unit, memory, pc)) {
		*insn = INSN_UNSUPPORTED;
		return;
	}
	if (!load(unit, memory, pc + size - 1))
		size = PIECE - pc % PIECE;
	decode(unit_bytes(unit, pc), size, insn);
}
