/*
 * The calls that the kernel does not restart unseen. The others either have no timeout, have an
 * absolute one, or keep what is left of it: select() in memory, nanosleep() in a restart block.
 */
#include "engine/supervise/timeouts.h"

#include <errno.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <termios.h>
#include <unistd.h>

#include "engine/process/procfs.h"

#define NONE	   UINT64_MAX
#define DECISECOND (100 * MILLISECOND)

/* Where a call has its timeout. */
enum source {
	FROM_NOWHERE,
	FROM_MILLISECONDS,
	FROM_TIMESPEC,
	FROM_SLEEP, /* a timespec, and then where to write what is left of it */
	FROM_FUTEX,
	FROM_IO_URING,
	FROM_INPUT, /* a descriptor: a socket's or a terminal's */
	FROM_OUTPUT,
	FROM_SPLICE,
};

static const struct fragile_call {
	uint32_t number;
	enum source source;
	unsigned argument;
	long timed_out;
	bool renews;
	long woken; /* its result then, besides EINTR */
} fragile_calls[] = {
	{ SYS_epoll_wait, FROM_MILLISECONDS, .argument = 3 },
	{ SYS_epoll_pwait, FROM_MILLISECONDS, .argument = 3 },
	{ SYS_epoll_pwait2, FROM_TIMESPEC, .argument = 3 },
	{ SYS_ppoll, FROM_TIMESPEC, .argument = 2 }, /* if it cannot write to that */
	{ SYS_io_getevents, FROM_TIMESPEC, .argument = 4 },
	{ SYS_io_pgetevents, FROM_TIMESPEC, .argument = 4, .woken = -ERESTARTNOHAND },
	{ SYS_io_uring_enter, FROM_IO_URING, .argument = 4, .timed_out = -ETIME },
	{ SYS_rt_sigtimedwait, FROM_TIMESPEC, .argument = 2, .timed_out = -EAGAIN },
	{ SYS_semtimedop, FROM_TIMESPEC, .argument = 3, .timed_out = -EAGAIN },
	{ SYS_semop, .source = FROM_NOWHERE },

	{ SYS_accept, FROM_INPUT, .timed_out = -EAGAIN },
	{ SYS_accept4, FROM_INPUT, .timed_out = -EAGAIN },
	{ SYS_read, FROM_INPUT, .timed_out = -EAGAIN, .woken = -ERESTARTSYS },
	{ SYS_readv, FROM_INPUT, .timed_out = -EAGAIN, .woken = -ERESTARTSYS },
	{ SYS_preadv2, FROM_INPUT, .timed_out = -EAGAIN, .woken = -ERESTARTSYS },
	{ SYS_recvfrom, FROM_INPUT, .timed_out = -EAGAIN },
	{ SYS_recvmsg, FROM_INPUT, .timed_out = -EAGAIN },
	{ SYS_recvmmsg, FROM_INPUT, .timed_out = -EAGAIN, .renews = true },
	{ SYS_connect, FROM_OUTPUT, .timed_out = -EINPROGRESS },
	{ SYS_write, FROM_OUTPUT, .timed_out = -EAGAIN },
	{ SYS_writev, FROM_OUTPUT, .timed_out = -EAGAIN },
	{ SYS_pwritev2, FROM_OUTPUT, .timed_out = -EAGAIN },
	{ SYS_sendto, FROM_OUTPUT, .timed_out = -EAGAIN },
	{ SYS_sendmsg, FROM_OUTPUT, .timed_out = -EAGAIN },
	{ SYS_sendmmsg, FROM_OUTPUT, .timed_out = -EAGAIN, .renews = true },
	{ SYS_sendfile, FROM_OUTPUT, .timed_out = -EAGAIN, .renews = true },
	{ SYS_splice, FROM_SPLICE, .timed_out = -EAGAIN, .renews = true },
	{ SYS_copy_file_range, .source = FROM_NOWHERE },

	/* These need us only where a seccomp filter forbids restart_syscall(). */
	{ SYS_nanosleep, FROM_SLEEP, .argument = 0, .woken = -ERESTART_RESTARTBLOCK },
	{ SYS_clock_nanosleep, FROM_SLEEP, .argument = 2, .woken = -ERESTART_RESTARTBLOCK },
	{ SYS_poll, FROM_MILLISECONDS, .argument = 2, .woken = -ERESTART_RESTARTBLOCK },
	{ SYS_futex, FROM_FUTEX, .argument = 3, .timed_out = -ETIMEDOUT,
	  .woken = -ERESTART_RESTARTBLOCK },
};

static const struct fragile_call *find_fragile(uint32_t number)
{
	for (size_t i = 0; i < ARRAY_SIZE(fragile_calls); i++)
		if (fragile_calls[i].number == number)
			return &fragile_calls[i];
	return NULL;
}

