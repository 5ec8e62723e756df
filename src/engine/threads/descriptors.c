/* Asks the kernel about the program's descriptors, through copies of them and through /proc. */
#include "engine/threads/descriptors.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/procfs.h"

#define DECISECOND (100 * MILLISECOND)

static int socket_option(int fd, int option)
{
	int value = 0;

	getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){ sizeof(value) });
	return value;
}

static uint64_t socket_timeout(int fd, int option)
{
	struct timeval time = { 0 };

	getsockopt(fd, SOL_SOCKET, option, &time, &(socklen_t){ sizeof(time) });
	return time.tv_sec < INT_MAX ? time.tv_sec * SECOND + time.tv_usec * MICROSECOND : 0;
}

static struct descriptor inspect_socket(int fd)
{
	bool is_stream = socket_option(fd, SO_TYPE) == SOCK_STREAM;

	return (struct descriptor){ .domain = socket_option(fd, SO_DOMAIN),
				    .keeps_boundaries = !is_stream,
				    .input_timeout = socket_timeout(fd, SO_RCVTIMEO),
				    .output_timeout = socket_timeout(fd, SO_SNDTIMEO),
				    .minimum = is_stream ? socket_option(fd, SO_RCVLOWAT) : 0 };
}

static struct descriptor inspect_terminal(int fd)
{
	struct termios modes;

	/* The master of a pseudo-terminal shows its slave's modes, and does not obey them. */
	if (tcgetattr(fd, &modes) || modes.c_lflag & ICANON ||
	    !ioctl(fd, TIOCGPTN, &(unsigned){ 0 }))
		return (struct descriptor){ 0 };
	return (struct descriptor){ .input_timeout = modes.c_cc[VTIME] * DECISECOND,
				    .minimum = modes.c_cc[VMIN] };
}

struct descriptor descriptors_inspect(pid_t tid, int fd)
{
	mode_t mode = procfs_descriptor(tid, fd).st_mode;
	int copy = S_ISSOCK(mode) || S_ISCHR(mode) ? procfs_copy_descriptor(tid, fd) : -1;
	struct descriptor descriptor;

	if (copy < 0)
		return (struct descriptor){ 0 };
	descriptor = S_ISSOCK(mode) ? inspect_socket(copy) : inspect_terminal(copy);
	if (descriptor.minimum > 1)
		ioctl(copy, FIONREAD, &descriptor.queued);
	close(copy);
	return descriptor;
}

/* Each has a line like "0: user_data:0, res:-62, flag:0". */
struct completions descriptors_completions(pid_t tid, int fd)
{
	static const char label[] = ", res:";
	FILE *file = fopen(procfs_path(tid, "fdinfo/%d", fd).text, "re");
	struct completions completions = { 0 };
	char line[256];

	if (!file)
		return completions;
	while (fgets(line, sizeof(line), file)) {
		const char *result = strstr(line, label);

		completions.any |= result != NULL;
		completions.timer |= result && strtol(result + strlen(label), NULL, 10) == -ETIME;
	}
	fclose(file);
	return completions;
}
