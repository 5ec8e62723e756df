/* Runs a thread for each argument, under that name. The nth turns a loop n million times. */
#include <pthread.h>
#include <sys/prctl.h>

static long turns;

static void *work(void *name)
{
	prctl(PR_SET_NAME, name);
	for (volatile long i = 0; i < turns; i++)
		continue;
	return NULL;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		pthread_t thread;

		turns = i * 1000000L;
		if (pthread_create(&thread, NULL, work, argv[i]) || pthread_join(thread, NULL))
			return 1;
	}
	return 0;
}
