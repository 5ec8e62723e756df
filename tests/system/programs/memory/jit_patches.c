/* Each way in which a piece of changed code can be reached, or be made to look unchanged. */
#include "check.h"

#define ALL (PROT_READ | PROT_WRITE | PROT_EXEC)
#define PUT(code, ...) \
	memcpy(code, (unsigned char[]){ __VA_ARGS__ }, sizeof((unsigned char[]){ __VA_ARGS__ }))

static void aim(char *branch, unsigned char opcode, const char *target)
{
	int32_t displacement = (int32_t)(target - (branch + 5));

	*branch = (char)opcode;
	memcpy(branch + 1, &displacement, sizeof(displacement));
}

/* More targets than old translations are kept for. */
static void call_and_jump_are_aimed_elsewhere(void)
{
	char *code = map_pages(1, ALL);

	for (int i = 0; i < 60; i++) {
		char *target = code + 64 + i % 20 * 8L;

		emit_function(target, i % 40);
		PUT(code, 0x90, 0, 0, 0, 0, 0, 0x83, 0xc0, i % 3, 0xc3); /* nop; call; add; ret */
		aim(code + 1, 0xe8, target);
		aim(code + 32, 0xe9, target);
		CHECK(call_function(code) == i % 40 + i % 3);
		CHECK(call_function(code + 1) == i % 40 + i % 3);
		CHECK(call_function(code + 32) == i % 40);
	}
}

static void dead_flags_come_alive(void)
{
	char *code = map_pages(1, ALL);

	PUT(code, 0xb8, 5, 0, 0, 0, 0xf9, 0xeb, 8); /* mov $5, %eax; stc; jmp */
	for (int i = 0; i < 6; i++) {
		PUT(code + 16, 0x83, i % 2 ? 0xd0 : 0xc0, 1, 0xc3); /* adc or add; ret */
		CHECK(call_function(code) == 6 + i % 2);
	}
}

static void next_instruction_is_patched_through_an_alias(void)
{
	int memory = memfd_create("code", 0);
	char *written, *run;

	CHECK(memory >= 0 && ftruncate(memory, PAGE) == 0);
	written = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
	run = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, memory, 0);
	CHECK(written != MAP_FAILED && run != MAP_FAILED);
	PUT(written, 0x89, 0x37); /* mov %esi, (%rdi) */
	emit_function(written + 2, 0);
	for (int i = 0; i < 20; i++)
		CHECK(((int (*)(char *, int))run)(written + 3, i) == i);
}

static void read_only_code_comes_to_patch_itself(void)
{
	char *code = map_pages(1, ALL);
	int elsewhere;

	PUT(code, 0x89, 0x37);
	emit_function(code + 2, 7);
	CHECK(mprotect(code, PAGE, PROT_READ | PROT_EXEC) == 0);
	CHECK(((int (*)(void *, int))code)(&elsewhere, 1) == 7);
	CHECK(mprotect(code, PAGE, ALL) == 0);
	CHECK(((int (*)(void *, int))code)(code + 3, 8) == 8);
}

static void instruction_lies_across_pages(void)
{
	char *code = map_pages(2, ALL) + PAGE - 3;

	for (int i = 0; i < 9; i++) {
		emit_function(code, i << 24);
		CHECK(call_function(code) == i << 24);
	}
}

static char *volatile faulted_at;

static void make_executable(int number, siginfo_t *info, void *context)
{
	faulted_at = info->si_addr;
	CHECK(number == SIGSEGV && info->si_code == SEGV_ACCERR);
	CHECK(SAVED(context, RIP) == (greg_t)faulted_at);
	CHECK(mprotect(faulted_at, PAGE, ALL) == 0);
}

static void linked_page_stops_being_executable(void)
{
	char *code = map_pages(2, ALL);

	handle(SIGSEGV, make_executable, 0);
	aim(code, 0xe9, code + PAGE);
	emit_function(code + PAGE, 3);
	for (int i = 0; i < 3; i++) {
		faulted_at = NULL;
		CHECK(call_function(code) == 3 && !faulted_at);
		CHECK(mprotect(code + PAGE, PAGE, PROT_READ | PROT_WRITE) == 0);
		CHECK(call_function(code) == 3 && faulted_at == code + PAGE);
	}
}

static void alignment_is_checked(void)
{
	char *code = map_pages(1, ALL) + 1;

	/* Twice: pushf; xorl $AC, (%rsp); popf; jmp to the next instruction */
	for (long i = 0; i < 2; i++)
		PUT(code + 11 * i, 0x9c, 0x81, 0x34, 0x24, 0, 0, 4, 0, 0x9d, 0xeb, 0);
	emit_function(code + 22, 4);
	CHECK(call_function(code) == 4);
}

static void parent_and_child_go_their_own_ways(void)
{
	char *code = map_pages(1, ALL);
	pid_t child;

	emit_function(code, 1);
	CHECK(call_function(code) == 1);
	child = fork();
	CHECK(child >= 0);
	emit_function(code, child);
	for (int i = 0; i < 100000; i++)
		CHECK(call_function(code) == child);
	if (!child)
		_exit(0);
	CHECK(join_child(child) == 0);
}

int main(void)
{
	call_and_jump_are_aimed_elsewhere();
	dead_flags_come_alive();
	next_instruction_is_patched_through_an_alias();
	read_only_code_comes_to_patch_itself();
	instruction_lies_across_pages();
	linked_page_stops_being_executable();
	alignment_is_checked();
	parent_and_child_go_their_own_ways();
	return 0;
}
