/*
 * Code is rewritten between mprotect calls, and replaced by mmap and by mremap. It is never
 * writable while it runs, so it is followed, and each change must drop the old translation:
 * also for another thread, which has been running all the while.
 */
#include <stdatomic.h>

#include "check.h"

#define VERSIONS 15

static atomic_int published, seen;
static char *code;

static void write_version(char *page, int version)
{
	CHECK(mprotect(page, PAGE, PROT_READ | PROT_WRITE) == 0);
	emit_function(page, version);
	CHECK(mprotect(page, PAGE, PROT_READ | PROT_EXEC) == 0);
}

static void *follow(void *unused)
{
	while (seen < VERSIONS) {
		while (published == seen)
			__builtin_ia32_pause();
		CHECK(call_function(code) == published);
		seen++;
	}
	return unused;
}

int main(void)
{
	pthread_t follower = start_thread(follow, NULL);

	code = map_pages(1, PROT_NONE);
	for (int version = 1; version <= VERSIONS; version++) {
		char *page = version % 3 == 2 ? map_pages(1, PROT_NONE) : code;

		if (version % 3 == 0)
			CHECK(mmap(code, PAGE, 0, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
			      code);
		write_version(page, version);
		if (page != code)
			CHECK(mremap(page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, code) ==
			      code);
		CHECK(call_function(code) == version);
		published = version;
		while (seen != version)
			usleep(100);
	}
	join_thread(follower);
	return 0;
}
