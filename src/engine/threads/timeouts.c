/*
 * The calls that the kernel does not restart unseen. The others either have no timeout, have an
 * absolute one, or keep what is left of it: select() in memory, nanosleep() in a restart block.
 */
#include "engine/threads/timeouts.h"

#include <errno.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "process/procfs.h"

#define NONE UINT64_MAX

/* Where a call has its timeout. */
enum timeout_source {
	FROM_NOWHERE,
	FROM_MILLISECONDS,
	FROM_TIMESPEC,
	FROM_TIMEVAL,
	FROM_SLEEP, /* a timespec, and then where to write what is left of it */
	FROM_FUTEX,
	FROM_IO_URING,
	FROM_INPUT, /* a descriptor: a socket's or a terminal's */
	FROM_OUTPUT,
	FROM_BOTH, /* @argument is the output, and the input is the first of the others */
};

static const struct fragile_syscall {
	uint32_t number;
	enum timeout_source source;
	unsigned argument;
	long timed_out;
	bool renews;
	long woken; /* its result then, besides EINTR */
} fragile_syscalls[] = {
	{ SYS_epoll_wait, FROM_MILLISECONDS, .argument = 3 },
	{ SYS_epoll_pwait, FROM_MILLISECONDS, .argument = 3 },
	{ SYS_epoll_pwait2, FROM_TIMESPEC, .argument = 3 },
	{ SYS_io_getevents, FROM_TIMESPEC, .argument = 4 },
	{ SYS_io_pgetevents, FROM_TIMESPEC, .argument = 4, .woken = -ERESTARTNOHAND },
	{ SYS_io_uring_enter, FROM_IO_URING, .argument = 4, .timed_out = -ETIME },
	{ SYS_rt_sigtimedwait, FROM_TIMESPEC, .argument = 2, .timed_out = -EAGAIN },
	{ SYS_semtimedop, FROM_TIMESPEC, .argument = 3, .timed_out = -EAGAIN },
	{ SYS_semop, .source = FROM_NOWHERE },
	{ SYS_ioctl, .source = FROM_NOWHERE },
	{ SYS_fallocate, .source = FROM_NOWHERE },

	/* These fail only if they cannot write what is left of the timeout. */
	{ SYS_ppoll, FROM_TIMESPEC, .argument = 2 },
	{ SYS_pselect6, FROM_TIMESPEC, .argument = 4 },
	{ SYS_select, FROM_TIMEVAL, .argument = 4 },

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
	{ SYS_sendfile, FROM_BOTH, .timed_out = -EAGAIN, .renews = true },
	{ SYS_splice, FROM_BOTH, .argument = 2, .timed_out = -EAGAIN, .renews = true },
	{ SYS_copy_file_range, .source = FROM_NOWHERE },

	/* These need us only where a seccomp filter forbids restart_syscall(). */
	{ SYS_nanosleep, FROM_SLEEP, .argument = 0, .woken = -ERESTART_RESTARTBLOCK },
	{ SYS_clock_nanosleep, FROM_SLEEP, .argument = 2, .woken = -ERESTART_RESTARTBLOCK },
	{ SYS_poll, FROM_MILLISECONDS, .argument = 2, .woken = -ERESTART_RESTARTBLOCK },
	{ SYS_futex, FROM_FUTEX, .argument = 3, .timed_out = -ETIMEDOUT,
	  .woken = -ERESTART_RESTARTBLOCK },
};

static const struct fragile_syscall *find_fragile(uint32_t number)
{
	for (size_t i = 0; i < ARRAY_SIZE(fragile_syscalls); i++)
		if (fragile_syscalls[i].number == number)
			return &fragile_syscalls[i];
	return NULL;
}

bool timeouts_is_fragile(uint32_t number)
{
	const struct fragile_syscall *kind = find_fragile(number);

	return kind && kind->woken != -ERESTART_RESTARTBLOCK;
}

/* Any other ioctl() may have done something before it failed. */
static bool is_tcdrain(const struct syscall *call)
{
	return (uint32_t)call->args[1] == TCSBRK && call->args[2];
}

