/*
 * The range below a PIE is empty in a native run. Hints and fixed mappings walk down it, while one
 * thread runs, one sleeps and one forks.
 */
#include "activities.h"

#define FIRST	    0x555530000000
#define STEP	    0x40000000L
#define RESERVATION (8L << 40) /* as for a sandbox of WebAssembly */

static volatile int is_over;

static void *run(void *unused)
{
	while (!is_over)
		work(100);
	return unused;
}

static void *fork_often(void *unused)
{
	while (!is_over)
		CHECK(join_child(start_child(run_generated_code)) == 0);
	return unused;
}

static void *sleep_on(void *descriptor)
{
	char byte;

	CHECK(read(*(int *)descriptor, &byte, 1) == 1);
	return NULL;
}

static void claim(char *address, int flags)
{
	flags |= MAP_PRIVATE | MAP_ANONYMOUS;
	CHECK(mmap(address, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, flags, -1, 0) == address);
	emit_function(address, flags);
	CHECK(call_function(address) == flags);
}

int main(void)
{
	const int ways[] = { 0, MAP_FIXED, MAP_FIXED_NOREPLACE };
	char *address = (char *)FIRST;
	pthread_t threads[3];
	int ends[2];

	CHECK(pipe(ends) == 0);
	threads[0] = start_thread(run, NULL);
	threads[1] = start_thread(fork_often, NULL);
	threads[2] = start_thread(sleep_on, ends);
	for (int i = 0; i < 2 * COUNT(ways); i++, address -= STEP) {
		if (i == 1)
			CHECK(mprotect(address, PAGE, PROT_READ) == -1 && errno == ENOMEM);
		if (i == 2)
			CHECK(munmap(address - STEP / 2, STEP) == 0);
		claim(address, ways[i % COUNT(ways)]);
	}
	address = (char *)FIRST - RESERVATION - 8 * STEP;
	CHECK(mmap(address, RESERVATION + 2 * STEP, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		   0) == address);
	is_over = 1;
	CHECK(write(ends[1], "", 1) == 1);
	for (int i = 0; i < COUNT(threads); i++)
		join_thread(threads[i]);
	return 0;
}
