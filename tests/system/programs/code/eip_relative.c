/* An address relative to eip is cut to 32 bits, which no borrowed register would do. */
#include "check.h"

static char cell __attribute__((used));

int main(void)
{
	uint64_t address;

	__asm__ volatile("lea cell(%%eip), %0" : "=r"(address));
	CHECK(address == (uint32_t)(uintptr_t)&cell);
	return 0;
}
