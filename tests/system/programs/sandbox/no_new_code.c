/* With PR_SET_MDWE, memory can never become executable, here or after an exec. */
#include <sys/prctl.h>

#include "activities.h"

#define SET_MDWE	 65 /* since Linux 6.3 */
#define REFUSE_EXEC_GAIN 1L

int main(int argc, char **argv)
{
	if (argc == 1 && prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0L, 0L, 0L) != 0)
		skip("the kernel has no PR_SET_MDWE");
	CHECK(mprotect(map_pages(1, PROT_READ), PAGE, PROT_EXEC) == -1 && errno == EACCES);
	run_threads_and_child();
	run_library();
	if (argc == 1)
		run_again(argv[0]);
	return 0;
}
