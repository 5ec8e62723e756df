/* After a byte of input, writes far more than a pipe holds in one call, which must not be cut
 * short. */
#include <poll.h>

#include "check.h"

int main(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	static char message[1 << 20];
	char byte;

	dprintf(STDOUT_FILENO, "busy\n");
	while (poll(&input, 1, 0) == 0)
		work(100000);
	CHECK(read(STDIN_FILENO, &byte, 1) == 1);
	CHECK(write(STDOUT_FILENO, message, sizeof(message)) == sizeof(message));
	return 0;
}
