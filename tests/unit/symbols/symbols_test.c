/* Looks things up in this test's own executable, where the compiler knows the answers. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "base/memory.h"
#include "symbols/demangle.h"
#include "symbols/disassembly.h"
#include "symbols/symbols.h"

#define SELF "/proc/self/exe"

static struct strings strings;
static struct binary *self;

static volatile struct {
	char tag;
	struct {
		long hits;
		unsigned low:8, high:24;
		union {
			int whole;
			char bytes[4];
		};
	} cells[3][5];
	short rest[1000];
} grid;

/* Neither has debug information. */
extern const char bare_code[], bare_data[];
__asm__(".pushsection .text\n"
	".type bare_code, @function\n"
	"bare_code: lock incw (%rax)\n"	 /* 4 bytes */
	"movups %xmm0, (%rax)\n"	 /* 3 */
	"lea (%rax), %rax\n"		 /* 3 */
	".byte 0xd5, 0x58, 0x01, 0x08\n" /* add %r17, (%r16) */
	".section .rodata\n"
	".type bare_data, @object\n"
	"bare_data: .zero 32\n"
	".size bare_data, 32\n"
	".popsection");

static uint64_t address_of(const volatile void *pointer)
{
	struct link_map *program;
	Dl_info info;

	dladdr1(bare_code, &info, (void **)&program, RTLD_DL_LINKMAP);
	return (uintptr_t)pointer - program->l_addr;
}

static void check_field(const volatile void *pointer, const char *name, size_t size)
{
	struct symbol field;

	assert_true(binary_field(self, address_of(pointer), 100, &field));
	assert_string_equal(field.name, name);
	assert_int_equal(field.end - field.start, size);
}

static void fields_are_named(void **state)
{
	static volatile int in_function[2];

	(void)state;
	check_field(&grid.tag, "grid.tag", 1);
	check_field(&grid.tag + 3, "grid+3", sizeof(grid));
	check_field(&grid.cells[2][4].hits, "grid.cells[2][4].hits", 8);
	check_field((char *)&grid.cells[1][0] + 10, "grid.cells[1][0].high", 3);
	check_field(&grid.cells[0][3].bytes[1], "grid.cells[0][3].whole", 4);
	check_field(&grid.rest[500], "grid.rest[*]", 2);
	check_field(&in_function[1], "in_function[1]", 4);
	check_field(bare_data + 24, "bare_data+24", 1);
}

__attribute__((noinline)) static uint64_t calling_address(void)
{
	return address_of(__builtin_return_address(0)) - 1;
}

__attribute__((always_inline)) static inline unsigned inner(uint64_t *address)
{
	return *address = calling_address(), __LINE__;
}

static void inlined_frames_are_found(void **state)
{
	struct source_frame frames[SYMBOLS_MAX_FRAMES];
	struct symbol function;
	uint64_t address;
	const unsigned inner_line = inner(&address), outer_line = __LINE__;

	(void)state;
	assert_int_equal(binary_frames(self, address, frames), 2);
	assert_string_equal(frames[0].function, "inner");
	assert_int_equal(frames[0].line, inner_line);
	assert_string_equal(frames[1].function, __func__);
	assert_int_equal(frames[1].line, outer_line);
	assert_string_equal(basename(frames[1].file), "symbols_test.c");
	assert_true(binary_function(self, address, &function));
	assert_string_equal(function.name, __func__);
	assert_false(binary_function(self, address_of(&grid), &function));
}

static void operands_are_decoded(void **state)
{
	const uint64_t code = address_of(bare_code);
	struct symbol function;

	(void)state;
	assert_int_equal(binary_operand(self, code).size, 2);
	assert_true(binary_operand(self, code).updates);
	assert_int_equal(binary_operand(self, code + 4).size, 16);
	assert_false(binary_operand(self, code + 4).updates);
	assert_int_equal(binary_operand(self, code + 7).size, 0);
	assert_true(binary_function(self, code + 7, &function));
	assert_string_equal(function.name, "bare_code");
}

static void an_instruction_of_apx_has_its_size_and_operand(void **state)
{
	const uint64_t code = address_of(bare_code) + 10;
	struct disassembly disassembly;

	(void)state;
	assert_int_equal(binary_operand(self, code).size, 8);
	assert_true(binary_disassemble(self, code, &disassembly));
	assert_int_equal(disassembly.size, 4);
	assert_string_equal(disassembly.text, ".byte  0xd5,0x58,0x01,0x08");
}

static void only_the_right_file_is_opened(void **state)
{
	struct binary *other;

	(void)state;
	assert_int_equal(binary_open(SELF, "another build", 13, &strings, &other), BINARY_CHANGED);
	assert_null(other);
	assert_int_equal(binary_open("/no/such", NULL, 0, &strings, &other), BINARY_MISSING);
	assert_int_equal(binary_open("/dev/null", NULL, 0, &strings, &other), BINARY_NOT_ELF);
	assert_int_equal(binary_open(CHECKOUT "/README.md", NULL, 0, &strings, &other),
			 BINARY_NOT_ELF);
}

static void names_are_demangled(void **state)
{
	static const char *const cases[][2] = {
		{ "_ZN4shop4Cart3addEi", "shop::Cart::add" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_RNvC6_123foo3bar", "123foo::bar" },
		{ "stdout@GLIBC_2.2.5", "stdout" },
		{ "i", "i" }, /* which is also how a type is mangled */
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(demangle(&strings, cases[i][0]), cases[i][1]);
}

static int open_self(void **state)
{
	(void)state;
	return binary_open(SELF, NULL, 0, &strings, &self) != BINARY_READ;
}

static int close_self(void **state)
{
	(void)state;
	binary_close(self);
	strings_free(&strings);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_are_named),
		cmocka_unit_test(inlined_frames_are_found),
		cmocka_unit_test(operands_are_decoded),
		cmocka_unit_test(an_instruction_of_apx_has_its_size_and_operand),
		cmocka_unit_test(only_the_right_file_is_opened),
		cmocka_unit_test(names_are_demangled),
	};

	return cmocka_run_group_tests(tests, open_self, close_self);
}
