/*
 * Repairs blocking calls. A ptrace stop wakes a sleeping thread, even for a signal that it ignores.
 * Most calls then restart by themselves, but some fail with EINTR and some transfers end early.
 */
#include <errno.h>
#include <limits.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "engine/process/procfs.h"
#include "engine/supervise/supervisor.h"

#define MAX_TRANSFER  0x7ffff000 /* where Linux ends any one by itself */
#define FIRST_ENDLESS 5		 /* the minor numbers from /dev/zero to /dev/urandom */
#define LAST_ENDLESS  9

enum timeout {
	TIMEOUT_NONE, /* or one on the socket, which starts afresh */
	TIMEOUT_MS,
	TIMEOUT_TIMESPEC,
};

/* Calls that have done nothing when they fail with EINTR. */
static const struct restartable {
	uint32_t number;
	enum timeout timeout;
	unsigned argument;
	long timed_out; /* the result then */
} restartables[] = {
	{ SYS_epoll_wait, TIMEOUT_MS, 3, 0 },
	{ SYS_epoll_pwait, TIMEOUT_MS, 3, 0 },
	{ SYS_epoll_pwait2, TIMEOUT_TIMESPEC, 3, 0 },
	{ SYS_io_getevents, TIMEOUT_TIMESPEC, 4, 0 },
	{ SYS_rt_sigtimedwait, TIMEOUT_TIMESPEC, 2, -EAGAIN },
	{ SYS_semtimedop, TIMEOUT_TIMESPEC, 3, -EAGAIN },
	{ .number = SYS_semop },
	{ .number = SYS_io_uring_enter },
	{ .number = SYS_accept },
	{ .number = SYS_accept4 },
	{ .number = SYS_connect },
	{ .number = SYS_read },
	{ .number = SYS_readv },
	{ .number = SYS_recvfrom },
	{ .number = SYS_recvmsg },
	{ .number = SYS_recvmmsg },
	{ .number = SYS_write },
	{ .number = SYS_writev },
	{ .number = SYS_sendto },
	{ .number = SYS_sendmsg },
	{ .number = SYS_sendmmsg },
	{ .number = SYS_sendfile },
};

static const struct restartable *find_restartable(uint32_t number)
{
	for (size_t i = 0; i < ARRAY_SIZE(restartables); i++)
		if (restartables[i].number == number)
			return &restartables[i];
	return NULL;
}

bool blocking_is_fragile(uint32_t number)
{
	return find_restartable(number);
}

static uint64_t time_at(const struct supervisor *supervisor, uint64_t tsc)
{
	return supervisor->started +
	       (uint64_t)(tick_length(supervisor) * (double)(tsc - supervisor->started_tsc));
}

/* Or 0 if it has none. */
static uint64_t deadline_of(const struct thread *thread, const struct restartable *kind,
			    const struct call *call)
{
	uint64_t began = time_at(thread->supervisor, thread->blocking.began);
	uint64_t argument = call->args[kind->argument];
	struct timespec timeout;

	if (kind->timeout == TIMEOUT_MS && (int)argument >= 0)
		return began + (int)argument * MILLISECOND;
	if (kind->timeout == TIMEOUT_TIMESPEC && argument &&
	    tracee_read(&thread->tracee, argument, &timeout, sizeof(timeout)) &&
	    timeout.tv_sec < INT_MAX)
		return began + clock_ns(timeout);
	return 0;
}

void blocking_restart(struct thread *thread)
{
	struct call call = call_from_registers(&thread->tracee.regs);
	const struct restartable *kind =
		call.result == -EINTR ? find_restartable(call.number) : NULL;
	struct blocking *blocking = &thread->blocking;

	if (!kind)
		return;
	blocking->deadline = deadline_of(thread, kind, &call);
	blocking->restarted = !blocking->deadline || clock_now() < blocking->deadline;
	thread->tracee.regs.rax = blocking->restarted ? -ERESTARTNOHAND : kind->timed_out;
}

void blocking_begin(struct thread *thread)
{
	struct blocking *blocking = &thread->blocking;

	if (blocking->restarted)
		thread_set_alarm(thread, blocking->deadline);
	else
		blocking->began = __builtin_ia32_rdtsc();
	blocking->restarted = false;
}

/* A transfer's next bytes, as a call that has them in one buffer. */
struct piece {
	uint32_t number;
	uint64_t args[4];
	uint64_t size;
};

