/* An unhandled fault in translated code kills the program with SIGSEGV, after its output. */
#include "check.h"

int main(void)
{
	dprintf(STDOUT_FILENO, "%lx\n", work(10000));
	return *(volatile char *)map_edge();
}