bool timeouts_was_woken(const struct thread *thread, const struct syscall *call)
{
	const struct fragile_syscall *kind = find_fragile(call->number);
	struct syscall restart = *call;

	if (!kind || (call->number == SYS_ioctl && !is_tcdrain(call)))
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

static uint64_t read_timeval(const struct thread *thread, uint64_t address)
{
	struct timeval time;

	return address && thread_read(thread, address, &time, sizeof(time)) && time.tv_sec < INT_MAX
		       ? time.tv_sec * SECOND + time.tv_usec * MICROSECOND
		       : NONE;
}

struct completions timeouts_completions(const struct thread *thread, const struct syscall *call)
{
	return call->args[3] & IORING_ENTER_REGISTERED_RING
		       ? (struct completions){ 0 }
		       : descriptors_completions(thread->task.tid, (int)call->args[0]);
}

/* Since Linux 6.12 it has a shorter timeout too, after which one completion is enough. */
static uint64_t read_io_uring(const struct thread *thread, const struct syscall *call)
{
	const uint32_t flags = call->args[3];
	struct {
		uint64_t sigmask;
		uint32_t sigmask_size, min_wait_usec;
		uint64_t timespec;
	} wait;

	if ((flags & (IORING_ENTER_EXT_ARG | IO_URING_REGISTERED)) != IORING_ENTER_EXT_ARG ||
	    !thread_read(thread, call->args[4], &wait, sizeof(wait)))
		return NONE;
	if (wait.min_wait_usec && (!wait.timespec || timeouts_completions(thread, call).any))
		return wait.min_wait_usec * MICROSECOND;
	return flags & IO_URING_ABSOLUTE ? NONE : read_timespec(thread, wait.timespec);
}

static void read_input(const struct thread *thread, const struct syscall *call, uint64_t fd,
		       struct timeout *timeout)
{
	struct descriptor input = descriptors_inspect(thread->task.tid, (int)fd);
	bool is_terminal = input.domain == AF_UNSPEC;

	/* If a terminal has a minimum, its timer runs only between bytes. */
	if (!input.input_timeout || (is_terminal && input.minimum && call->result <= 0))
		return;
	timeout->length = input.input_timeout;
	if (is_terminal)
		*timeout = (struct timeout){ timeout->length, 0, .renews = true };
}

static void read_output(const struct thread *thread, uint64_t fd, struct timeout *timeout)
{
	struct descriptor output = descriptors_inspect(thread->task.tid, (int)fd);

	if (!output.output_timeout)
		return;
	timeout->length = output.output_timeout;
	if (output.domain == AF_UNIX)
		*timeout = (struct timeout){ timeout->length, -EAGAIN, .renews = true };
}

struct timeout timeouts_find(const struct thread *thread, const struct syscall *call)
{
	const struct fragile_syscall *kind = find_fragile(call->number);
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
	if (kind->source == FROM_TIMEVAL)
		timeout.length = read_timeval(thread, argument);
	if (kind->source == FROM_IO_URING)
		timeout.length = read_io_uring(thread, call);
	if (kind->source == FROM_INPUT)
		read_input(thread, call, argument, &timeout);
	if (kind->source == FROM_BOTH)
		read_input(thread, call, call->args[kind->argument ? 0 : 1], &timeout);
	if (kind->source == FROM_OUTPUT || kind->source == FROM_BOTH)
		read_output(thread, argument, &timeout);
	return timeout;
}

void timeouts_expire(const struct thread *thread, const struct syscall *call)
{
	uint64_t count;

	if (call->number != SYS_select && call->number != SYS_pselect6)
		return;
	/* The kernel leaves alone what lies beyond its table of descriptors. */
	count = procfs_status(thread->task.tid, "FDSize", 0, 10);
	count = MIN(count, (uint32_t)call->args[0]);
	for (int set = 1; set <= 3; set++)
		for (uint64_t fd = 0; call->args[set] && fd < count; fd += LONG_BIT)
			thread_write(thread, call->args[set] + fd / CHAR_BIT, &(long){ 0 },
				     sizeof(long));
}
