/* exit_group kills threads that compute, sleep or are being born, in the middle of any request. */
#include "check.h"

static void *compute(void *unused)
{
	while (work(1000))
		;
	return unused;
}

static void *nothing(void *unused)
{
	return unused;
}

static void *breed(void *unused)
{
	while (!join_thread(start_thread(nothing, NULL)))
		;
	return unused;
}

static void leave_abruptly(void)
{
	start_thread(compute, NULL);
	start_thread(breed, NULL);
	usleep(2000);
	_exit(7);
}

int main(void)
{
	for (int i = 0; i < 8; i++)
		CHECK(join_child(start_child(leave_abruptly)) == 7);
	leave_abruptly();
}
