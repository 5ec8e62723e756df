/* Works until its input ends, beside a polling thread and a worker of io_uring, which never stop.
 */
#include <linux/io_uring.h>
#include <poll.h>

#include "check.h"

static char *map_ring(int ring, off_t offset)
{
	char *memory = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, offset);

	CHECK(memory != MAP_FAILED);
	return memory;
}

int main(void)
{
	struct io_uring_params setup = { .flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 1 };
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	int ring = (int)syscall(SYS_io_uring_setup, 4, &setup), ends[2];
	struct io_uring_sqe *request;
	char *queue, byte = 0;

	if (ring < 0)
		skip("the kernel refuses io_uring with a polling thread");
	queue = map_ring(ring, IORING_OFF_SQ_RING);
	request = (struct io_uring_sqe *)map_ring(ring, IORING_OFF_SQES);
	CHECK(pipe(ends) == 0);
	/* A splice always blocks in a worker. */
	*request = (struct io_uring_sqe){ .opcode = IORING_OP_SPLICE,
					  .splice_fd_in = ends[0],
					  .splice_off_in = -1,
					  .fd = STDOUT_FILENO,
					  .off = -1,
					  .len = 1 };
	__atomic_store_n((unsigned *)(queue + setup.sq_off.tail), 1, __ATOMIC_RELEASE);
	CHECK(syscall(SYS_io_uring_enter, ring, 1, 0, IORING_ENTER_SQ_WAKEUP, NULL, 0) == 1);
	dprintf(STDOUT_FILENO, "busy\n");
	while (poll(&input, 1, 0) == 0)
		work(100000);
	CHECK(write(ends[1], &byte, 1) == 1);
	CHECK(syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 0);
	CHECK(((struct io_uring_cqe *)(queue + setup.cq_off.cqes))->res == 1);
	return 0;
}
