/*
 * The program patches a function of its own, which a direct call reaches. From then on the file no
 * longer says what the code is: not for this process, nor for its child, but again after exec.
 */
#include "check.h"

int patched(void);
__asm__(".text\n"
	"	.balign 4096\n"
	"patched: mov $100, %eax\n"
	"	ret\n"
	"	.balign 4096\n");

static void patch(int value)
{
	CHECK(mprotect(patched, PAGE, PROT_READ | PROT_WRITE) == 0);
	emit_function(patched, value);
	CHECK(mprotect(patched, PAGE, PROT_READ | PROT_EXEC) == 0);
}

static void patch_in_child(void)
{
	CHECK(patched() == 4);
	patch(5);
	CHECK(patched() == 5);
}

int main(int argc, char **argv)
{
	CHECK(patched() == 100);
	if (argc > 1)
		return 0;
	for (int i = 0; i < 5; i++) {
		patch(i);
		CHECK(patched() == i);
	}
	CHECK(join_child(start_child(patch_in_child)) == 0 && patched() == 4);
	execl(argv[0], argv[0], "again", NULL);
	return 1;
}
