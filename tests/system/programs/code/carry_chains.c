/*
 * Long additions keep CF, and with ADX also OF, live across blocks, calls and returns, for long
 * enough that trace buffers fill in the middle of a chain.
 */
#include <cpuid.h>

#include "check.h"

#define LIMBS 50000

/* Each adds the @count limbs at @from to those at @to; the second does it twice. */
void add_once(uint64_t *to, const uint64_t *from, long unused, long count);
void add_twice(uint64_t *to, const uint64_t *from, long unused, long count);
__asm__(".text\n"
	"add_once: xor %eax, %eax\n"
	"1:	call 2f\n"
	"	dec %rcx\n" /* writes every flag but CF */
	"	jnz 1b\n"
	"	ret\n"
	"2:	lodsq\n"
	"	adc (%rdi), %rax\n"
	"	stosq\n"
	"	ret\n"
	"add_twice: xor %eax, %eax\n"
	"	lea 2f(%rip), %r8\n"
	"1:	call *%r8\n"
	"	loop 1b\n"
	"	ret\n"
	"2:	lodsq\n"
	"	mov %rax, %rdx\n"
	"	adcx (%rdi), %rax\n"
	"	jmp 3f\n"
	"3:	adox %rdx, %rax\n"
	"	stosq\n"
	"	ret\n");

static uint64_t addend[LIMBS], once[LIMBS], twice[LIMBS];

int main(void)
{
	unsigned __int128 carry = 0;
	unsigned eax, ebx, ecx, edx;

	if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || !(ebx & bit_ADX))
		skip("the CPU has no ADX");
	for (uint64_t i = 0; i < LIMBS; i++)
		addend[i] = once[i] = twice[i] = i * i * 0x9e3779b97f4a7c15;
	add_once(once, addend, 0, LIMBS);
	add_once(once, addend, 0, LIMBS);
	add_twice(twice, addend, 0, LIMBS);
	for (int i = 0; i < LIMBS; i++) {
		carry = (carry >> 64) + (unsigned __int128)addend[i] * 3;
		CHECK(once[i] == (uint64_t)carry && twice[i] == (uint64_t)carry);
	}
	return 0;
}
