/* Reading /proc/PID/maps. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/user.h>
#include <unistd.h>

#include <cmocka.h>

#include "process/maps.h"

static void executable_mappings_keep_their_whole_paths(void **state)
{
	struct maps maps;
	const struct mapping *found;

	(void)state;
	maps_parse(&maps, memory_copy_string(
				  "1000-2000 r--p 00000000 fe:01 77    /bin/my prog\n"
				  "2000-5000 r-xp 00001000 fe:01 77    /bin/my prog\n"
				  "7f00000000-7f00001000 rwxs 00000000 00:00 0 \n"
				  "7ffff7fc8000-7ffff7fca000 r-xp 00000000 00:00 0     [vdso]\n"));
	found = maps.executable.items;
	assert_int_equal(maps.executable.count, 3);
	assert_int_equal(found[0].start, 0x2000);
	assert_int_equal(found[0].end, 0x5000);
	assert_int_equal(found[0].offset, 0x1000);
	assert_int_equal(found[0].major, 0xfe);
	assert_int_equal(found[0].inode, 77);
	assert_string_equal(found[0].path, "/bin/my prog");
	assert_int_equal(found[1].prot, PROT_READ | PROT_WRITE | PROT_EXEC);
	assert_int_equal(found[1].flags, MAP_SHARED);
	assert_string_equal(found[1].path, "");
	assert_string_equal(found[2].path, "[vdso]");
	maps_free(&maps);
}

#define NR_PAGES 512

static unsigned short seed[3] = { 1, 2, 3 };

/* Pages of our own program and anonymous ones, private and shared, with gaps. */
static uint64_t map_at_random(void)
{
	char *area =
		mmap(NULL, NR_PAGES * PAGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int file = open("/proc/self/exe", O_RDONLY);

	for (char *page = area; page < area + NR_PAGES * PAGE_SIZE; page += PAGE_SIZE) {
		long bits = nrand48(seed);
		int flags = bits & 8 ? MAP_PRIVATE
				     : MAP_ANONYMOUS | (bits & 16 ? MAP_SHARED : MAP_PRIVATE);

		assert_ptr_equal(
			mmap(page, PAGE_SIZE, bits & 7, flags | MAP_FIXED, file, page - area),
			page);
		if (nrand48(seed) % 4 == 0)
			munmap(page, PAGE_SIZE);
	}
	close(file);
	return (uint64_t)area;
}

static void assert_same(const struct mapping *found, const struct mapping *expected)
{
	assert_int_equal(!found, !expected);
	if (!found || !expected)
		return;
	assert_memory_equal(found, expected, offsetof(struct mapping, path));
	assert_string_equal(found->path, expected->path);
}

/* @fd gives this process's maps, which were last changed at @area. */
static void check_ranges(int fd, uint64_t area)
{
	struct maps all, some;

	assert_true(maps_read(&all, getpid()));
	for (int round = 0; round < 50; round++) {
		uint64_t start = area + nrand48(seed) % (NR_PAGES * PAGE_SIZE);
		uint64_t end = start + 1 + nrand48(seed) % (area + NR_PAGES * PAGE_SIZE - start);

		assert_true(maps_read_range(&some, fd, start, end));
		for (uint64_t at = start; at < end; at += PAGE_SIZE)
			assert_same(maps_find(&some, at, end), maps_find(&all, at, end));
		maps_free(&some);
	}
	maps_free(&all);
	close(fd);
}

static void a_range_holds_what_the_whole_text_has_there(void **state)
{
	(void)state;
	check_ranges(open("/proc/self/maps", O_RDONLY), map_at_random());
}

/* A copy of the text answers no query, as on an older kernel. */
static void so_does_one_that_is_read_as_text(void **state)
{
	uint64_t area = map_at_random();
	int maps = open("/proc/self/maps", O_RDONLY), copy = memfd_create("maps", 0);
	char text[PAGE_SIZE];

	(void)state;
	for (ssize_t size; (size = read(maps, text, sizeof(text))) > 0;)
		assert_int_equal(write(copy, text, size), size);
	close(maps);
	check_ranges(copy, area);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(executable_mappings_keep_their_whole_paths),
		cmocka_unit_test(a_range_holds_what_the_whole_text_has_there),
		cmocka_unit_test(so_does_one_that_is_read_as_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
