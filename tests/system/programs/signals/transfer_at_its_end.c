/* A write that ends early and raises an ignored signal must not be taken for one that we cut. */
#include <sys/resource.h>

#include "check.h"

static char bytes[1 << 20];
static int data[2];

static void read_a_little(void)
{
	CHECK(read(data[0], bytes, 1) == 1);
}

int main(void)
{
	const struct rlimit small = { 5000, 5000 };
	FILE *file = tmpfile();
	ssize_t written;
	pid_t child;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	CHECK(file && pipe(data) == 0);
	child = start_child(read_a_little);
	close(data[0]);
	written = write(data[1], bytes, sizeof(bytes));
	CHECK(written > 0 && written < (ssize_t)sizeof(bytes));

	CHECK(setrlimit(RLIMIT_FSIZE, &small) == 0);
	CHECK(write(fileno(file), bytes, sizeof(bytes)) == 5000);
	CHECK(write(fileno(file), bytes, sizeof(bytes)) == -1);
	return join_child(child);
}
