/* Code that ends with its mapping. A decoder that reads 15 bytes ahead would run off the end. */
#include "check.h"

int main(void)
{
	char *edge = map_edge();

	CHECK(munmap(edge, PAGE) == 0);
	emit_function(edge - 6, 42);
	CHECK(mprotect(edge - PAGE, PAGE, PROT_READ | PROT_EXEC) == 0);
	CHECK(call_function(edge - 6) == 42);
	return 0;
}
