/*
 * The reference for what a program does: stepper LOG PROGRAM [ARGUMENT...] single-steps it and its
 * descendants natively, and writes a line for each retired instruction:
 *
 *	TID ADDRESS NEXT-ADDRESS KINDS
 *
 * KINDS is i, then r if it reads memory, w if it writes memory, and for a branch one of n (untaken
 * conditional), t (taken conditional), j (jump), c (call), x (return), J or C (indirect). A
 * conditional branch to the very next instruction looks untaken, and a program's own SIGTRAP is
 * lost. It shares no code with the product.
 *
 * With --registers before LOG, a line goes on with what the instruction left in ax, bx, cx, dx, si,
 * di, bp, sp, r8 to r15, the flags and xmm0 to xmm15, unless it was the thread's last.
 */
#include <Zydis/Zydis.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "check.h"

/* A thread, and the instruction that it is about to run. */
struct task {
	pid_t tid;
	uint64_t address;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static struct task tasks[64];
static ZydisDecoder decoder;
static FILE *output;
static bool logs_registers;

static struct task *find_task(pid_t tid)
{
	int i = 0;

	while (tasks[i].tid && tasks[i].tid != tid)
		CHECK(++i < COUNT(tasks));
	tasks[i].tid = tid;
	return &tasks[i];
}

static uint64_t read_pc(const struct task *task)
{
	return ptrace(PTRACE_PEEKUSER, task->tid, offsetof(struct user, regs.rip), NULL);
}

static void fetch(struct task *task, uint64_t address)
{
	long bytes[2];

	task->address = address;
	for (int i = 0; i < COUNT(bytes); i++)
		bytes[i] = ptrace(PTRACE_PEEKTEXT, task->tid, address + i * sizeof(long), NULL);
	CHECK(ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, sizeof(bytes),
						  &task->instruction, task->operands)));
}

static bool accesses(const struct task *task, ZydisOperandActions actions)
{
	if (task->instruction.mnemonic == ZYDIS_MNEMONIC_NOP)
		return false;
	for (int i = 0; i < task->instruction.operand_count; i++)
		if (task->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    task->operands[i].actions & actions)
			return true;
	return false;
}

static const char *branch_kind(const struct task *task, uint64_t next)
{
	bool direct = task->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

	switch (task->instruction.meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return next == task->address + task->instruction.length ? "n" : "t";
	case ZYDIS_CATEGORY_UNCOND_BR:
		return direct ? "j" : "J";
	case ZYDIS_CATEGORY_CALL:
		return direct ? "c" : "C";
	case ZYDIS_CATEGORY_RET:
		return "x";
	default:
		return "";
	}
}

static void log_registers(const struct task *task)
{
	struct user_fpregs_struct vectors;
	struct user_regs_struct r;

	CHECK(ptrace(PTRACE_GETREGS, task->tid, NULL, &r) == 0);
	CHECK(ptrace(PTRACE_GETFPREGS, task->tid, NULL, &vectors) == 0);
	fprintf(output, " %llx %llx %llx %llx %llx %llx %llx %llx", r.rax, r.rbx, r.rcx, r.rdx,
		r.rsi, r.rdi, r.rbp, r.rsp);
	fprintf(output, " %llx %llx %llx %llx %llx %llx %llx %llx %llx", r.r8, r.r9, r.r10, r.r11,
		r.r12, r.r13, r.r14, r.r15, r.eflags);
	for (int i = 0; i < COUNT(vectors.xmm_space); i += 4) {
		const unsigned *xmm = &vectors.xmm_space[i];

		fprintf(output, " %x%08x%08x%08x", xmm[3], xmm[2], xmm[1], xmm[0]);
	}
}

static void retire(const struct task *task, uint64_t next)
{
	/* A repeated string instruction traps after each round, and stays put until the last. */
	if (next == task->address && task->instruction.meta.category == ZYDIS_CATEGORY_STRINGOP)
		return;
	fprintf(output, "%d %lx %lx i%s%s%s", task->tid, task->address, next,
		accesses(task, ZYDIS_OPERAND_ACTION_MASK_READ) ? "r" : "",
		accesses(task, ZYDIS_OPERAND_ACTION_MASK_WRITE) ? "w" : "",
		branch_kind(task, next));
	if (logs_registers && next)
		log_registers(task);
	fputc('\n', output);
}

/* Deals with a stop that is no ptrace event, and returns the signal to pass on. */
static int stopped(struct task *task, int number)
{
	uint64_t pc = read_pc(task);
	bool first = !task->address;
	siginfo_t info;

	/* A step over a system call reports TRAP_BRKPT. Entering a handler has another code. */
	CHECK(ptrace(PTRACE_GETSIGINFO, task->tid, NULL, &info) == 0);
	if (number == SIGTRAP && (info.si_code == TRAP_TRACE || info.si_code == TRAP_BRKPT))
		retire(task, pc);
	fetch(task, pc);
	return first || number == SIGTRAP ? 0 : number;
}

static pid_t launch(char **argv)
{
	const long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
			     PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
	pid_t child = fork();

	if (child == 0) {
		CHECK(personality(ADDR_NO_RANDOMIZE) != -1);
		CHECK(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
		CHECK(execv(argv[0], argv) == 0);
	}
	CHECK(waitpid(child, NULL, 0) == child);
	CHECK(ptrace(PTRACE_SETOPTIONS, child, NULL, options) == 0);
	stopped(find_task(child), SIGTRAP);
	CHECK(ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) == 0);
	return child;
}

int main(int argc, char **argv)
{
	int status, result = 1;
	cpu_set_t one_cpu;
	pid_t first, tid;

	logs_registers = argc > 1 && !strcmp(argv[1], "--registers");
	argv += logs_registers;
	CHECK(argc - logs_registers > 2);
	output = fopen(argv[1], "we");
	CHECK(output);
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	/* Steps are several times faster when neither side has to wake another CPU. */
	CPU_ZERO(&one_cpu);
	CPU_SET(sched_getcpu(), &one_cpu);
	CHECK(sched_setaffinity(0, sizeof(one_cpu), &one_cpu) == 0);

	first = launch(argv + 2);
	while ((tid = waitpid(-1, &status, __WALL)) > 0) {
		struct task *task = find_task(tid);

		if (WIFSTOPPED(status)) {
			long number = status >> 16 ? 0 : stopped(task, WSTOPSIG(status));

			CHECK(ptrace(PTRACE_SINGLESTEP, tid, NULL, number) == 0);
		} else if (WIFEXITED(status)) {
			retire(task, 0); /* the exit call */
			if (tid == first)
				result = WEXITSTATUS(status);
		}
	}
	CHECK(fclose(output) == 0);
	return result;
}
