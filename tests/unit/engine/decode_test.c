/* What the translator learns from the bytes of one instruction. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "engine/runtime/shared.h"
#include "engine/translate/decode.h"
#include "trace/trace.h"

#define DECODE(bytes) decode_text(bytes, sizeof(bytes) - 1)
#define KIND(name)    (TRACE_BIT(TRACE_INSTRUCTION) | TRACE_BIT(TRACE_##name))

static struct insn decode_text(const char *bytes, size_t size)
{
	struct insn insn;

	decode((const uint8_t *)bytes, size, &insn);
	return insn;
}

static void memory_is_counted_by_what_an_instruction_does_to_it(void **state)
{
	(void)state;
	assert_int_equal(DECODE("\x48\x8b\x07").kinds, KIND(LOAD));	  /* mov (%rdi), %rax */
	assert_int_equal(DECODE("\x48\x01\x07").kinds, KIND(LOAD_STORE)); /* add %rax, (%rdi) */
	assert_int_equal(DECODE("\x50").kinds, KIND(STORE));		  /* push %rax */
	assert_int_equal(DECODE("\xc3").kinds, KIND(LOAD) | KIND(RETURN));
	assert_int_equal(DECODE("\x48\x8d\x07").kinds, KIND(INSTRUCTION)); /* lea */
	assert_int_equal(DECODE("\x0f\x1f\x00").kinds, KIND(INSTRUCTION)); /* nopl (%rax) */
}

static void flags_are_dead_only_where_all_are_sure_to_be_replaced(void **state)
{
	(void)state;
	assert_int_equal(DECODE("\x48\x01\xd8").flags, FLAGS_REPLACED); /* add */
	assert_int_equal(DECODE("\x48\xff\xc0").flags, FLAGS_KEPT);	/* inc keeps CF */
	assert_int_equal(DECODE("\x48\xd3\xe0").flags, FLAGS_KEPT);	/* shl by cl, maybe 0 */
	assert_int_equal(DECODE("\x48\x11\xd8").flags, FLAGS_READ);	/* adc */
	assert_int_equal(DECODE("\x0f\x05").flags, FLAGS_READ);		/* syscall, into r11 */
	assert_int_not_equal(DECODE("\xf3\xa6").flags,
			     FLAGS_REPLACED); /* repe cmpsb, maybe never */
}

static void a_borrowed_base_is_no_hidden_operand(void **state)
{
	const unsigned hidden = 1U << RAX | 1U << RBX | 1U << RCX | 1U << RDX | 1U << RSP;
	struct insn insn = DECODE("\x48\x0f\xc7\x0d\x10\x00\x00\x00"); /* cmpxchg16b 16(%rip) */

	(void)state;
	assert_int_equal(insn.far_form, FAR_BORROW);
	assert_int_equal(insn.displacement, 16);
	assert_false(hidden & 1U << insn.base);
}

static void what_cannot_be_copied_runs_natively(void **state)
{
	(void)state;
	assert_int_equal(DECODE("\x65\x48\x8b\x00").flow, FLOW_USES_GS);
	assert_int_equal(DECODE("\xcd\x80").flow, FLOW_UNSUPPORTED);
	assert_int_equal(DECODE("\xcb").flow, FLOW_UNSUPPORTED);     /* a far return */
	assert_int_equal(DECODE("\x48\x8b").flow, FLOW_UNSUPPORTED); /* cut short */
}

/* The buffer is just long enough, so that ASan sees a read past it. */
static void random_bytes_decode_within_their_bounds(void **state)
{
	unsigned short seed[3] = { 1, 2, 3 };
	unsigned followed = 0;

	(void)state;
	for (int round = 0; round < 100000; round++) {
		size_t size = 1 + nrand48(seed) % MAX_INSN_LENGTH;
		uint8_t *bytes = malloc(size);
		struct insn insn;

		for (size_t i = 0; i < size; i++)
			bytes[i] = nrand48(seed) >> 8;
		decode(bytes, size, &insn);
		free(bytes);
		if (insn_runs_natively(&insn))
			continue;
		followed++;
		assert_in_range(insn.length, 1, size);
		assert_true(insn.far_form == FAR_NONE || insn.modrm + 5 <= insn.length);
		assert_true(__builtin_popcount(insn.kinds & TRACE_BRANCH_KINDS) <= 1);
	}
	assert_true(followed > 50000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(memory_is_counted_by_what_an_instruction_does_to_it),
		cmocka_unit_test(flags_are_dead_only_where_all_are_sure_to_be_replaced),
		cmocka_unit_test(a_borrowed_base_is_no_hidden_operand),
		cmocka_unit_test(what_cannot_be_copied_runs_natively),
		cmocka_unit_test(random_bytes_decode_within_their_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
