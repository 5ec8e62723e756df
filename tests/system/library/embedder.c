/* Callers with state of their own, which the library must leave alone: embedder CASE COMMAND... */
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <perfmon/pfmlib.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "calls.h"

#define NR_THREADS 4

static char **command;
static uint64_t expected[NR_CALLS];
static volatile sig_atomic_t received[NSIG];
static pid_t own_pid;

static void *call_each(void *unused)
{
	for (int kind = 0; kind < NR_CALLS; kind++) {
		struct skidless_error error = { 0 };
		uint64_t number = call(kind, command, &error);

		if (!number)
			fprintf(stderr, "call %d: %s\n", kind, error.message);
		CHECK(number && (!expected[kind] || number == expected[kind]));
	}
	return unused;
}

static void learn_results(void)
{
	for (int kind = 0; kind < NR_CALLS; kind++)
		CHECK((expected[kind] = call(kind, command, NULL)));
}

static void receive(int signal)
{
	CHECK(getpid() == own_pid);
	received[signal] = 1;
}

static void catch_all(void)
{
	for (int signal = 1; signal < NSIG; signal++)
		sigaction(signal, &(struct sigaction){ .sa_handler = receive }, NULL);
}

static int lowest_free_descriptor(void)
{
	int fd = dup(STDIN_FILENO);

	close(fd);
	return fd;
}

static int check_state(const struct skidless_sample *sample, void *calls)
{
	struct sigaction action;
	struct rlimit files;
	sigset_t mask;

	(void)sample;
	++*(int *)calls;
	CHECK(getpid() == own_pid);
	CHECK(!sigprocmask(SIG_BLOCK, NULL, &mask));
	for (int signal = 1; signal < SIGSYS; signal++) {
		CHECK(sigismember(&mask, signal) == (signal == SIGUSR2));
		CHECK(!sigaction(signal, NULL, &action));
		CHECK(action.sa_handler == receive || signal == SIGKILL || signal == SIGSTOP);
	}
	CHECK(!getrlimit(RLIMIT_NOFILE, &files) && files.rlim_cur == 100);
	CHECK(!strcmp(setlocale(LC_ALL, NULL), "C.UTF-8") && uselocale(NULL) == LC_GLOBAL_LOCALE);
	return 1;
}

/* During a call as well as after it. */
static void state(void)
{
	struct skidless_result *result;
	int fd = lowest_free_descriptor(), calls = 0;
	struct rlimit files;
	sigset_t blocked;

	catch_all();
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR2);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 100, files.rlim_max });
	CHECK(setlocale(LC_ALL, "C.UTF-8"));

	call_each(NULL);
	CHECK((result = skidless_measure(command, NULL, check_state, &calls, NULL)));
	skidless_result_free(result);
	CHECK((result = skidless_read("perf.data", NULL, check_state, &calls, NULL)));
	skidless_result_free(result);
	check_state(NULL, &calls);
	CHECK(calls == 3 && lowest_free_descriptor() == fd);
	for (int signal = 1; signal < NSIG; signal++)
		CHECK(!received[signal] || signal == SIGCHLD);
}

static void children(void)
{
	pid_t child = fork();
	siginfo_t info;
	int status;

	if (!child)
		_exit(42);
	CHECK(!waitid(P_PID, child, &info, WEXITED | WNOWAIT));
	call_each(NULL);
	CHECK(waitpid(-1, &status, WNOHANG) == child && WEXITSTATUS(status) == 42);
	CHECK(waitpid(-1, &status, WNOHANG | __WALL) < 0 && errno == ECHILD);
}

static void reap(int signal)
{
	int saved = errno;

	(void)signal;
	while (waitpid(-1, NULL, WNOHANG) > 0)
		;
	errno = saved;
}

static void reaper(void)
{
	learn_results();
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = reap }, NULL);
	call_each(NULL);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL);
	call_each(NULL);
}

/* Without SA_RESTART, so that every wait is interrupted. */
static void alarms(void)
{
	learn_results();
	catch_all();
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL);
	call_each(NULL);
	CHECK(received[SIGALRM]);
}

static int signal_the_group(const struct skidless_sample *sample, void *sum)
{
	CHECK(!kill(0, SIGINT));
	return add_period(sample, sum);
}

/* As ^C does. */
static void interrupt(void)
{
	struct skidless_result *result;
	uint64_t sum = 0;

	CHECK(getpgrp() == own_pid);
	catch_all();
	CHECK((result = skidless_read("perf.data", NULL, signal_the_group, &sum, NULL)));
	CHECK(received[SIGINT] && sum == call(READ, NULL, NULL));
	skidless_result_free(result);
}

/* Their stacks are far too small for a run. */
static void threads(void)
{
	pthread_t ids[NR_THREADS];
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	CHECK(!pthread_attr_setstacksize(&attributes, 32 << 10));
	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < NR_THREADS; i++)
			CHECK(!pthread_create(&ids[i], &attributes, call_each, NULL));
		for (int i = 0; i < NR_THREADS; i++)
			pthread_join(ids[i], NULL);
		learn_results();
	}
}

static int close_pipe(const struct skidless_sample *sample, void *user)
{
	const int *ends = user;
	char byte;

	(void)sample;
	close(ends[1]);
	CHECK(read(ends[0], &byte, 1) == 0);
	return 1;
}

/* The recording is long enough for the worker to be there still. */
static void descriptors(void)
{
	struct skidless_result *result;
	int ends[2];

	CHECK(!pipe2(ends, O_CLOEXEC | O_NONBLOCK));
	CHECK((result = skidless_read("perf.data", NULL, close_pipe, ends, NULL)));
	CHECK(fcntl(ends[1], F_GETFD) < 0);
	skidless_result_free(result);
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	call_each(NULL);
}

static void check_forker(void)
{
	CHECK(getpid() == own_pid);
}

static void atfork(void)
{
	CHECK(!pthread_atfork(check_forker, NULL, NULL));
	call_each(NULL);
}

/* This has libpfm4 set up for another CPU than the one that the library will plan for. */
static void libpfm(void)
{
	int event;

	learn_results();
	setenv("LIBPFM_FORCE_PMU", "snb", 1);
	CHECK(pfm_initialize() == PFM_SUCCESS);
	unsetenv("LIBPFM_FORCE_PMU");
	CHECK((event = pfm_find_event("snb::BR_INST_RETIRED:NEAR_CALL")) >= 0);
	call_each(NULL);
	CHECK(pfm_find_event("snb::BR_INST_RETIRED:NEAR_CALL") == event);
	CHECK(pfm_find_event("spr::RESOURCE_STALLS:SCOREBOARD") < 0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = { { "state", state },
		      { "children", children },
		      { "reaper", reaper },
		      { "alarms", alarms },
		      { "interrupt", interrupt },
		      { "threads", threads },
		      { "descriptors", descriptors },
		      { "atfork", atfork },
		      { "libpfm", libpfm } };

	CHECK(argc > 2);
	command = argv + 2;
	own_pid = getpid();
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		if (!strcmp(argv[1], cases[i].name)) {
			cases[i].run();
			return 0;
		}
	}
	return 2;
}
