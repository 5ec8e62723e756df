/* In new namespaces and a root with no /proc, a static program starts threads, a child and itself.
 */
#include <libgen.h>
#include <sched.h>

#include "activities.h"

int main(int argc, char **argv)
{
	if (argc > 1) {
		run_threads_and_child();
		CHECK(dup(STDOUT_FILENO) == 3);
		return 0;
	}
	if (unshare(CLONE_NEWUSER | CLONE_NEWIPC) != 0 || chroot(dirname(argv[0])) != 0)
		skip("user namespaces are not allowed");
	run_threads_and_child();
	run_generated_code();
	run_again("/empty_root");
}
