/* A call that an ignored signal wakes half done must go on as far as it does natively. */
#include <linux/aio_abi.h>
#include <poll.h>
#include <sys/uio.h>

#include "waits.h"

#define PARTS 3

static char bytes[PARTS << 16];
static struct iovec parts[PARTS];
static struct mmsghdr messages[PARTS];

static void divide(size_t size)
{
	for (int i = 0; i < PARTS; i++) {
		parts[i] = (struct iovec){ bytes + i * size, size };
		messages[i].msg_hdr = (struct msghdr){ .msg_iov = &parts[i], .msg_iovlen = 1 };
	}
}

static void send_rest(void)
{
	usleep(TIMEOUT_MS * 1000);
	send_text("cd");
	send_text("ef");
}

static void send_in_parts(void)
{
	send_text("ab");
	start_child(send_rest);
}

static long if_whole(long result)
{
	CHECK(result < 0 || !memcmp(bytes, "abcdef", result));
	return result;
}

static long receive_all(void)
{
	open_tcp();
	divide(2);
	send_in_parts();
	return if_whole(recvmsg(near_end, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = PARTS },
				MSG_WAITALL));
}

static long read_to_low_water_mark(void)
{
	set_option(open_unix(SOCK_STREAM), SO_RCVLOWAT, 6);
	send_in_parts();
	return if_whole(read(near_end, bytes, 100));
}

/* The rest is less than the mark, so it does not wake a reader that has taken the first part. */
static long receive_tcp_to_low_water_mark(void)
{
	set_option(open_tcp(), SO_RCVLOWAT, 6);
	if (!fork()) {
		usleep(TIMEOUT_MS * 1000 / 2);
		send_text("ab");
		send_rest();
		_exit(0);
	}
	return if_whole(recv(near_end, bytes, 100, 0));
}

static long read_parts_to_low_water_mark(void)
{
	set_option(open_unix(SOCK_STREAM), SO_RCVLOWAT, 6);
	divide(4);
	send_in_parts();
	return if_whole(readv(near_end, parts, PARTS));
}

static long read_terminal_to_minimum(void)
{
	open_terminal(6, 0);
	send_in_parts();
	return if_whole(read(near_end, bytes, 100));
}

static long receive_messages(void)
{
	long result;

	open_unix(SOCK_DGRAM);
	divide(2);
	send_in_parts();
	result = recvmmsg(near_end, messages, PARTS, 0, NULL);
	CHECK(!memcmp(bytes, "abcdef", 6));
	/* The kernel keeps the cause of a short count for the next call. */
	CHECK(recv(near_end, bytes, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN);
	return result;
}

/* The signal is pending as the call returns, so the thread stops just as if it had been woken. */
static void signal_on_arrival(void)
{
	CHECK(fcntl(near_end, F_SETOWN, getpid()) == 0 && fcntl(near_end, F_SETSIG, SIGWINCH) == 0);
	CHECK(fcntl(near_end, F_SETFL, O_ASYNC) == 0);
	start_child(send_rest);
}

static long receive_one_datagram(void)
{
	open_unix(SOCK_DGRAM);
	signal_on_arrival();
	return recv(near_end, bytes, 4, MSG_WAITALL);
}

/* It looks at its timeout only after each message. */
static long receive_messages_too_late(void)
{
	open_unix(SOCK_DGRAM);
	divide(2);
	signal_on_arrival();
	return recvmmsg(near_end, messages, PARTS, 0, &(struct timespec){ .tv_nsec = 1 });
}

static void drain(void)
{
	close(near_end);
	usleep(TIMEOUT_MS * 1000);
	while (read(far_end, bytes, sizeof(bytes)) > 0)
		usleep(1000);
}

static void open_slow_reader(int type)
{
	set_option(open_unix(type), SO_SNDBUF, 8192);
	start_child(drain);
}

static long send_messages(void)
{
	open_slow_reader(SOCK_SEQPACKET);
	divide(10000);
	return sendmmsg(near_end, messages, PARTS, 0);
}

static long send_messages_on_stream(void)
{
	long result;

	open_slow_reader(SOCK_STREAM);
	divide(sizeof(bytes) / PARTS);
	result = sendmmsg(near_end, messages, PARTS, 0);
	for (int i = 0; i < result; i++)
		CHECK(messages[i].msg_len == parts[i].iov_len);
	return result;
}

static long splice_to_socket(void)
{
	int ends[2];

	open_slow_reader(SOCK_STREAM);
	CHECK(pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, sizeof(bytes)) > 0);
	CHECK(write(ends[1], bytes, sizeof(bytes)) == sizeof(bytes));
	return splice(ends[0], NULL, near_end, NULL, 2 * sizeof(bytes), 0);
}

static long get_two_events(void)
{
	struct iocb polls[] = { { .aio_lio_opcode = IOCB_CMD_POLL, .aio_buf = POLLOUT },
				{ .aio_lio_opcode = IOCB_CMD_POLL, .aio_buf = POLLIN } };
	struct io_event events[2] = { 0 };
	aio_context_t context = 0;
	long result;

	polls[0].aio_fildes = polls[1].aio_fildes = open_unix(SOCK_STREAM);
	start_child(send_rest);
	CHECK(syscall(SYS_io_setup, 2, &context) == 0);
	CHECK(syscall(SYS_io_submit, context, 2L, (struct iocb *[]){ polls, polls + 1 }) == 2);
	result = syscall(SYS_io_getevents, context, 2L, 2L, events, NULL);
	CHECK(events[0].obj == (uintptr_t)polls && events[1].obj == (uintptr_t)(polls + 1));
	return result;
}

/* These never sleep, but look for signals as they go. */
static long copy_in_bulk(void)
{
	static char zeros[2][2 << 20];
	const struct iovec halves[] = { { zeros[0], sizeof(*zeros) },
					{ zeros[1], sizeof(*zeros) } };
	int device = open("/dev/zero", O_RDONLY);
	int from = memfd_create("", 0), to = memfd_create("", 0);

	CHECK(ftruncate(from, sizeof(zeros)) == 0);
	for (long began = now_ms(); now_ms() - began < TIMEOUT_MS;) {
		CHECK(readv(device, halves, 2) == sizeof(zeros));
		CHECK(copy_file_range(from, &(off_t){ 0 }, to, &(off_t){ 0 }, sizeof(zeros), 0) ==
		      sizeof(zeros));
	}
	return 0;
}

int main(void)
{
	static const struct wait waits[] = {
		WAIT(receive_all, 6),
		WAIT(read_to_low_water_mark, 6),
		WAIT(receive_tcp_to_low_water_mark, 6),
		WAIT(read_parts_to_low_water_mark, 6),
		WAIT(read_terminal_to_minimum, 6),
		WAIT(receive_messages, PARTS),
		WAIT(receive_one_datagram, 2),
		WAIT(receive_messages_too_late, 1),
		WAIT(send_messages, PARTS),
		WAIT(send_messages_on_stream, PARTS),
		WAIT(splice_to_socket, sizeof(bytes)),
		WAIT(get_two_events, 2),
		WAIT(copy_in_bulk, 0),
	};

	return run_waits(waits, COUNT(waits));
}
