/* rdgsbase and wrgsbase reach gs with no system call that a tracer could see. */
#include <asm/hwcap2.h>
#include <sys/auxv.h>

#include "check.h"

static uint64_t area[512];

int main(void)
{
	uint64_t *base;

	if (!(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE))
		skip("wrgsbase is not enabled");
	__asm__ volatile("rdgsbase %0" : "=r"(base));
	CHECK(base == NULL);
	__asm__ volatile("wrgsbase %0" : : "r"(area));
	for (int i = 0; i < 100; i++) {
		work(100);
		getppid();
		__asm__ volatile("incq %%gs:8; rdgsbase %0" : "=r"(base) : : "memory");
		CHECK(base == area);
	}
	for (int i = 0; i < COUNT(area); i++)
		CHECK(area[i] == (i == 1 ? 100 : 0));
	return 0;
}
