/*
 * Makes each call with less and less missing, until it succeeds: starved heap|space COMMAND...
 * It prints "buffered" and "exit" once each, unless a worker flushes or exits as if it were us.
 */
#include <errno.h>
#include <string.h>
#include <sys/resource.h>

#include "calls.h"

#define PLENTY INT64_MAX

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);

static int64_t allocations_left = PLENTY; /* a worker goes on from ours */

static bool may_allocate(void)
{
	if (__atomic_sub_fetch(&allocations_left, 1, __ATOMIC_RELAXED) >= 0)
		return true;
	errno = ENOMEM;
	return false;
}

__attribute__((visibility("default"))) void *malloc(size_t size)
{
	return may_allocate() ? __libc_malloc(size) : NULL;
}

__attribute__((visibility("default"))) void *calloc(size_t nmemb, size_t size)
{
	return may_allocate() ? __libc_calloc(nmemb, size) : NULL;
}

__attribute__((visibility("default"))) void *realloc(void *ptr, size_t size)
{
	return may_allocate() ? __libc_realloc(ptr, size) : NULL;
}

static void limit_heap(int64_t amount)
{
	allocations_left = amount;
}

static void limit_space(int64_t amount)
{
	struct rlimit limit;

	getrlimit(RLIMIT_AS, &limit);
	limit.rlim_cur = amount == PLENTY ? limit.rlim_max : (rlim_t)amount << 20;
	CHECK(!setrlimit(RLIMIT_AS, &limit));
}

/* Prints each failure that does not name its cause. */
static void starve(enum kind_of_call kind, char **command, void (*limit)(int64_t amount))
{
	uint64_t expected = call(kind, command, NULL);
	int nr_reports = 0;

	CHECK(expected);
	for (int64_t amount = 0;; amount += 1 + amount / 64) {
		struct skidless_error error = { 0 };
		uint64_t number;

		CHECK(amount < 1 << 24);
		limit(amount);
		number = call(kind, command, &error);
		limit(PLENTY);
		if (number == expected)
			break;
		/* A command inherits the limit, and with too little room it runs natively. */
		if (error.cause == SKIDLESS_WORKER_DIED ||
		    !(strstr(error.message, "memory") || strstr(error.message, "no room")))
			fprintf(stderr, "call %d with %ld: %s\n", kind, amount, error.message);
		nr_reports += error.cause == SKIDLESS_NO_MEMORY;
	}
	CHECK(nr_reports > 1);
}

static void say_exit(void)
{
	puts("exit");
}

int main(int argc, char **argv)
{
	CHECK(argc > 2 && !atexit(say_exit));
	puts("buffered");
	for (int kind = 0; kind < NR_CALLS; kind++)
		starve(kind, argv + 2, strcmp(argv[1], "heap") ? limit_space : limit_heap);
	return 0;
}
