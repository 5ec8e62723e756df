/* An ignored signal wakes a traced thread. Its call must still time out, and not early. */
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/personality.h>
#include <sys/sem.h>
#include <sys/sendfile.h>

#include "filter.h"
#include "waits.h"

static char bytes[1 << 20];

static long read_unix(void)
{
	return read(with_timeout(open_unix(SOCK_STREAM), SO_RCVTIMEO), bytes, 1);
}

static long receive_tcp(void)
{
	return recv(with_timeout(open_tcp(), SO_RCVTIMEO), bytes, 1, 0);
}

static long receive_part(void)
{
	with_timeout(open_tcp(), SO_RCVTIMEO);
	send_text("ab");
	return recv(near_end, bytes, 3, MSG_WAITALL);
}

static long write_full_unix(void)
{
	with_timeout(open_unix(SOCK_STREAM), SO_SNDTIMEO);
	while (send(near_end, bytes, sizeof(bytes), MSG_DONTWAIT) > 0)
		continue;
	return write(near_end, bytes, 1);
}

static bool is_part(long result)
{
	return result > 0 && result < (long)sizeof(bytes);
}

static long send_part_unix(void)
{
	set_option(open_unix(SOCK_STREAM), SO_SNDBUF, 4096);
	return is_part(send(with_timeout(near_end, SO_SNDTIMEO), bytes, sizeof(bytes), 0));
}

static long send_part_tcp(void)
{
	return is_part(send(with_timeout(open_tcp(), SO_SNDTIMEO), bytes, sizeof(bytes), 0));
}

static long send_part_of_file(void)
{
	int file = memfd_create("", 0);

	CHECK(ftruncate(file, sizeof(bytes)) == 0);
	return is_part(sendfile(with_timeout(open_tcp(), SO_SNDTIMEO), file, NULL, sizeof(bytes)));
}

static long splice_from_tcp(void)
{
	int ends[2];

	CHECK(pipe(ends) == 0);
	return splice(with_timeout(open_tcp(), SO_RCVTIMEO), NULL, ends[1], NULL, 1, 0);
}

static long sendfile_from_tcp(void)
{
	int ends[2];

	CHECK(pipe(ends) == 0);
	return sendfile(ends[1], with_timeout(open_tcp(), SO_RCVTIMEO), NULL, 1);
}

static long accept_unix(void)
{
	return accept(with_timeout(open_listener(AF_UNIX), SO_RCVTIMEO), NULL, NULL);
}

static long accept_tcp(void)
{
	return accept4(with_timeout(open_listener(AF_INET), SO_RCVTIMEO), NULL, NULL, 0);
}

static long connect_to_full(int family)
{
	int listener = open_listener(family);

	CHECK(connect_to(listener, socket(family, SOCK_STREAM, 0)) == 0);
	CHECK(poll(&(struct pollfd){ listener, .events = POLLIN }, 1, -1) == 1);
	return connect_to(listener, with_timeout(socket(family, SOCK_STREAM, 0), SO_SNDTIMEO));
}

static long connect_unix(void)
{
	return connect_to_full(AF_UNIX);
}

static long connect_tcp(void)
{
	return connect_to_full(AF_INET);
}

static long read_terminal(void)
{
	return read(open_terminal(0, 1), bytes, 1);
}

static long read_terminal_after_byte(void)
{
	open_terminal(4, 1);
	send_text("a");
	return read(near_end, bytes, 8);
}

/* A pseudo-terminal never waits, but the call fails if a signal has come meanwhile. */
static long drain_terminal(void)
{
	open_terminal(1, 0);
	for (long began = now_ms(); now_ms() - began < TIMEOUT_MS;)
		CHECK(tcdrain(near_end) == 0);
	return 0;
}

static long get_events_by(long number)
{
	aio_context_t context = 0;
	struct io_event event;

	CHECK(syscall(SYS_io_setup, 1, &context) == 0);
	return syscall(number, context, 1L, 1L, &event, TIMESPEC, NULL);
}

