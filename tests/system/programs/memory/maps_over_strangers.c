/*
 * The program maps over, protects or unmaps all memory that is not its own, as if the address space
 * were empty. Linked statically at a low address, it owns nothing else above 4 GiB but what the
 * kernel names in brackets.
 */
#include "check.h"

static int action;

static void claim(char *start, size_t size)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;

	if (action == 0) {
		CHECK(mmap(start, size, PROT_READ | PROT_WRITE, flags, -1, 0) == start);
		start[0] = 1;
		work(10000);
		CHECK(start[0] == 1 && start[8] == 0 && start[size - 1] == 0);
	} else if (action == 1) {
		mprotect(start, size, PROT_NONE); /* it may have gone meanwhile */
	} else {
		CHECK(munmap(start, size) == 0);
	}
}

static void claim_all(void)
{
	static char maps[1 << 16];
	FILE *file;

	map_pages(1, PROT_READ); /* so that a native run has something to claim */
	file = fopen("/proc/self/maps", "re");
	CHECK(file && fread(maps, 1, sizeof(maps) - 1, file) > 0);
	for (char *line = strtok(maps, "\n"); line; line = strtok(NULL, "\n")) {
		uintptr_t start = strtoul(line, &line, 16), end = strtoul(line + 1, &line, 16);

		if (start >> 32 && !strchr(line, '['))
			claim((char *)start, end - start);
	}
	dprintf(STDOUT_FILENO, "%lx %g\n", work(10000), 0.1);
}

int main(void)
{
	for (action = 0; action < 3; action++)
		CHECK(join_child(start_child(claim_all)) == 0);
	return 0;
}
