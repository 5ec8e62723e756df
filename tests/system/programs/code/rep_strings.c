/*
 * A repeated string instruction runs no times, backwards, ends early, or faults halfway. Then the
 * handler must see the progress in the registers, and the instruction must carry on from there.
 */
#include "check.h"

extern const char copy_instruction[];
static char source[200], *edge;
static volatile int faults;

static void open_page(int number, siginfo_t *info, void *context)
{
	CHECK(number == SIGSEGV && info->si_addr == edge);
	CHECK(SAVED(context, RIP) == (greg_t)copy_instruction);
	CHECK(SAVED(context, RDI) + SAVED(context, RCX) == (greg_t)edge + 100);
	CHECK(SAVED(context, RSI) + SAVED(context, RCX) == (greg_t)source + 200);
	CHECK(mprotect(edge, PAGE, PROT_READ | PROT_WRITE) == 0);
	faults++;
}

int main(void)
{
	char *to = NULL, *from = NULL;
	long count = 0;

	for (int i = 0; i < COUNT(source); i++)
		source[i] = (char)i;
	edge = map_edge();
	handle(SIGSEGV, open_page, 0);

	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count));
	CHECK(!to && !from);

	to = edge - 100, from = source, count = 200;
	__asm__ volatile("copy_instruction: rep movsb"
			 : "+D"(to), "+S"(from), "+c"(count)::"memory");
	CHECK(faults == 1 && count == 0 && memcmp(edge - 100, source, 200) == 0);

	to = source, count = 200;
	__asm__ volatile("repne scasb" : "+D"(to), "+c"(count) : "a"(50) : "memory");
	CHECK(to == source + 51 && count == 149);

	to = source + 100, from = source + 99, count = 100;
	__asm__ volatile("std; jmp 1f; 1: rep movsb; cld"
			 : "+D"(to), "+S"(from), "+c"(count)::"memory");
	CHECK(to == source && source[100] == 99 && source[1] == 0);
	return 0;
}
