/* A listener lets a call go ahead that installs a second filter, which allows next to nothing. */
#include <sys/ioctl.h>

#include "activities.h"
#include "filter.h"

static volatile int listener;

static void *consent(void *unused)
{
	struct seccomp_notif request = { 0 };
	struct seccomp_notif_resp response = { .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };

	while (!listener)
		usleep(1000);
	CHECK(ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) == 0);
	response.id = request.id;
	CHECK(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response) == 0);
	return unused;
}

int main(void)
{
	struct sock_filter first[] = { LOAD_NUMBER, ON_CALL(SYS_seccomp, SECCOMP_RET_USER_NOTIF),
				       OTHERWISE(SECCOMP_RET_ALLOW) };
	struct sock_filter second[] = { LOAD_NUMBER, ALLOW_LOADER,
					OTHERWISE(SECCOMP_RET_KILL_PROCESS) };

	start_thread(consent, NULL);
	listener = (int)try_filter(first, COUNT(first), SECCOMP_FILTER_FLAG_NEW_LISTENER);
	if (listener < 0)
		skip("the kernel has no user notification");
	CHECK(try_filter(second, COUNT(second), 0) == 0);
	print_work();
	return 0;
}