/* For a call that takes a descriptor, a buffer, its size and perhaps flags. */
static bool set_piece(struct piece *piece, uint32_t number, const struct call *call,
		      struct iovec rest, uint64_t flags)
{
	*piece = (struct piece){ number,
				 { call->args[0], (uint64_t)rest.iov_base, rest.iov_len, flags },
				 rest.iov_len };
	return rest.iov_len;
}

/* What is left of the part that @done ends in; nothing if that cannot be read. */
static struct iovec rest_of_vector(const struct thread *thread, uint64_t vector, uint64_t count,
				   uint64_t done)
{
	struct iovec part;

	for (uint64_t i = 0; i < count; i++, done -= part.iov_len) {
		if (!tracee_read(&thread->tracee, vector + i * sizeof(part), &part, sizeof(part)))
			break;
		if (done < part.iov_len)
			return (struct iovec){ (char *)part.iov_base + done, part.iov_len - done };
	}
	return (struct iovec){ 0 };
}

static struct stat file_of(const struct thread *thread, uint64_t fd)
{
	struct stat file = { 0 };

	stat(procfs_path(thread->task.tid, "fd/%u", (unsigned)fd).text, &file);
	return file;
}

/* /dev/zero and /dev/urandom give all that is asked for, unless a signal is pending. */
static bool is_endless(struct stat file)
{
	return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR &&
	       minor(file.st_rdev) >= FIRST_ENDLESS && minor(file.st_rdev) <= LAST_ENDLESS;
}

static bool next_piece(const struct thread *thread, struct piece *piece)
{
	const struct call call = call_from_registers(&thread->tracee.regs);
	const uint64_t *args = call.args, done = call.result;
	const struct iovec rest = { (char *)args[1] + done, done < args[2] ? args[2] - done : 0 };
	struct msghdr message;

	if (call.result <= 0 || done >= MAX_TRANSFER)
		return false;
	switch (call.number) {
	case SYS_write:
	case SYS_sendto:
		return set_piece(piece, call.number, &call, rest, args[3]);
	case SYS_read:
		return set_piece(piece, call.number, &call, rest, 0) &&
		       is_endless(file_of(thread, args[0]));
	case SYS_recvfrom:
		return set_piece(piece, call.number, &call, rest, args[3]) &&
		       (args[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
	case SYS_writev:
		return set_piece(piece, SYS_write, &call,
				 rest_of_vector(thread, args[1], args[2], done), 0);
	case SYS_sendmsg:
		return tracee_read(&thread->tracee, args[1], &message, sizeof(message)) &&
		       set_piece(piece, SYS_sendto, &call,
				 rest_of_vector(thread, (uint64_t)message.msg_iov,
						message.msg_iovlen, done),
				 args[2]);
	case SYS_getrandom:
		*piece = (struct piece){ call.number,
					 { args[0] + done, args[1] - done, args[2] },
					 args[1] - done };
		return done < args[1];
	case SYS_sendfile: /* into a pipe, it stops by itself when that is full */
		*piece = (struct piece){ call.number,
					 { args[0], args[1], args[2], args[3] - done },
					 args[3] - done };
		return done < args[3] && !S_ISFIFO(file_of(thread, args[0]).st_mode);
	default:
		return false;
	}
}

bool blocking_fell_short(const struct thread *thread)
{
	struct piece piece;

	return next_piece(thread, &piece);
}

void blocking_continue(struct thread *thread)
{
	struct user_regs_struct *regs = &thread->tracee.regs;
	struct blocking *blocking = &thread->blocking;
	struct piece piece;

	if (!next_piece(thread, &piece))
		return;
	blocking->continuing = true;
	blocking->cut = *regs;
	blocking->piece = piece.size;
	regs->rip -= SYSCALL_LENGTH;
	regs->orig_rax = -1;
	regs->rax = piece.number;
	regs->rdi = piece.args[0];
	regs->rsi = piece.args[1];
	regs->rdx = piece.args[2];
	regs->r10 = piece.args[3];
	regs->r8 = regs->r9 = 0; /* no address: only a stream can be cut */
}

bool blocking_fold(struct thread *thread)
{
	struct user_regs_struct *regs = &thread->tracee.regs;
	struct blocking *blocking = &thread->blocking;
	uint64_t moved = regs->rip == blocking->cut.rip && (long)regs->rax > 0 ? regs->rax : 0;

	if (!blocking->continuing)
		return false;
	blocking->continuing = false;
	*regs = blocking->cut;
	regs->rax += moved;
	return moved == blocking->piece;
}
