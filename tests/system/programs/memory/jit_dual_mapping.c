/* Code in a page that is not writable changes through a second mapping of the same memory. */
#include "check.h"

int main(void)
{
	int memory = memfd_create("code", 0);
	char *written, *run;

	CHECK(memory >= 0 && ftruncate(memory, PAGE) == 0);
	written = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
	run = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, memory, 0);
	CHECK(written != MAP_FAILED && run != MAP_FAILED);
	for (int i = 0; i < 50; i++) {
		emit_function(written, i);
		CHECK(call_function(run) == i);
	}
	return 0;
}
