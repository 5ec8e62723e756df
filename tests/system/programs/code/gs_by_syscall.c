/* The program sets gs with arch_prctl and its threads inherit it. The engine wants gs too. */
#include <asm/prctl.h>

#include "check.h"

static uint64_t area[512] = { [1] = 42 };

static void *use_gs(void *unused)
{
	uint64_t value, *base;

	for (int i = 0; i < 100; i++) {
		work(100);
		__asm__ volatile("mov %%gs:8, %0" : "=r"(value));
		CHECK(value == 42);
	}
	CHECK(syscall(SYS_arch_prctl, ARCH_GET_GS, &base) == 0 && base == area);
	return unused;
}

int main(void)
{
	uint64_t base = 1;

	CHECK(syscall(SYS_arch_prctl, ARCH_GET_GS, &base) == 0 && base == 0);
	CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, area) == 0);
	use_gs(NULL);
	join_thread(start_thread(use_gs, NULL));
	for (int i = 0; i < COUNT(area); i++)
		CHECK(area[i] == (i == 1 ? 42 : 0));
	return 0;
}
