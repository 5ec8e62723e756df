/*
 * A unit is the code of one executable mapping, as far as it has been read. Translations link
 * directly only within a unit, so a process can drop one without any code being unlinked, and
 * processes that map the same file at the same address can share it.
 */
#ifndef SKIDLESS_ENGINE_TRANSLATE_UNIT_H
#define SKIDLESS_ENGINE_TRANSLATE_UNIT_H

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"
#include "engine/translate/decode.h"

/* A function whose calls are reported, or that orders threads. */
struct hook {
	uint64_t pc;
	uint64_t end;	  /* unless it is 0, its returns up to here are hooked, and not its entry */
	uint8_t function; /* its index in engine_config.hooks, unless it has a */
	uint8_t sync;	  /* set of enum sync_kind */
};

struct unit {
	uint64_t start, end;
	uint64_t bias; /* see struct region_entry */
	unsigned users;
	uint8_t *text;
	bool *loaded; /* for each piece of the text */
	VECTOR(struct hook) hooks;
	bool reports_returns; /* a reported function may return through any of its returns */
};

/* Returns NULL if there is no address space for its text. The caller is the first user. */
struct unit *unit_new(uint64_t start, uint64_t end, uint64_t bias);
struct unit *unit_get(struct unit *unit);
void unit_put(struct unit *unit);

static inline bool unit_holds(const struct unit *unit, uint64_t pc)
{
	return pc >= unit->start && pc < unit->end;
}

/* The hook of the instruction at @pc, or NULL. */
const struct hook *unit_hook(const struct unit *unit, uint64_t pc, bool is_return);

/* Decodes at any @pc, first reading what is missing from @memory, a /proc/PID/mem. */
void unit_decode(struct unit *unit, int memory, uint64_t pc, struct insn *insn);

/* The bytes of an instruction that has been decoded. */
static inline const uint8_t *unit_bytes(const struct unit *unit, uint64_t pc)
{
	return unit->text + (pc - unit->start);
}

#endif
