/* Runs rip_relative.c from a library, which lies terabytes from the program. */
#include <dlfcn.h>

#include "check.h"

int main(void)
{
	void *library = dlopen("$ORIGIN/../parts/rip_relative.so", RTLD_NOW);

	CHECK(library);
	return call_function(dlsym(library, "main"));
}
