/* The program single-steps itself. It must see one trap for each of its own instructions. */
#include "check.h"

extern char first_step[], second_step[], third_step[];
static char *volatile steps[16];
static volatile int nr_steps;

void stepped(void);
__asm__(".text\n"
	"stepped: pushf; orw $0x100, (%rsp); popf\n"
	"	nop\n"
	"first_step: call second_step\n"
	"third_step: pushf; andw $~0x100, (%rsp); popf\n"
	"	ret\n"
	"second_step: ret\n");

static void note(int number, siginfo_t *info, void *context)
{
	CHECK(number == SIGTRAP && nr_steps < COUNT(steps));
	CHECK(SAVED(context, RIP) == (greg_t)info->si_addr);
	steps[nr_steps++] = info->si_addr;
}

int main(void)
{
	handle(SIGTRAP, note, 0);
	for (int i = 0; i < 3; i++) {
		nr_steps = 0;
		stepped();
		CHECK(nr_steps == 6);
		CHECK(steps[0] == first_step && steps[1] == second_step && steps[2] == third_step);
	}
	return 0;
}
