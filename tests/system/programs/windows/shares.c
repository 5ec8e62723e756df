/*
 * Three equal functions get a half, a third and a sixth of the work: one in the main thread, one in
 * a thread that works in bursts, and one in a series of short processes.
 */
#include "check.h"

#define PIECES 100

static long piece;

/* Its name is in its code, or the compiler would fold the three into one. */
#define SPINNER(name)                                                         \
	__attribute__((noinline, used)) static void name(long rounds)         \
	{                                                                     \
		for (uint64_t value = 1; rounds--; value = value * value + 1) \
			__asm__ volatile("# " #name : "+r"(value));           \
	}

SPINNER(half)
SPINNER(third)
SPINNER(sixth)

static void *in_bursts(void *unused)
{
	for (int i = 0; i < PIECES; i++, usleep(1000))
		third(2 * piece);
	return unused;
}

static void in_child(void)
{
	sixth(4 * piece);
}

static void in_children(void)
{
	for (int i = 0; i < PIECES / 4; i++)
		CHECK(join_child(start_child(in_child)) == 0);
}

/* The argument is the number of rounds of all. */
int main(int argc, char **argv)
{
	pthread_t thread;
	pid_t child;

	CHECK(argc == 2);
	piece = strtol(argv[1], NULL, 10) / 6 / PIECES;
	child = start_child(in_children);
	thread = start_thread(in_bursts, NULL);
	half(3L * PIECES * piece);
	join_thread(thread);
	return join_child(child);
}
