/* A thread answers another's calls, and must hear of none that the program has not made. */
#include <sys/ioctl.h>

#include "activities.h"
#include "filter.h"

static volatile int listener;

static void *answer(void *unused)
{
	struct seccomp_notif request = { 0 };
	struct seccomp_notif_resp response = { .val = 42 };

	while (!listener)
		usleep(1000);
	CHECK(ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) == 0);
	CHECK(request.data.nr == SYS_getppid);
	response.id = request.id;
	CHECK(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response) == 0);
	return unused;
}

int main(void)
{
	struct sock_filter filter[] = { LOAD_NUMBER, ALLOW_LOADER, ALLOW_CHILDREN, ALLOW_THREADS,
					OTHERWISE(SECCOMP_RET_USER_NOTIF) };
	pthread_t answerer = start_thread(answer, NULL);

	listener = (int)try_filter(filter, COUNT(filter), SECCOMP_FILTER_FLAG_NEW_LISTENER);
	if (listener < 0)
		skip("the kernel has no user notification");
	run_threads_and_child();
	CHECK(syscall(SYS_getppid) == 42);
	join_thread(answerer);
	return 0;
}
