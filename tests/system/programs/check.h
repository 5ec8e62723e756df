/* What the C and C++ test programs share. Each checks itself, and exits with 0 if all is well. */
#ifndef SKIDLESS_TESTS_CHECK_H
#define SKIDLESS_TESTS_CHECK_H

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define PAGE	     4096L
#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* A register in the context that a signal handler is given. */
#define SAVED(context, name) (((ucontext_t *)(context))->uc_mcontext.gregs[REG_##name])

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

__attribute__((noreturn)) static inline void fail(const char *file, int line, const char *condition)
{
	dprintf(STDERR_FILENO, "%s:%d: not true: %s (errno %d)\n", file, line, condition, errno);
	_exit(1);
}

/* The machine lacks something that the program needs. */
__attribute__((noreturn)) static inline void skip(const char *reason)
{
	dprintf(STDERR_FILENO, "%s\n", reason);
	_exit(77);
}

__attribute__((noinline, unused)) static uint64_t work_step(uint64_t value)
{
	return value & 1 ? 3 * value + 1 : value / 2 + 12345;
}

/* A checksum that takes conditional branches, indirect calls and returns to work out. */
static inline uint64_t work(int rounds)
{
	uint64_t (*volatile step)(uint64_t) = work_step;
	uint64_t sum = 1;

	for (int i = 0; i < rounds; i++)
		sum += step(sum >> 3);
	return sum;
}

static inline void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
	struct sigaction action;

	memset(&action, 0, sizeof(action));
	action.sa_sigaction = handler;
	action.sa_flags = SA_SIGINFO | flags;
	CHECK(sigaction(number, &action, NULL) == 0);
}

/* @how is SIG_BLOCK or SIG_UNBLOCK. */
static inline void mask_signal(int how, int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	CHECK(pthread_sigmask(how, &set, NULL) == 0);
}

static inline char *map_pages(int count, int protection)
{
	void *pages = mmap(NULL, count * PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(pages != MAP_FAILED);
	return (char *)pages;
}

/* The end of a writable page, which an inaccessible one follows. */
static inline char *map_edge(void)
{
	char *edge = map_pages(2, PROT_READ | PROT_WRITE) + PAGE;

	CHECK(mprotect(edge, PAGE, PROT_NONE) == 0);
	return edge;
}

/* Writes the six bytes of a function that returns @value. */
static inline void emit_function(void *code, int value)
{
	unsigned char bytes[] = { 0xb8, 0, 0, 0, 0, 0xc3 };

	memcpy(bytes + 1, &value, sizeof(value));
	memcpy(code, bytes, sizeof(bytes));
}

static inline int call_function(void *code)
{
	int (*volatile function)(void) = (int (*)(void))code;

	/* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): one program calls NULL on purpose */
	return function();
}

static inline pthread_t start_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, function, argument) == 0);
	return thread;
}

static inline void *join_thread(pthread_t thread)
{
	void *result;

	CHECK(pthread_join(thread, &result) == 0);
	return result;
}

/* Forks a child that runs @function and exits with 0. */
static inline pid_t start_child(void (*function)(void))
{
	pid_t child = fork();

	CHECK(child >= 0);
	if (child == 0) {
		function();
		_exit(0);
	}
	return child;
}

/* The child's exit status, or minus the signal that killed it. */
static inline int join_child(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

/* Waits until a child, or a thread of this process, sleeps in system call @number. */
static inline void await_syscall(pid_t task, long number)
{
	char path[64], line[32];

	snprintf(path, sizeof(path), "/proc/%d/syscall", task);
	do {
		FILE *file = fopen(path, "re");

		CHECK(file && fgets(line, sizeof(line), file));
		fclose(file);
		usleep(1000);
	} while (line[0] == 'r' || strtol(line, NULL, 10) != number); /* "running" */
}

#endif
