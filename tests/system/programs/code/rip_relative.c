/*
 * Operands relative to rip, which no longer reach once the code is copied more than 2 GiB away.
 * The register borrowed in their place must be one that the instruction does not use, even
 * implicitly, and can encode. Also built at a low address and as a library.
 */
#include "check.h"

static volatile uint64_t cell[8] __attribute__((aligned(64), used));

static void trailing_immediates(void)
{
	uint64_t product;

	__asm__ volatile("movq $0x11223344, cell(%%rip); addw $0x101, cell(%%rip);"
			 "xorb $0xff, cell+3(%%rip); imul $1000, cell(%%rip), %0"
			 : "=r"(product));
	CHECK(cell[0] == 0xee223445 && product == 0xee223445 * 1000UL);
}

static void awkward_registers(void)
{
	uint64_t a = 0x1200, b = 0x3400, c = 4, d = 0, si = 5, di = 6;

	/* A REX prefix would turn ah into spl. */
	__asm__ volatile("mov %%ah, cell(%%rip); add cell(%%rip), %%bh" : "+a"(a), "+b"(b));
	CHECK(a == 0x1200 && b == 0x4600);

	cell[0] = 3;
	__asm__ volatile("shlq %%cl, cell(%%rip); mulq cell(%%rip);"
			 "add cell(%%rip), %%rsi; xchg cell(%%rip), %%rdi"
			 : "+a"(a), "+c"(c), "+d"(d), "+S"(si), "+D"(di));
	CHECK(a == 0x1200 * 48 && d == 0 && si == 53 && di == 48 && cell[0] == 6);

	cell[0] = a, cell[1] = d;
	__asm__ volatile("lock cmpxchg16b cell(%%rip)"
			 : "+a"(a), "+b"(b), "+c"(c), "+d"(d), "+S"(si), "+D"(di));
	CHECK(cell[0] == 0x4600 && cell[1] == 4 && si == 53 && di == 48);

	/* mov cell(%rip), %rax with REX.B set, which this form ignores and a base would not. */
	__asm__ volatile(".byte 0x49, 0x8b, 0x05; .long cell - . - 4" : "=a"(a));
	CHECK(a == 0x4600);

	__asm__ volatile("lea cell(%%rip), %%eax" : "=a"(a));
	CHECK(a == (uint32_t)(uintptr_t)cell);
}

static void stack_and_branches(void)
{
	uint64_t calls = 0;

	cell[0] = 77;
	__asm__ volatile("sub $128, %%rsp; push cell(%%rip); pop cell+8(%%rip);"
			 "mov %%rsp, cell+16(%%rip); xor %%esp, %%esp; mov cell+16(%%rip), %%rsp;"
			 "lea 1f(%%rip), %%rax; mov %%rax, cell+16(%%rip); call *cell+16(%%rip);"
			 "lea 2f(%%rip), %%rax; mov %%rax, cell+16(%%rip); jmp *cell+16(%%rip);"
			 "1: inc %0; ret; 2: add $128, %%rsp"
			 : "+r"(calls)
			 :
			 : "rax");
	CHECK(cell[1] == 77 && calls == 1);
}

/* VEX names a third register, and mulx reads rdx besides. */
static void vex(void)
{
	uint64_t low, high;

	cell[0] = 1UL << 63 | 1;
	__asm__ volatile("mulx cell(%%rip), %0, %1" : "=S"(low), "=D"(high) : "d"(6));
	CHECK(low == 6 && high == 3);
	__asm__ volatile("mulx cell(%%rip), %0, %1" : "=a"(low), "=c"(high) : "d"(6));
	CHECK(low == 6 && high == 3);
	__asm__ volatile("vpshufd $0x55, cell(%%rip), %%xmm9; vmovq %%xmm9, %0"
			 : "=r"(low)
			 :
			 : "xmm9");
	CHECK(low == 0x8000000080000000);
}

static void evex(void)
{
	cell[0] = 5;
	__asm__ volatile("vpbroadcastq cell(%rip), %zmm17;"
			 "vpaddq cell(%rip){1to8}, %zmm17, %zmm17;"
			 "vpternlogq $0xfc, cell(%rip), %zmm17, %zmm17;"
			 "vmovdqa64 %zmm17, cell(%rip)");
	CHECK(cell[0] == 10 && cell[7] == 10);
}

int main(void)
{
	if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
		skip("the CPU has no AVX2 or no BMI2");
	for (int i = 0; i < 1000; i++) {
		trailing_immediates();
		awkward_registers();
		stack_and_branches();
		vex();
		if (__builtin_cpu_supports("avx512f"))
			evex();
	}
	return 0;
}
