/*
 * Spins in a thread, a child and the main thread, under a fast timer whose handler lies between the
 * functions that it interrupts. Usage: eventful ROUNDS; with 0 it says "busy" and goes on for ever.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile long total, ticks;
static long rounds;

static __attribute__((noinline)) void step(long i)
{
	total += i;
}

static void on_timer(int signal)
{
	ticks += signal;
}

static __attribute__((noinline)) void *spin(void *unused)
{
	for (long i = 0; !rounds || i < rounds; i++)
		if (i % 3)
			step(i);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 2)
		return 2;
	rounds = strtol(argv[1], NULL, 10);
	if (rounds && !fork()) {
		spin(NULL);
		return 0;
	}
	signal(SIGALRM, on_timer);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
	pthread_create(&thread, NULL, spin, NULL);
	puts("busy");
	fflush(stdout);
	spin(NULL);
	pthread_join(thread, NULL);
	wait(NULL);
	return 0;
}
