/* An ignored signal ends a traced io_uring_enter(), whose result often does not show that. */
#include "ring.h"
#include "waits.h"

static void queue_timer(const struct timespec *time)
{
	queue((struct io_uring_sqe){ IORING_OP_TIMEOUT, .addr = (uintptr_t)time, .len = 1 });
}

static long enter(int submitted, int awaited, const struct timespec *timeout, unsigned completed)
{
	struct io_uring_getevents_arg wait = { .ts = (uintptr_t)timeout };
	long result = syscall(SYS_io_uring_enter, ring, submitted, awaited,
			      IORING_ENTER_GETEVENTS | (timeout ? IORING_ENTER_EXT_ARG : 0),
			      timeout ? &wait : NULL, timeout ? sizeof(wait) : 0);

	CHECK(*field(params.cq_off.tail) == completed);
	return result;
}

static long time_out(void)
{
	open_ring();
	return enter(0, 1, TIMESPEC, 0);
}

static long submit_and_wait(void)
{
	const struct timespec *time = TIMESPEC;

	open_ring();
	queue_timer(time);
	return enter(1, 1, NULL, 1);
}

static long submit_and_time_out(void)
{
	open_ring();
	queue((struct io_uring_sqe){ .opcode = IORING_OP_NOP });
	return enter(1, 2, TIMESPEC, 1);
}

static long time_out_with_too_few(void)
{
	open_ring();
	queue((struct io_uring_sqe){ .opcode = IORING_OP_NOP });
	CHECK(enter(1, 1, NULL, 1) == 1);
	return enter(0, 2, TIMESPEC, 1);
}

/* A timer ends the wait however few completions there are. A signal comes at that very moment. */
static long wait_until_timer(void)
{
	const struct timespec *time = TIMESPEC;

	open_ring();
	open_unix(SOCK_STREAM);
	CHECK(fcntl(near_end, F_SETOWN, getpid()) == 0 && fcntl(near_end, F_SETSIG, SIGWINCH) == 0);
	CHECK(fcntl(near_end, F_SETFL, O_ASYNC) == 0);
	queue_timer(time);
	entries[0].flags = IOSQE_IO_HARDLINK;
	queue((struct io_uring_sqe){ IORING_OP_SEND, .fd = far_end, .addr = (uintptr_t) "",
				     .len = 1 });
	return syscall(SYS_io_uring_enter, ring, 2, ENTRIES, IORING_ENTER_GETEVENTS, NULL, 0L);
}

int main(void)
{
	static const struct wait waits[] = {
		WAIT(time_out, -ETIME),	      WAIT(submit_and_wait, 1),
		WAIT(submit_and_time_out, 1), WAIT(time_out_with_too_few, 0),
		WAIT(wait_until_timer, 2),
	};

	open_ring(); /* or skips */
	return run_waits(waits, COUNT(waits));
}
