/* Calls that stop early for any pending signal, or for a tracer's interrupt, still move everything.
 */
#include <fcntl.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/time.h>

#include "check.h"

#define ROUNDS 10

static char bytes[4 << 20];
static int sockets[2];

static void receive_all(void)
{
	for (int i = 0; i < ROUNDS; i++)
		CHECK(recv(sockets[1], bytes, sizeof(bytes), MSG_WAITALL) == sizeof(bytes));
}

int main(void)
{
	const struct itimerval often = { { 0, 2000 }, { 0, 2000 } };
	int zeros = open("/dev/zero", O_RDONLY);
	FILE *file = tmpfile();
	pid_t child;

	CHECK(file && ftruncate(fileno(file), sizeof(bytes)) == 0);
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
	child = start_child(receive_all);
	signal(SIGALRM, SIG_IGN);
	CHECK(setitimer(ITIMER_REAL, &often, NULL) == 0);
	for (int i = 0; i < ROUNDS; i++) {
		CHECK(getrandom(bytes, sizeof(bytes), 0) == sizeof(bytes));
		CHECK(read(zeros, bytes, sizeof(bytes)) == sizeof(bytes) &&
		      !bytes[sizeof(bytes) - 1]);
		CHECK(sendfile(sockets[0], fileno(file), &(off_t){ 0 }, sizeof(bytes)) ==
		      sizeof(bytes));
	}
	return join_child(child);
}