static long get_events(void)
{
	return get_events_by(SYS_io_getevents);
}

static long get_events_with_mask(void)
{
	return get_events_by(SYS_io_pgetevents);
}

static long take_semaphore(void)
{
	int set = semget(IPC_PRIVATE, 1, 0600);
	long result = semtimedop(set, &(struct sembuf){ .sem_op = -1 }, 1, TIMESPEC);

	CHECK(semctl(set, 0, IPC_RMID) == 0);
	return result;
}

static long wait_in_epoll(void)
{
	return epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, TIMEOUT_MS);
}

static long select_by(long number, void *timeout)
{
	fd_set set;
	long result;

	FD_ZERO(&set);
	FD_SET(open_unix(SOCK_STREAM), &set);
	result = syscall(number, near_end + 1, &set, NULL, NULL, timeout, NULL);
	CHECK(result || !FD_ISSET(near_end, &set));
	return result;
}

static long wait_in_select(void)
{
	return select_by(SYS_select, TIMEVAL);
}

/* The kernel cannot restart these three, as it may not note what is left of the timeout. */
static long select_with_sticky_timeout(void)
{
	CHECK(personality(STICKY_TIMEOUTS) >= 0);
	return wait_in_select();
}

static const struct timespec constant = { .tv_nsec = TIMEOUT_MS * 1000000L };

static long pselect_with_constant(void)
{
	return select_by(SYS_pselect6, (void *)&constant);
}

static long ppoll_with_constant(void)
{
	return syscall(SYS_ppoll, NULL, 0, &constant, NULL, 0);
}

static void forbid_restart(void)
{
	struct sock_filter filter[] = { LOAD_NUMBER,
					ON_CALL(SYS_restart_syscall, SECCOMP_RET_KILL_PROCESS),
					OTHERWISE(SECCOMP_RET_ALLOW) };

	install_filter(filter, COUNT(filter));
}

static long sleep_under_filter(void)
{
	forbid_restart();
	return nanosleep(TIMESPEC, NULL);
}

static long sleep_in_place_under_filter(void)
{
	struct timespec left = constant;

	forbid_restart();
	return syscall(SYS_nanosleep, &left, &left);
}

static long poll_under_filter(void)
{
	forbid_restart();
	return poll(NULL, 0, TIMEOUT_MS);
}

static long futex_under_filter(void)
{
	forbid_restart();
	return syscall(SYS_futex, &(int){ 0 }, FUTEX_WAIT_PRIVATE, 0, TIMESPEC);
}

int main(void)
{
	static const struct wait waits[] = {
		WAIT(read_unix, -EAGAIN),
		WAIT(receive_tcp, -EAGAIN),
		WAIT(receive_part, 2),
		WAIT(write_full_unix, -EAGAIN),
		WAIT(send_part_unix, true),
		WAIT(send_part_tcp, true),
		WAIT(send_part_of_file, true),
		WAIT(splice_from_tcp, -EAGAIN),
		WAIT(sendfile_from_tcp, -EAGAIN),
		WAIT(accept_unix, -EAGAIN),
		WAIT(accept_tcp, -EAGAIN),
		WAIT(connect_unix, -EAGAIN),
		WAIT(connect_tcp, -EINPROGRESS),
		WAIT(read_terminal, 0),
		WAIT(read_terminal_after_byte, 1),
		WAIT(drain_terminal, 0),
		WAIT(get_events, 0),
		WAIT(get_events_with_mask, 0),
		WAIT(take_semaphore, -EAGAIN),
		WAIT(wait_in_epoll, 0),
		WAIT(wait_in_select, 0),
		WAIT(select_with_sticky_timeout, 0),
		WAIT(pselect_with_constant, 0),
		WAIT(ppoll_with_constant, 0),
		WAIT(sleep_under_filter, 0),
		WAIT(sleep_in_place_under_filter, 0),
		WAIT(poll_under_filter, 0),
		WAIT(futex_under_filter, -ETIMEDOUT),
	};

	return run_waits(waits, COUNT(waits));
}
