/* Things that need more of a profiler's memory, for programs that have first made that hard. */
#ifndef SKIDLESS_TESTS_ACTIVITIES_H
#define SKIDLESS_TESTS_ACTIVITIES_H

#include <dlfcn.h>

#include "check.h"

static inline void print_work(void)
{
	dprintf(STDOUT_FILENO, "%lx %g\n", work(10000), 0.1);
}

static inline void run_generated_code(void)
{
	char *code = map_pages(1, PROT_READ | PROT_WRITE);

	for (int value = 0; value < 3; value++) {
		CHECK(mprotect(code, PAGE, PROT_READ | PROT_WRITE) == 0);
		emit_function(code, value);
		CHECK(mprotect(code, PAGE, PROT_READ | PROT_EXEC) == 0);
		CHECK(call_function(code) == value);
	}
	CHECK(munmap(code, PAGE) == 0);
}

static inline void run_library(void)
{
	void *library = dlopen("$ORIGIN/../parts/answer_2.so", RTLD_NOW);

	CHECK(library && call_function(dlsym(library, "answer")) == 2);
	CHECK(dlclose(library) == 0);
}

static inline void *meet_others(void *barrier)
{
	pthread_barrier_wait((pthread_barrier_t *)barrier);
	return (void *)work(1000);
}

/* They are all alive at once. */
static inline void run_threads(void)
{
	pthread_barrier_t barrier;
	pthread_attr_t small;
	pthread_t threads[5];

	pthread_barrier_init(&barrier, NULL, COUNT(threads));
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 16 * PAGE);
	for (int i = 0; i < COUNT(threads); i++)
		CHECK(pthread_create(&threads[i], &small, meet_others, &barrier) == 0);
	for (int i = 0; i < COUNT(threads); i++)
		CHECK(join_thread(threads[i]) == (void *)work(1000));
}

static inline void run_threads_and_child(void)
{
	run_threads();
	CHECK(join_child(start_child(run_threads)) == 0);
	print_work();
}

/* The program starts anew, with one argument. */
__attribute__((noreturn)) static inline void run_again(const char *program)
{
	execl(program, program, "again", NULL);
	fail(__FILE__, __LINE__, "exec");
}

#endif
