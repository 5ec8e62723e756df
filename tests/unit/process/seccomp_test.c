/* Our interpreter of seccomp filters gives the kernel's verdicts. */
#include <errno.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/memory.h"
#include "process/seccomp.h"

#define NR_FILTERS 300
#define NR_CALLS   16
#define NR_SLOTS   2 /* of scratch memory */
#define BODY	   12
#define NO_FILTERS 77

struct program {
	struct sock_filter code[BODY + 16];
	unsigned short length;
};

/* In memory that a child shares. A division by zero kills it, and that call is the last. */
struct verdicts {
	int count;
	bool allowed[NR_CALLS];
};

static unsigned short seed[3] = { 1, 2, 3 };

#define PICK(array) ((array)[nrand48(seed) % ARRAY_SIZE(array)])
#define ADD(program, ...) \
	((program)->code[(program)->length++] = (struct sock_filter){ __VA_ARGS__ })

/* Small ones are often equal, or zero. */
static uint32_t random_word(void)
{
	return nrand48(seed) % 2 ? jrand48(seed) : nrand48(seed) % 6;
}

static void add_arithmetic(struct program *program, unsigned source)
{
	static const uint16_t operations[] = { BPF_ADD, BPF_SUB, BPF_MUL, BPF_DIV, BPF_AND,
					       BPF_OR,	BPF_XOR, BPF_LSH, BPF_RSH, BPF_NEG };
	unsigned operation = PICK(operations);
	uint32_t constant = random_word() ?: 1;

	ADD(program, BPF_ALU | operation | (operation == BPF_NEG ? 0 : source),
	    .k = operation == BPF_LSH || operation == BPF_RSH ? constant % 32 : constant);
}

/* A jump skips no more than @room instructions. */
static void add_instruction(struct program *program, unsigned room)
{
	static const uint16_t tests[] = { BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET };
	static const uint16_t moves[] = { BPF_LD | BPF_MEM,  BPF_LDX | BPF_MEM, BPF_ST,
					  BPF_STX,	     BPF_LD | BPF_IMM,	BPF_LDX | BPF_IMM,
					  BPF_LD | BPF_LEN,  BPF_LDX | BPF_LEN, BPF_MISC | BPF_TAX,
					  BPF_MISC | BPF_TXA };
	unsigned source = nrand48(seed) % 2 ? BPF_X : BPF_K, kind = nrand48(seed) % 12;
	uint8_t first = nrand48(seed) % (room + 1), second = nrand48(seed) % (room + 1);

	if (kind < 2)
		ADD(program, BPF_LD | BPF_W | BPF_ABS,
		    .k = offsetof(struct seccomp_data, args) +
			 nrand48(seed) % 12 * sizeof(uint32_t));
	else if (kind < 5)
		ADD(program, PICK(moves), .k = second % NR_SLOTS);
	else if (kind < 9)
		add_arithmetic(program, source);
	else if (kind < 11)
		ADD(program, BPF_JMP | PICK(tests) | source, first % 3, second % 3, random_word());
	else
		ADD(program, BPF_JMP | BPF_JA, .k = first % 3);
}

/* It allows all but getppid(), for which one bit of its result decides. */
static struct program random_program(void)
{
	struct program program = { 0 };

	ADD(&program, BPF_LD | BPF_W | BPF_ABS, .k = offsetof(struct seccomp_data, nr));
	ADD(&program, BPF_JMP | BPF_JEQ | BPF_K, 1, 0, SYS_getppid);
	ADD(&program, BPF_RET | BPF_K, .k = SECCOMP_RET_ALLOW);
	for (unsigned i = 0; i < NR_SLOTS; i++) {
		ADD(&program, .code = BPF_MISC | BPF_TAX);
		ADD(&program, BPF_LD | BPF_W | BPF_ABS,
		    .k = offsetof(struct seccomp_data, args) + i * sizeof(uint64_t));
		ADD(&program, BPF_ST, .k = i);
	}
	for (unsigned room = BODY; room--;)
		add_instruction(&program, room);
	ADD(&program, BPF_JMP | BPF_JSET | BPF_K, 0, 1, 1U << random_word() % 32);
	ADD(&program, BPF_RET | BPF_K, .k = SECCOMP_RET_ERRNO | EDOM);
	ADD(&program, BPF_LD | BPF_IMM, .k = SECCOMP_RET_ALLOW);
	ADD(&program, .code = BPF_RET | BPF_A);
	return program;
}

static void make_calls(struct program *program, const struct syscall *calls,
		       struct verdicts *verdicts)
{
	struct sock_fprog filter = { program->length, program->code };

	if (prctl(PR_SET_DUMPABLE, 0) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_GET_SECCOMP) < 0)
		_exit(NO_FILTERS);
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		_exit(1);
	for (int i = 0; i < NR_CALLS; i++) {
		const uint64_t *a = calls[i].args;

		verdicts->count++;
		verdicts->allowed[i] =
			syscall(SYS_getppid, a[0], a[1], a[2], a[3], a[4], a[5]) >= 0;
	}
	_exit(0);
}

static void ask_kernel(struct program *program, const struct syscall *calls,
		       struct verdicts *verdicts)
{
	pid_t child;
	int status;

	*verdicts = (struct verdicts){ 0 };
	child = fork();
	if (!child)
		make_calls(program, calls, verdicts);
	assert_int_equal(waitpid(child, &status, 0), child);
	if (WIFEXITED(status) && WEXITSTATUS(status) == NO_FILTERS) {
		print_message("the kernel has no seccomp filters\n");
		skip();
	}
	assert_true(!status || WTERMSIG(status) == SIGSYS);
}

static void random_filters_give_the_kernels_verdicts(void **state)
{
	struct verdicts *verdicts = mmap(NULL, sizeof(*verdicts), PROT_READ | PROT_WRITE,
					 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int seen[2] = { 0 };

	(void)state;
	for (int round = 0; round < NR_FILTERS; round++) {
		struct program program = random_program();
		struct seccomp_filter *filter = filter_new(NULL, program.code, program.length);
		struct syscall calls[NR_CALLS];

		for (int i = 0; i < NR_CALLS; i++) {
			calls[i] = SYSCALL(getppid, 0);
			for (size_t j = 0; j < ARRAY_SIZE(calls[i].args); j++)
				calls[i].args[j] = (uint64_t)random_word() << 32 | random_word();
		}
		ask_kernel(&program, calls, verdicts);
		for (int i = 0; i < verdicts->count; i++) {
			assert_int_equal(filter_allows(filter, &calls[i]), verdicts->allowed[i]);
			seen[verdicts->allowed[i]]++;
		}
		filter_put(filter);
	}
	assert_true(seen[false] > NR_FILTERS && seen[true] > NR_FILTERS);
}

static void a_newer_filter_cannot_allow_what_an_older_forbids(void **state)
{
	const struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	struct seccomp_filter *strict = filter_new_strict(), *newer = filter_new(strict, &allow, 1);

	(void)state;
	filter_put(strict);
	assert_true(filter_allows(newer, &SYSCALL(write, 1)));
	assert_false(filter_allows(newer, &SYSCALL(futex, 0)));
	filter_put(newer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_filters_give_the_kernels_verdicts),
		cmocka_unit_test(a_newer_filter_cannot_allow_what_an_older_forbids),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
