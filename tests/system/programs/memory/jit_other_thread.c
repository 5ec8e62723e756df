/* As in the JVM, one store aims a call elsewhere, or ends a loop, while other threads run it. */
#include <stdatomic.h>

#include "check.h"

#define VERSIONS 200

static char *code;
static atomic_int published;

static void *run(void *unused)
{
	for (int least = 0; least < VERSIONS; sched_yield()) {
		least = published;
		CHECK(call_function(code + 3) >= least);
	}
	CHECK(call_function(code + 16) == 1);
	return unused;
}

static void publish(int version)
{
	int offset = 32 + 8 * version;

	emit_function(code + offset, version);
	atomic_store((atomic_int *)(code + 4), offset - 8);
	published = version;
}

int main(void)
{
	pthread_t threads[3];

	code = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC);
	memcpy(code + 3, "\xe8....\xc3", 6); /* call; ret */
	memcpy(code + 16, "\xeb\xfe", 2);    /* jmp to itself */
	emit_function(code + 18, 1);
	publish(0);
	for (int i = 0; i < COUNT(threads); i++)
		threads[i] = start_thread(run, NULL);
	for (int version = 1; version <= VERSIONS; version++) {
		usleep(100);
		publish(version);
	}
	usleep(10000);
	atomic_store((atomic_char *)(code + 17), 0);
	for (int i = 0; i < COUNT(threads); i++)
		join_thread(threads[i]);
	return 0;
}
