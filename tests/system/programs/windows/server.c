/*
 * A busy server and its clients, in one process, over socket pairs. No call is retried, and every
 * answer is checked. Beside them, threads come and go, a signal keeps arriving, and one thread
 * writes a megabyte at a time to a slow pipe.
 *
 * With a number, each client makes that many requests. Without, it prints a line once it is busy,
 * and serves until its standard input ends.
 */
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "check.h"
#include "confine.h"

#define CLIENTS 3
#define SIZES	8

static atomic_bool is_over;
static atomic_int nr_serving;
static long requests = -1;
static uint64_t answers[SIZES];
static char message[1 << 20];
static int slow[2];

static int rounds_of(uint64_t size)
{
	return 4000 + 2000 * (int)size;
}

static void *serve(void *argument)
{
	int socket = (int)(intptr_t)argument, poller = epoll_create1(0);
	struct epoll_event event = { .events = EPOLLIN };
	uint64_t value;

	CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, socket, &event) == 0);
	nr_serving++;
	for (;;) {
		CHECK(epoll_wait(poller, &event, 1, 60000) == 1);
		if (recv(socket, &value, sizeof(value), 0) == 0)
			return NULL;
		value = work(rounds_of(value));
		CHECK(send(socket, &value, sizeof(value), 0) == sizeof(value));
	}
}

static void *ask(void *unused)
{
	const struct timeval patience = { .tv_sec = 60 }; /* makes a stop fail the call */
	pthread_t server;
	int ends[2];

	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) == 0);
	server = start_thread(serve, (void *)(intptr_t)ends[1]);
	for (long i = 0; i != requests && !is_over; i++) {
		uint64_t value = i % SIZES;

		CHECK(send(ends[0], &value, sizeof(value), 0) == sizeof(value));
		CHECK(recv(ends[0], &value, sizeof(value), 0) == sizeof(value));
		CHECK(value == answers[i % SIZES]);
	}
	close(ends[0]);
	join_thread(server);
	return unused;
}

static void *write_much(void *unused)
{
	while (!is_over)
		CHECK(write(slow[1], message, sizeof(message)) == sizeof(message));
	close(slow[1]);
	return unused;
}

static void *read_slowly(void *unused)
{
	static char received[1 << 16];

	for (ssize_t size; (size = read(slow[0], received, sizeof(received))); usleep(1000))
		CHECK(size > 0);
	return unused;
}

static void note_signal(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info, (void)context;
	CHECK(work(rounds_of(0)) == answers[0]);
}

static void *live_briefly(void *unused)
{
	CHECK(work(rounds_of(1)) == answers[1]);
	CHECK(raise(SIGUSR1) == 0);
	return unused;
}

static void *churn(void *unused)
{
	for (; !is_over; usleep(2000))
		join_thread(start_thread(live_briefly, NULL));
	return unused;
}

int main(int argc, char **argv)
{
	void *(*const chores[])(void *) = { write_much, read_slowly, churn };
	pthread_t clients[CLIENTS], others[COUNT(chores)];
	char byte;

	requests = argc > 1 ? strtol(argv[1], NULL, 10) : -1;
	for (int size = 0; size < SIZES; size++)
		answers[size] = work(rounds_of(size));
	handle(SIGUSR1, note_signal, 0);
	CHECK(pipe(slow) == 0);
	for (int i = 0; i < COUNT(chores); i++)
		others[i] = start_thread(chores[i], NULL);
	for (int i = 0; i < CLIENTS; i++)
		clients[i] = start_thread(ask, NULL);
	if (requests < 0) {
		while (nr_serving < CLIENTS)
			sched_yield();
		confine();
		CHECK(write(STDOUT_FILENO, "busy\n", 5) == 5);
		CHECK(read(STDIN_FILENO, &byte, 1) == 0);
		is_over = true;
	}
	for (int i = 0; i < CLIENTS; i++)
		join_thread(clients[i]);
	is_over = true;
	for (int i = 0; i < COUNT(chores); i++)
		join_thread(others[i]);
	return 0;
}
