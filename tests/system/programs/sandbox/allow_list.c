/* Under a filter that kills by default: threads, children, a library, generated code and exec. */
#include "activities.h"
#include "filter.h"

int main(int argc, char **argv)
{
	struct sock_filter filter[] = { LOAD_NUMBER, ALLOW_LOADER, ALLOW_CHILDREN, ALLOW_THREADS,
					OTHERWISE(SECCOMP_RET_KILL_PROCESS) };

	if (argc == 1)
		install_filter(filter, COUNT(filter));
	run_threads_and_child();
	run_library();
	run_generated_code();
	if (argc == 1)
		run_again(argv[0]);
	return 0;
}
