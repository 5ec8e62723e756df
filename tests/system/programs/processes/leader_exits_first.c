/*
 * The main thread ends and another carries on, loads a library and sets the exit status. The
 * leader is a zombie by then, and /proc/PID shows neither memory nor mappings.
 */
#include <dlfcn.h>

#include "check.h"

static void *carry_on(void *leader)
{
	void *library;

	join_thread((pthread_t)leader);
	library = dlopen("$ORIGIN/../parts/answer_1.so", RTLD_NOW);
	CHECK(library);
	printf("%d %lx\n", call_function(dlsym(library, "answer")), work(10000));
	exit(7);
}

int main(void)
{
	/* Resolves $ORIGIN while /proc/self/exe can still be read. */
	CHECK(dlopen("$ORIGIN/../parts/answer_2.so", RTLD_NOW));
	start_thread(carry_on, (void *)pthread_self());
	pthread_exit(NULL);
}
