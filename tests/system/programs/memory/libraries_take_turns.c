/*
 * Two libraries take turns at one address, so a translation of one must not outlive it. Then a
 * parent and its child, which began with the same translations, each load a different one there.
 */
#include <dlfcn.h>

#include "check.h"

static void *place;

static void use(int which)
{
	const char *path =
		which == 1 ? "$ORIGIN/../parts/answer_1.so" : "$ORIGIN/../parts/answer_2.so";
	void *library = dlopen(path, RTLD_NOW);

	CHECK(library);
	if (!place)
		place = dlsym(library, "answer");
	CHECK(dlsym(library, "answer") == place);
	for (int i = 0; i < 2000; i++)
		CHECK(call_function(place) == which);
	CHECK(dlclose(library) == 0);
}

static void keep_using_two(void)
{
	for (int i = 0; i < 5; i++)
		use(2);
}

int main(void)
{
	pid_t child;

	for (int i = 0; i < 6; i++)
		use(1 + i % 2);
	child = start_child(keep_using_two);
	for (int i = 0; i < 5; i++)
		use(1);
	return join_child(child);
}
