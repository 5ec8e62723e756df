/*
 * chaos SECONDS
 *
 * Starts children that do at random what a tracer finds hard, and kills each with all its offspring
 * at a random moment. Nothing may end in any other way than by that kill or with a status of 0.
 */
#include <stdbool.h>
#include <sys/prctl.h>
#include <time.h>

#include "check.h"

#define DEEDS 40 /* of a thread */

static const char *self;

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void spin(long nanoseconds)
{
	for (long end = now() + nanoseconds; now() < end;)
		continue;
}

static void *spin_briefly(void *unused)
{
	spin(5000);
	return unused;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info, (void)context;
}

static void check_end(int status)
{
	if (status && status != SIGKILL)
		dprintf(STDERR_FILENO, "a process ended with the wait status %#x\n", status);
}

/* While another thread's exec is under way, nothing can be started. */
static void start_and_join_thread(void)
{
	pthread_t thread;

	if (!pthread_create(&thread, NULL, spin_briefly, NULL))
		join_thread(thread);
}

static void start_and_join_child(bool borrows_memory)
{
	/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): it is one of the hazards */
	pid_t child = borrows_memory ? vfork() : fork();
	int status;

	if (!child)
		_exit(0);
	if (child > 0 && waitpid(child, &status, 0) == child)
		check_end(status);
}

static void run_new_code(void)
{
	char *code = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC);

	emit_function(code, 7);
	CHECK(call_function(code) == 7);
	munmap(code, PAGE);
}

/* Only the first thread of a program, which has no @parent, starts others like itself. */
static void *act(void *parent)
{
	unsigned seed = now();

	for (int i = 0; i < DEEDS; i++) {
		int deed = rand_r(&seed) % 112;
		pthread_t thread;

		if (deed < 1)
			_exit(0);
		else if (deed < 2)
			pthread_exit(NULL);
		else if (deed < 4)
			execl(self, self, NULL);
		else if (deed < 12 && !parent)
			pthread_create(&thread, NULL, act, &seed);
		else if (deed < 28)
			start_and_join_thread();
		else if (deed < 44)
			start_and_join_child(deed % 2);
		else if (deed < 52)
			run_new_code();
		else if (deed < 60)
			kill(getpid(), SIGURG); /* which is harmless after an exec too */
		else if (deed < 68)
			usleep(rand_r(&seed) % 100);
		else
			spin(rand_r(&seed) % 30000);
	}
	return NULL;
}

static void act_in_new_group(void)
{
	setpgid(0, 0);
	act(NULL);
}

int main(int argc, char **argv)
{
	unsigned seed = 1;
	long end;

	self = argv[0];
	handle(SIGURG, on_signal, SA_RESTART);
	if (argc == 1) {
		act(NULL);
		_exit(0);
	}
	CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
	for (end = now() + strtol(argv[1], NULL, 10) * 1000000000L; now() < end;) {
		pid_t child = start_child(act_in_new_group);
		long longest = 100000L << rand_r(&seed) % 7;

		setpgid(child, child);
		spin(rand_r(&seed) % longest);
		kill(-child, SIGKILL);
		for (int status; wait(&status) > 0;)
			check_end(status);
	}
	return 0;
}
