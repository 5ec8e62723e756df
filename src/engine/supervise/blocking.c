/*
 * Repairs blocking calls. A ptrace stop wakes a sleeping thread, even for a signal that it ignores.
 * Most calls then restart by themselves, but some fail with EINTR and some transfers end early.
 */
#include <errno.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "engine/supervise/supervisor.h"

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
	uint64_t address, size, flags;
};

static bool piece_of_vector(const struct thread *thread, uint64_t vector, uint64_t count,
			    uint64_t done, struct piece *piece)
{
	struct iovec part;

	for (uint64_t i = 0; i < count; i++, done -= part.iov_len) {
		if (!tracee_read(&thread->tracee, vector + i * sizeof(part), &part, sizeof(part)))
			return false;
		if (done < part.iov_len) {
			piece->address = (uint64_t)part.iov_base + done;
			piece->size = part.iov_len - done;
			return true;
		}
	}
	return false;
}

static bool next_piece(const struct thread *thread, struct piece *piece)
{
	struct call call = call_from_registers(&thread->tracee.regs);
	uint64_t done = call.result;
	struct msghdr message;

	if (call.result <= 0)
		return false;
	*piece = (struct piece){ call.number, call.args[1] + done, call.args[2] - done,
				 call.args[3] };
	switch (call.number) {
	case SYS_write:
	case SYS_sendto:
		return done < call.args[2];
	case SYS_recvfrom:
		return done < call.args[2] &&
		       (piece->flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
	case SYS_writev:
		piece->number = SYS_write;
		return piece_of_vector(thread, call.args[1], call.args[2], done, piece);
	case SYS_sendmsg:
		piece->number = SYS_sendto;
		piece->flags = call.args[2];
		return tracee_read(&thread->tracee, call.args[1], &message, sizeof(message)) &&
		       piece_of_vector(thread, (uint64_t)message.msg_iov, message.msg_iovlen, done,
				       piece);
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
	regs->rsi = piece.address;
	regs->rdx = piece.size;
	regs->r10 = piece.flags;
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
