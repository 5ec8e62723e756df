/*
 * Generation after generation, one thread calls exec while the others work and make calls, and so
 * kills them in the middle of whatever a tracer is doing with them. With an argument of -1, this
 * goes on until the input ends.
 */
#include <poll.h>

#include "check.h"

#define GENERATIONS 60

static const char *self;
static long left = GENERATIONS;

static void *compute(void *unused)
{
	while (work(1000))
		munmap(map_pages(1, PROT_READ | PROT_EXEC), PAGE);
	return unused;
}

static void *replace(void *unused)
{
	char text[32];

	CHECK(work(labs(left) % 7 * 30000));
	snprintf(text, sizeof(text), "%ld", left - 1);
	execl(self, self, text, NULL);
	CHECK(!"exec succeeds");
	return unused;
}

int main(int argc, char **argv)
{
	self = argv[0];
	if (argc > 1)
		left = strtol(argv[1], NULL, 10);
	if (!left || (left < 0 && poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0)))
		return 0;
	start_thread(compute, NULL);
	start_thread(left % 3 ? replace : compute, NULL);
	(left % 3 ? compute : replace)(NULL);
	return 1;
}
