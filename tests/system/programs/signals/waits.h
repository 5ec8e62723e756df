/* For tables of blocking calls. Each runs in a process of its own, and all at the same time. */
#ifndef SKIDLESS_TESTS_WAITS_H
#define SKIDLESS_TESTS_WAITS_H

#include <fcntl.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <termios.h>
#include <time.h>

#include "check.h"

#define TIMEOUT_MS 100 /* the unit of a terminal's timer */
#define JIFFY_MS   10  /* by which a native timeout may be short */
#define PATIENCE_S 30  /* after which a call is taken to hang */
#define MAX_WAITS  64

#define TIMESPEC (&(struct timespec){ .tv_nsec = TIMEOUT_MS * 1000000L })
#define TIMEVAL	 (&(struct timeval){ .tv_usec = TIMEOUT_MS * 1000L })

struct wait {
	const char *name;
	long (*call)(void); /* takes at least TIMEOUT_MS */
	long result;	    /* or minus errno */
};

#define WAIT(call, result)          \
	{                           \
#call, call, result \
	}

/* The two ends of what the call waits on. */
static int near_end, far_end;

static inline long now_ms(void)
{
	struct timespec now;

	CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* They never end, so a timeout that starts afresh for each does not either. */
static inline void start_ignored_signals(void)
{
	const struct itimerval often = { { 0, 7000 }, { 0, 7000 } };

	CHECK(signal(SIGALRM, SIG_IGN) != SIG_ERR && setitimer(ITIMER_REAL, &often, NULL) == 0);
}

static inline void run_wait(const struct wait *wait)
{
	long began = now_ms(), result, taken;

	CHECK(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
	start_ignored_signals();
	result = wait->call();
	result = result < 0 ? -errno : result;
	taken = now_ms() - began;
	if (result == wait->result && taken >= TIMEOUT_MS - JIFFY_MS)
		_exit(0);
	dprintf(STDERR_FILENO, "%s: %ld after %ld ms, not %ld\n", wait->name, result, taken,
		wait->result);
	_exit(1);
}

static inline int run_waits(const struct wait *waits, int count)
{
	pid_t children[MAX_WAITS];
	int failures = 0;

	CHECK(count <= MAX_WAITS);
	for (int i = 0; i < count; i++) {
		CHECK((children[i] = fork()) >= 0);
		if (!children[i])
			run_wait(&waits[i]);
	}
	alarm(PATIENCE_S);
	for (int i = 0; i < count; i++)
		failures += join_child(children[i]) != 0;
	return failures;
}

static inline void set_option(int fd, int option, int value)
{
	CHECK(setsockopt(fd, SOL_SOCKET, option, &value, sizeof(value)) == 0);
}

static inline int with_timeout(int fd, int option)
{
	CHECK(setsockopt(fd, SOL_SOCKET, option, TIMEVAL, sizeof(*TIMEVAL)) == 0);
	return fd;
}

static inline int open_unix(int type)
{
	int ends[2];

	CHECK(socketpair(AF_UNIX, type, 0, ends) == 0);
	far_end = ends[1];
	return near_end = ends[0];
}

/* On loopback, or under a name that the kernel chooses. It has room for one connection. */
static inline int open_listener(int family)
{
	struct sockaddr_in address = { family, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int fd = socket(family, SOCK_STREAM, 0);

	set_option(fd, SO_RCVBUF, 4096);
	CHECK(bind(fd, (struct sockaddr *)&address,
		   family == AF_UNIX ? sizeof(sa_family_t) : sizeof(address)) == 0);
	CHECK(listen(fd, 0) == 0);
	return fd;
}

static inline int connect_to(int listener, int fd)
{
	struct sockaddr_storage address;
	socklen_t size = sizeof(address);

	CHECK(getsockname(listener, (struct sockaddr *)&address, &size) == 0);
	return connect(fd, (struct sockaddr *)&address, size);
}

static inline int open_tcp(void)
{
	int listener = open_listener(AF_INET);

	near_end = socket(AF_INET, SOCK_STREAM, 0);
	set_option(near_end, SO_SNDBUF, 4096);
	CHECK(connect_to(listener, near_end) == 0 && (far_end = accept(listener, NULL, NULL)) >= 0);
	return near_end;
}

static inline int open_terminal(int minimum, int deciseconds)
{
	struct termios modes;

	far_end = posix_openpt(O_RDWR | O_NOCTTY);
	CHECK(far_end >= 0 && unlockpt(far_end) == 0);
	near_end = open(ptsname(far_end), O_RDWR | O_NOCTTY);
	CHECK(tcgetattr(near_end, &modes) == 0);
	cfmakeraw(&modes);
	modes.c_cc[VMIN] = minimum;
	modes.c_cc[VTIME] = deciseconds;
	CHECK(tcsetattr(near_end, TCSANOW, &modes) == 0);
	return near_end;
}

static inline void send_text(const char *text)
{
	CHECK(write(far_end, text, strlen(text)) == (long)strlen(text));
}

#endif
