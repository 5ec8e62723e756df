/* Threads count in neighbouring words of a mapped file. */
#include <fcntl.h>

#include "sharing.h"

static struct {
	APART volatile long count;
} * slots;

static void *count(void *number)
{
	volatile long *slot = &slots[(long)number].count;

	for (long i = 0; i < ROUNDS; i++)
		++*slot; /* contends */
	return NULL;
}

int main(void)
{
	int fd = open("slots.bin", O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	CHECK(fd >= 0 && ftruncate(fd, PAGE) == 0);
	slots = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(slots != MAP_FAILED);
	run_together(count, 2);
	return 0;
}
