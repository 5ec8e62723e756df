/* Reading /proc/PID/maps. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "engine/process/maps.h"

static void executable_mappings_keep_their_whole_paths(void **state)
{
	struct maps maps;
	const struct engine_mapping *found;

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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(executable_mappings_keep_their_whole_paths),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
