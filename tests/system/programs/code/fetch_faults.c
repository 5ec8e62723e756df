/*
 * Jumps to memory that cannot be run, and an instruction cut short by the end of its mapping. Each
 * must fault as it does natively, although the tracer itself can read the bytes.
 */
#include <setjmp.h>

#include "check.h"

static sigjmp_buf escape;
static char *volatile pc, *volatile address;

static void note(int number, siginfo_t *info, void *context)
{
	pc = (char *)SAVED(context, RIP);
	address = info->si_addr;
	siglongjmp(escape, number);
}

static void expect_fault(char *start, const char *at, const char *touching)
{
	if (!sigsetjmp(escape, 1)) {
		call_function(start);
		CHECK(!"the call faults");
	}
	CHECK(pc == at && address == touching);
}

int main(void)
{
	char *code = map_pages(2, PROT_READ | PROT_WRITE), *edge = code + PAGE;

	memset(code, 0x90, PAGE);
	emit_function(edge - 3, 1);
	emit_function(edge + 16, 2);
	CHECK(mprotect(code, PAGE, PROT_READ | PROT_EXEC) == 0);
	handle(SIGSEGV, note, 0);

	expect_fault(NULL, NULL, NULL);
	expect_fault(edge + 16, edge + 16, edge + 16);
	expect_fault(edge - 10, edge - 3, edge);

	CHECK(mprotect(edge, PAGE, PROT_READ | PROT_EXEC) == 0);
	CHECK(call_function(edge - 10) == 1 && call_function(edge + 16) == 2);
	return 0;
}
