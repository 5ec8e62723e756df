/* Under a tracer an ignored signal cuts a blocked pipe write short. Natively it never does. */
#include "check.h"

static uint32_t sent[1 << 18], received[1 << 18];
static int data[2];

static void writer(void)
{
	CHECK(write(data[1], sent, sizeof(sent)) == sizeof(sent));
}

int main(void)
{
	FILE *input;
	pid_t child;

	for (int i = 0; i < COUNT(sent); i++)
		sent[i] = i;
	CHECK(pipe(data) == 0 && (input = fdopen(data[0], "r")));
	child = start_child(writer);
	close(data[1]);
	for (int quarter = 0; quarter < 4; quarter++) {
		await_syscall(child, SYS_write);
		CHECK(kill(child, SIGWINCH) == 0);
		usleep(3000);
		CHECK(fread(&received[quarter * COUNT(sent) / 4], sizeof(sent) / 4, 1, input) == 1);
	}
	CHECK(getc(input) == EOF && memcmp(sent, received, sizeof(sent)) == 0);
	return join_child(child);
}
