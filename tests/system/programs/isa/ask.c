/* Prints what a program can learn of its CPU, after calls that lazy binding resolves. */
#include <cpuid.h>
#include <sys/auxv.h>

#include "check.h"

#define SHOW_SUPPORT(feature) printf("%s=%d\n", feature, !!__builtin_cpu_supports(feature))

static int widest_512(void)
{
	return 512;
}

static int widest_256(void)
{
	return 256;
}

static int widest_128(void)
{
	return 128;
}

__attribute__((used)) static int (*choose_widest(void))(void)
{
	__builtin_cpu_init();
	if (__builtin_cpu_supports("avx512f"))
		return widest_512;
	return __builtin_cpu_supports("avx2") ? widest_256 : widest_128;
}

int widest(void) __attribute__((ifunc("choose_widest")));

static void show_leaf(unsigned leaf, unsigned subleaf)
{
	unsigned a, b, c, d;

	__cpuid_count(leaf, subleaf, a, b, c, d);
	printf("%x.%x=%x %x %x %x\n", leaf, subleaf, a, b, c, d);
}

int main(void)
{
	unsigned low, high;

	SHOW_SUPPORT("sse4.2");
	SHOW_SUPPORT("avx2");
	SHOW_SUPPORT("avx512vl");
	SHOW_SUPPORT("aes");
	printf("intel=%d\nifunc=%d\n", !!__builtin_cpu_is("intel"), widest());
	printf("hwcap2=%lx\nl1=%ld\nl2=%ld\nl3=%ld\n", getauxval(AT_HWCAP2),
	       sysconf(_SC_LEVEL1_DCACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE),
	       sysconf(_SC_LEVEL3_CACHE_SIZE));
	if (__builtin_cpu_supports("avx")) {
		__asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
		printf("xcr0=%x %x\n", high, low);
	}
	show_leaf(1, 0);
	show_leaf(1, 5);
	show_leaf(7, 0);
	show_leaf(7, 1);
	show_leaf(0xd, 0);
	show_leaf(0x40000000, 0);
	return 0;
}
