/* The map of heap blocks, against a plain list of them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>
#include <string.h>

#include "measure/backends/model/heap.h"

#define BASE	  0x555555550000
#define NR_PLACES 3000

static void call(struct heap *heap, const char *name, struct trace_return made)
{
	while (strcmp(heap_functions[made.function], name) != 0)
		made.function++;
	heap_follow(heap, &made);
}

static uint64_t size_at(const struct heap *heap, uint64_t address)
{
	struct heap_note note;

	return heap_find(heap, address, &note) ? note.size : 0;
}

/* Places of all sizes lie end to end, and each is free or has a block that fills some of it. */
static void every_byte_of_a_live_block_is_found_and_no_other(void **state)
{
	static uint64_t starts[NR_PLACES + 1] = { BASE }, sizes[NR_PLACES];
	unsigned short seed[3] = { 5 };
	struct heap heap = { 0 };

	(void)state;
	for (size_t i = 0; i < NR_PLACES; i++)
		starts[i + 1] = starts[i] + 8 * (1 + nrand48(seed) % (1 << nrand48(seed) % 18));
	for (unsigned round = 0; round < 200000; round++) {
		size_t i = nrand48(seed) % NR_PLACES;
		uint64_t room = starts[i + 1] - starts[i];
		uint64_t offset = round % 2 ? nrand48(seed) % room : (sizes[i] ?: 1) - 1;
		struct heap_note note = { 0 };

		assert_int_equal(heap_find(&heap, starts[i] + offset, &note), offset < sizes[i]);
		if (offset < sizes[i])
			assert_true(note.start == starts[i] && note.size == sizes[i] &&
				    note.caller == i);
		sizes[i] = sizes[i] ? 0 : 1 + nrand48(seed) % room;
		if (sizes[i])
			call(&heap, "malloc",
			     (struct trace_return){
				     .arguments = { sizes[i] }, .result = starts[i], .caller = i });
		else
			call(&heap, "free", (struct trace_return){ .arguments = { starts[i] } });
	}
	for (size_t i = 0; i < NR_PLACES; i++)
		call(&heap, "_ZdlPvm", (struct trace_return){ .arguments = { starts[i] } });
	assert_int_equal(heap.nr_live, 0);
	heap_clear(&heap);
}

static void a_call_that_fails_changes_nothing(void **state)
{
	struct heap heap = { 0 };

	(void)state;
	call(&heap, "free", (struct trace_return){ 0 });
	call(&heap, "calloc", (struct trace_return){ .arguments = { 10, 100 }, .result = BASE });
	call(&heap, "realloc", (struct trace_return){ .arguments = { BASE, SIZE_MAX } });
	call(&heap, "reallocarray",
	     (struct trace_return){ .arguments = { BASE, 1ULL << 32, 1ULL << 32 } });
	call(&heap, "posix_memalign",
	     (struct trace_return){
		     .arguments = { 8, 3, 50 }, .result = 22, .inner_result = BASE });
	assert_int_equal(size_at(&heap, BASE + 999), 1000);
	call(&heap, "realloc", (struct trace_return){ .arguments = { BASE, 0 } });
	assert_int_equal(size_at(&heap, BASE), 0);
	heap_clear(&heap);
}

static void a_copy_goes_its_own_way(void **state)
{
	struct heap parent = { 0 }, child;

	(void)state;
	call(&parent, "_Znwm", (struct trace_return){ .arguments = { 40 }, .result = BASE });
	child = heap_copy(&parent);
	call(&parent, "_ZdlPv", (struct trace_return){ .arguments = { BASE } });
	assert_int_equal(size_at(&parent, BASE), 0);
	assert_int_equal(size_at(&child, BASE), 40);
	heap_clear(&parent);
	heap_clear(&child);
}

static void freed_blocks_are_forgotten_and_live_ones_are_not(void **state)
{
	struct heap heap = { 0 };

	(void)state;
	for (uint64_t i = 0; i < 500000; i++) {
		call(&heap, "malloc",
		     (struct trace_return){ .arguments = { 600 }, .result = BASE + i * 1024 });
		if (i % 1000)
			call(&heap, "free",
			     (struct trace_return){ .arguments = { BASE + i * 1024 } });
	}
	assert_in_range(heap.table.count, 1000, 50000);
	for (uint64_t i = 0; i < 500000; i += 250)
		assert_int_equal(size_at(&heap, BASE + i * 1024 + 599), i % 1000 ? 0 : 600);
	heap_clear(&heap);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_byte_of_a_live_block_is_found_and_no_other),
		cmocka_unit_test(a_call_that_fails_changes_nothing),
		cmocka_unit_test(a_copy_goes_its_own_way),
		cmocka_unit_test(freed_blocks_are_forgotten_and_live_ones_are_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
