/* Lists of registers, as in perf's --intr-regs. */
#include "cli/record/registers.h"

#include <asm/perf_regs.h>
#include <stdio.h>

#include "events/words.h"
#include "measure/request/request.h"

static bool is_called(struct word word, const char *prefix, const char *name, unsigned number)
{
	char text[16];

	if (name)
		snprintf(text, sizeof(text), "%s%s", prefix, name);
	else
		snprintf(text, sizeof(text), "%s%u", prefix, number);
	return word_is(word, text);
}

/* Its bits, or 0. */
static uint64_t find_register(struct word word)
{
	static const char *const names[] = { "ax", "bx", "cx", "dx",	"si", "di",
					     "bp", "sp", "ip", "flags", "cs", "ss" };

	for (unsigned i = 0; i < ARRAY_SIZE(names); i++)
		if (is_called(word, "", names[i], 0) || is_called(word, "r", names[i], 0))
			return BIT(i);
	for (unsigned i = 0; i < 16; i++) {
		if (i >= 8 && is_called(word, "r", NULL, i))
			return BIT(PERF_REG_X86_R8 + i - 8);
		if (is_called(word, "xmm", NULL, i))
			return 3ULL << (PERF_REG_X86_XMM0 + 2 * i);
	}
	return 0;
}

int registers_take(void *field, const struct option_use *use, struct error *error)
{
	uint64_t *set = field;

	if (!use->value) {
		*set |= MEASURE_GENERAL_REGISTERS;
		return 0;
	}
	for (struct word rest = word_of(use->value); rest.text;) {
		struct word word = word_split(&rest, ',');

		if (!find_register(word))
			return error_set(
				error,
				"unknown register '%.*s'; choose from ax, bx, cx, dx, si, di, bp, "
				"sp, ip, flags, cs, ss, r8 to r15 and xmm0 to xmm15",
				WORD_ARGS(word));
		*set |= find_register(word);
	}
	return 0;
}
