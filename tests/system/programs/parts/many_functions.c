/* Calls as many functions as its argument says, each of which is one byte of anonymous memory. */
#include "check.h"

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	char *code = map_pages((int)(count / PAGE + 1), PROT_READ | PROT_WRITE);

	memset(code, 0xc3, count); /* ret */
	CHECK(mprotect(code, count, PROT_READ | PROT_EXEC) == 0);
	for (long i = 0; i < count; i++)
		call_function(code + i);
	return 0;
}
