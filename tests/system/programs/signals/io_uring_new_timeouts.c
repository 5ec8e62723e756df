/* The timeouts that io_uring_enter() has had since Linux 6.12 outlast ignored signals too. */
#include "ring.h"
#include "waits.h"

#define FEATURE_MIN_TIMEOUT (1U << 15)
#define ENTER_ABSOLUTE	    (1U << 5)

struct arguments {
	uint64_t sigmask;
	uint32_t sigmask_size, min_wait_usec;
	const struct timespec *timeout;
};

static long await_two(int submitted, unsigned flags, struct arguments arguments)
{
	return syscall(SYS_io_uring_enter, ring, submitted, 2,
		       IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG | flags, &arguments,
		       sizeof(arguments));
}

static long wait_until(void)
{
	long end = now_ms() + TIMEOUT_MS;
	const struct timespec time = { end / 1000, end % 1000 * 1000000 };

	open_ring();
	return await_two(0, ENTER_ABSOLUTE, (struct arguments){ .timeout = &time });
}

static long settle_for_none(void)
{
	open_ring();
	return await_two(0, 0, (struct arguments){ .min_wait_usec = TIMEOUT_MS * 1000 });
}

static long settle_for_one(void)
{
	const struct timespec never = { .tv_sec = 2L * PATIENCE_S };

	open_ring();
	queue((struct io_uring_sqe){ .opcode = IORING_OP_NOP });
	return await_two(
		1, 0, (struct arguments){ .min_wait_usec = TIMEOUT_MS * 1000, .timeout = &never });
}

int main(void)
{
	static const struct wait waits[] = {
		WAIT(wait_until, -ETIME),
		WAIT(settle_for_none, -ETIME),
		WAIT(settle_for_one, 1),
	};

	open_ring();
	if (!(params.features & FEATURE_MIN_TIMEOUT))
		skip("io_uring is older than Linux 6.12");
	return run_waits(waits, COUNT(waits));
}
