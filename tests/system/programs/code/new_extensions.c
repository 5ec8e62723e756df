/*
 * Instructions that are newer than the decoder. Each runs if the CPU has it, and else faults at its
 * own address with all registers intact, although some are not copied as they are.
 */
#include "check.h"

/* rdi points at memory, and rsi at the end of the instruction. None that runs changes r11 or rcx.
 */
#define SAMPLE(bytes) \
	".pushsection .data.samples, \"aw\"; .quad 1f, 2f; .popsection; 1: .byte " bytes "; 2: ret;"

struct sample {
	char *start, *end;
};

extern const struct sample samples[], samples_end[];

/* clang-format off */
__asm__(".pushsection .data.samples, \"aw\"; samples: .popsection; .text;"
	SAMPLE("0xc4, 0xe2, 0xed, 0xb4, 0x0f")			/* vpmadd52luq ymm1, ymm2, [rdi] */
	SAMPLE("0xc4, 0xe2, 0x6f, 0x50, 0x0d, 0, 0, 0, 0")	/* vpdpbssd ymm1, ymm2, [rip] */
	SAMPLE("0xc4, 0xe2, 0x7d, 0xb1, 0x0f")			/* vbcstnesh2ps ymm1, [rdi] */
	SAMPLE("0xc4, 0xe2, 0x7f, 0xcc, 0xcb")			/* vsha512msg1 ymm1, xmm3 */
	SAMPLE("0xc4, 0xe2, 0x6a, 0xda, 0x0f")			/* vsm4key4 xmm1, xmm2, [rdi] */
	SAMPLE("0xc4, 0xe2, 0x79, 0xe6, 0x17")			/* cmpbexadd [rdi], edx, eax */
	SAMPLE("0x0f, 0x38, 0xfc, 0x07")			/* aadd [rdi], eax */
	SAMPLE("0x0f, 0x38, 0x8b, 0x07")			/* movrs eax, [rdi] */
	SAMPLE("0x0f, 0x18, 0x3d, 0, 0, 0, 0")			/* prefetchit0 [rip] */
	SAMPLE("0x0f, 0x18, 0x27")				/* prefetchrst2 [rdi] */
	SAMPLE("0x62, 0xf5, 0x6d, 0x48, 0x58, 0x0f")		/* vaddbf16 zmm1, zmm2, [rdi] */
	SAMPLE("0xd5, 0x18, 0x89, 0xf8, 0xd5, 0x18, 0x8b, 0")	/* mov r16, rdi; mov rax, [r16] */
	SAMPLE("0xd5, 0x48, 0x8d, 0x0d, 0, 0, 0, 0")		/* lea r17, [rip] */
	SAMPLE("0xd5, 0x08, 0x8d, 0x05, 0, 0, 0, 0")		/* lea rax, [rip], with REX2 */
	SAMPLE("0x62, 0xf4, 0xfc, 0x1c, 0x03, 0x17")		/* {nf} add rax, rdx, [rdi] */
	SAMPLE("0x62, 0xf4, 0x04, 0x04, 0x39, 0x07")		/* ccmpe [rdi], eax */
	SAMPLE("0x62, 0xf4, 0x7c, 0x0c, 0x44, 0x07")		/* cfcmove [rdi], eax */
	SAMPLE("0xd5, 0x00, 0xff, 0xe6")			/* jmp rsi, with REX2 */
	SAMPLE("0xd5, 0x00, 0xff, 0xd6")			/* call rsi, with REX2 */
	SAMPLE("0xd5, 0x00, 0xc3")				/* ret, with REX2 */
	".pushsection .data.samples, \"aw\"; samples_end: .popsection");
/* clang-format on */

#define WITNESS 0x1122334455667788

static struct sample running;
static volatile int faults;

static void step_over(int number, siginfo_t *info, void *context)
{
	CHECK(number == SIGILL && info->si_addr == running.start);
	CHECK(SAVED(context, RIP) == (greg_t)running.start);
	CHECK(SAVED(context, R11) == WITNESS && SAVED(context, RCX) == WITNESS);
	SAVED(context, RIP) = (greg_t)running.end;
	faults++;
}

/* Prints whether it ran, which must be as in a native run. */
static void run(struct sample sample)
{
	static char memory[64] __attribute__((aligned(64)));

	running = sample;
	faults = 0;
	__asm__ volatile("sub $128, %%rsp; mov %%rcx, %%r11; call *%%rax; add $128, %%rsp"
			 : "+a"(sample.start)
			 : "D"(memory), "S"(sample.end), "c"(WITNESS)
			 : "rdx", "r11", "xmm1", "memory");
	printf("%d", faults);
}

int main(void)
{
	char *code = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC);
	char *end = code + 11;

	handle(SIGILL, step_over, 0);
	for (const struct sample *sample = samples; sample < samples_end; sample++)
		run(*sample);

	memcpy(mempcpy(code, (uint8_t[]){ 0xd5, 0x00, 0xa1 }, 3), &end, sizeof(end)); /* jmpabs */
	emit_function(end, 0);
	run((struct sample){ code, end });

	/* Anonymous memory is out of reach of the cache, so rip-relative operands are rewritten. */
	for (const struct sample *sample = samples; sample < samples_end; sample++) {
		code += 32;
		memcpy(code, sample->start, sample->end - sample->start + 1);
		run((struct sample){ code, code + (sample->end - sample->start) });
	}
	return 0;
}
