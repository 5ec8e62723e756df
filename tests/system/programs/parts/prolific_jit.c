/* Makes megabytes of code, while one thread runs and another is blocked. */
#include <stdatomic.h>

#include "check.h"

#define VERSIONS 6000
#define ADDS	 100

static atomic_int done;
static int ends[2];

static void *keep_busy(void *unused)
{
	for (uint64_t expected = work(100); !done; usleep(100))
		CHECK(work(100) == expected);
	return unused;
}

static void *block(void *unused)
{
	char byte;

	CHECK(read(ends[0], &byte, 1) == 1);
	return unused;
}

int main(void)
{
	unsigned char *code = (unsigned char *)map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC);
	pthread_t busy, blocked;

	CHECK(pipe(ends) == 0);
	busy = start_thread(keep_busy, NULL);
	blocked = start_thread(block, NULL);
	for (long i = 0; i < ADDS; i++)
		memcpy(code + 5 + 3 * i, "\x83\xc0\x01\xc3", 4); /* add $1, %eax; ret */
	code[0] = 0xb8;
	for (int version = 0; version < VERSIONS; version++) {
		memcpy(code + 1, &version, sizeof(version));
		CHECK(call_function(code) == version + ADDS);
	}
	done = 1;
	CHECK(write(ends[1], "", 1) == 1);
	join_thread(busy);
	join_thread(blocked);
	return 0;
}
