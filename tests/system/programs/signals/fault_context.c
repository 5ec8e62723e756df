/*
 * Faults in the instructions that a translator rewrites: a rip-relative store, and branches that
 * fail to load their target or to use the stack. The handler must see nothing half done. It then
 * edits the context to carry on elsewhere, as a JVM does for a null check.
 */
#include "check.h"

extern char at_store[], at_call[], at_jump[], at_push[], at_return[], recover[];
static const long read_only __attribute__((used)) = 1;
static char *expected_pc, *edge;
static const void *expected_address;
static greg_t expected_stack;

/* Jumps to @code with 0x1234 in the scratch registers and rsp at @stack. */
long attempt(char *code, char *stack);
__asm__(".text\n"
	"attempt: push %rbx; mov %rsp, %rbx; mov %rsi, %rsp\n"
	"	.irp r, rax, rcx, rdx, rsi, r8, r9, r10, r11; mov $0x1234, %\\r; .endr\n"
	"	stc; jmp *%rdi\n"
	"at_store: adc %rax, read_only(%rip)\n"
	"at_call: call *(%rax)\n"
	"at_jump: jmp *8(%rcx)\n"
	"at_push: call attempt\n"
	"at_return: ret\n"
	"recover: mov %rbx, %rsp; pop %rbx; ret\n");

static void inspect(int number, siginfo_t *info, void *context)
{
	const int scratch[] = {
		REG_RAX, REG_RCX, REG_RDX, REG_RSI, REG_R8, REG_R9, REG_R10, REG_R11
	};

	CHECK(number == SIGSEGV && info->si_addr == expected_address);
	CHECK(SAVED(context, RIP) == (greg_t)expected_pc &&
	      SAVED(context, RDI) == (greg_t)expected_pc);
	CHECK(SAVED(context, RSP) == expected_stack && SAVED(context, EFL) & 1);
	for (int i = 0; i < COUNT(scratch); i++)
		CHECK(((ucontext_t *)context)->uc_mcontext.gregs[scratch[i]] == 0x1234);
	SAVED(context, RIP) = (greg_t)recover;
	SAVED(context, RAX) = 99;
}

static void expect_fault(char *code, char *stack, const void *address)
{
	expected_pc = code;
	expected_stack = (greg_t)stack;
	expected_address = address;
	CHECK(attempt(code, stack) == 99);
}

int main(void)
{
	stack_t other = { .ss_sp = map_pages(16, PROT_READ | PROT_WRITE), .ss_size = 16 * PAGE };

	edge = map_edge();
	CHECK(sigaltstack(&other, NULL) == 0);
	handle(SIGSEGV, inspect, SA_ONSTACK);
	for (int i = 0; i < 5; i++) {
		expect_fault(at_store, edge, &read_only);
		expect_fault(at_call, edge, (void *)0x1234);
		expect_fault(at_jump, edge, (void *)0x123c);
		expect_fault(at_push, edge + 16, edge + 8);
		expect_fault(at_return, edge, edge);
	}
	return 0;
}