bool timeouts_is_fragile(uint32_t number)
{
	const struct fragile_call *kind = find_fragile(number);

	return kind && kind->woken != -ERESTART_RESTARTBLOCK;
}

bool timeouts_was_woken(const struct thread *thread, const struct call *call)
{
	const struct fragile_call *kind = find_fragile(call->number);
	struct call restart = *call;

	if (!kind)
		return false;
	if (kind->woken != -ERESTART_RESTARTBLOCK)
		return call->result == -EINTR || (kind->woken && call->result == kind->woken);
	restart.number = SYS_restart_syscall;
	return call->result == kind->woken && !filter_allows(thread->tracee.filter, &restart);
}

static uint64_t read_timespec(const struct thread *thread, uint64_t address)
{
	struct timespec time;

	return address && thread_read(thread, address, &time, sizeof(time)) && time.tv_sec < INT_MAX
		       ? clock_ns(time)
		       : NONE;
}

static uint64_t read_io_uring(const struct thread *thread, uint64_t flags, uint64_t address)
{
	const uint32_t form = IORING_ENTER_EXT_ARG | IO_URING_ABSOLUTE | IO_URING_REGISTERED;
	struct io_uring_getevents_arg wait;

	return (flags & form) == IORING_ENTER_EXT_ARG &&
			       thread_read(thread, address, &wait, sizeof(wait))
		       ? read_timespec(thread, wait.ts)
		       : NONE;
}

static void read_socket(int fd, int option, struct timeout *timeout)
{
	struct timeval time;
	int domain = 0;

	if (getsockopt(fd, SOL_SOCKET, option, &time, &(socklen_t){ sizeof(time) }) ||
	    !timerisset(&time) || time.tv_sec >= INT_MAX)
		return;
	timeout->length = time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
	getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){ sizeof(domain) });
	if (domain == AF_UNIX && option == SO_SNDTIMEO)
		*timeout = (struct timeout){ timeout->length, -EAGAIN, .renews = true };
}

/* With a minimum, the timer runs only between bytes. */
static void read_terminal(int fd, struct timeout *timeout)
{
	struct termios modes;

	/* The master of a pseudo-terminal shows its slave's modes, and does not obey them. */
	if (!tcgetattr(fd, &modes) && !(modes.c_lflag & ICANON) && !modes.c_cc[VMIN] &&
	    modes.c_cc[VTIME] && ioctl(fd, TIOCGPTN, &(unsigned){ 0 }))
		*timeout = (struct timeout){ .length = modes.c_cc[VTIME] * DECISECOND };
}

static void read_descriptor(const struct thread *thread, const struct call *call, unsigned argument,
			    int option, struct timeout *timeout)
{
	mode_t mode = procfs_descriptor(thread->task.tid, (int)call->args[argument]).st_mode;
	/* A socket that has a timeout never asks for a restart. */
	bool is_socket = S_ISSOCK(mode) && call->result != -ERESTARTSYS;
	int fd = is_socket || (S_ISCHR(mode) && call->result == -ERESTARTSYS)
			 ? procfs_copy_descriptor(thread->task.tid, (int)call->args[argument])
			 : -1;

	if (fd < 0)
		return;
	if (is_socket)
		read_socket(fd, option, timeout);
	else
		read_terminal(fd, timeout);
	close(fd);
}

struct timeout timeouts_find(const struct thread *thread, const struct call *call)
{
	const struct fragile_call *kind = find_fragile(call->number);
	struct timeout timeout = { .length = NONE };
	uint64_t argument;

	if (!kind)
		return timeout;
	timeout = (struct timeout){ NONE, kind->timed_out, kind->renews };
	argument = call->args[kind->argument];
	if (kind->source == FROM_MILLISECONDS && (int)argument >= 0)
		timeout.length = (int)argument * MILLISECOND;
	if (kind->source == FROM_TIMESPEC ||
	    (kind->source == FROM_SLEEP && argument != call->args[kind->argument + 1]) ||
	    (kind->source == FROM_FUTEX && ((int)call->args[1] & FUTEX_CMD_MASK) == FUTEX_WAIT))
		timeout.length = read_timespec(thread, argument);
	if (kind->source == FROM_IO_URING)
		timeout.length = read_io_uring(thread, call->args[3], argument);
	if (kind->source == FROM_INPUT || kind->source == FROM_SPLICE)
		read_descriptor(thread, call, 0, SO_RCVTIMEO, &timeout);
	if (kind->source == FROM_OUTPUT || kind->source == FROM_SPLICE)
		read_descriptor(thread, call, kind->source == FROM_SPLICE ? 2 : 0, SO_SNDTIMEO,
				&timeout);
	return timeout;
}
