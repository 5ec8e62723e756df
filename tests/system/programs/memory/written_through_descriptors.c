/* Code that has run, and is not writable, changes through /proc/PID/mem or through its file. */
#include <fcntl.h>

#include "check.h"

int constant(void);
__asm__(".text\n"
	"constant: mov $1, %eax\n"
	"	ret\n");

static void write_function(int fd, off_t offset, int value)
{
	char code[6];

	emit_function(code, value);
	CHECK(pwrite(fd, code, sizeof(code), offset) == sizeof(code));
}

static void patch(pid_t pid, int value)
{
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/mem", pid);
	fd = open(path, O_RDWR);
	write_function(fd, (off_t)constant, value);
	close(fd);
}

static void patch_self(void)
{
	for (int value = 2; value < 5; value++) {
		patch(getpid(), value);
		CHECK(call_function(constant) == value);
	}
}

/* Older kernels lack MADV_DONTNEED_LOCKED. */
static void patch_and_discard(int advice)
{
	char *page = (char *)((uintptr_t)constant & -PAGE);

	if (madvise(page, PAGE, advice) != 0)
		return;
	CHECK(mprotect(page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
	emit_function(constant, 2);
	CHECK(mprotect(page, PAGE, PROT_READ | PROT_EXEC) == 0 && call_function(constant) == 2);
	CHECK(madvise(page, PAGE, advice) == 0 && call_function(constant) == 1);
}

static void await_patch(void)
{
	while (call_function(constant) == 1)
		usleep(1000);
}

static void patch_child(void)
{
	pid_t child = start_child(await_patch);

	await_syscall(child, SYS_clock_nanosleep);
	patch(child, 7);
	CHECK(join_child(child) == 0 && call_function(constant) == 1);
}

/* The file is opened again with @flags, or if they are 0, has been open all along. */
static void patch_file(int flags)
{
	int writer = open("code", O_WRONLY | O_CREAT | O_EXCL, 0700);
	char *code;

	write_function(writer, 0, 1);
	CHECK(!flags || close(writer) == 0);
	code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, open("code", O_RDONLY), 0);
	CHECK(code != MAP_FAILED && call_function(code) == 1);
	write_function(flags ? open("code", flags) : writer, 0, 2);
	CHECK(call_function(code) == 2 && unlink("code") == 0);
}

int main(void)
{
	CHECK(call_function(constant) == 1);
	CHECK(join_child(start_child(patch_self)) == 0);
	patch_child();
	patch_and_discard(MADV_DONTNEED);
	patch_and_discard(MADV_DONTNEED_LOCKED);
	patch_file(0);
	patch_file(O_WRONLY);
	patch_file(O_WRONLY | O_TRUNC);
	return 0;
}
