/* A hundred children are alive at once, and each then runs code that is new. */
#include "activities.h"

static int ends[2];

static void wait_then_work(void)
{
	char byte;

	CHECK(close(ends[1]) == 0 && read(ends[0], &byte, 1) == 0);
	run_generated_code();
}

int main(void)
{
	pid_t children[100];

	CHECK(pipe(ends) == 0);
	for (int i = 0; i < COUNT(children); i++)
		children[i] = start_child(wait_then_work);
	close(ends[1]);
	for (int i = 0; i < COUNT(children); i++)
		CHECK(join_child(children[i]) == 0);
	return 0;
}
