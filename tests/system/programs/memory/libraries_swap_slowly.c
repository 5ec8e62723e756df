/* Two libraries take turns at one address, for long enough that windows open on both. */
#include <dlfcn.h>

#include "check.h"

#define TURNS 40
#define CALLS 200000

int main(void)
{
	for (int turn = 0; turn < TURNS; turn++) {
		int which = 1 + turn % 2;
		void *library = dlopen(which == 1 ? "$ORIGIN/../parts/answer_1.so"
						  : "$ORIGIN/../parts/answer_2.so",
				       RTLD_NOW);
		void *answer;

		CHECK(library);
		answer = dlsym(library, "answer");
		for (int i = 0; i < CALLS; i++)
			CHECK(call_function(answer) == which);
		CHECK(dlclose(library) == 0);
	}
	return 0;
}
