/* With PR_SET_MDWE, memory can never become executable, here or after an exec with no shmat. */
#include "activities.h"
#include "filter.h"

#define SET_MDWE	 65 /* since Linux 6.3 */
#define REFUSE_EXEC_GAIN 1L

int main(int argc, char **argv)
{
	struct sock_filter filter[] = { LOAD_NUMBER, ON_CALL(SYS_shmat, SECCOMP_RET_KILL_PROCESS),
					OTHERWISE(SECCOMP_RET_ALLOW) };

	if (argc == 1 && prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0L, 0L, 0L) != 0)
		skip("the kernel has no PR_SET_MDWE");
	CHECK(mprotect(map_pages(1, PROT_READ), PAGE, PROT_EXEC) == -1 && errno == EACCES);
	run_threads_and_child();
	run_library();
	if (argc > 1)
		return 0;
	install_filter(filter, COUNT(filter));
	run_again(argv[0]);
}
