/*
 * Replaces the page of spin() with anonymous memory, as programs do to have their code on huge
 * pages, says "busy" and spins. Usage: copied_text move|fill|other ROUNDS
 *
 * "move" puts a finished copy in place, "fill" copies into a new mapping, and "other" puts other
 * code there.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "check.h"

void spin(long rounds);
__asm__(".pushsection .text\n"
	".balign 4096\n"
	".type spin, @function\n"
	"spin:	dec %rdi\n"
	"	jnz spin\n"
	"	ret\n"
	".size spin, . - spin\n"
	".balign 4096\n"
	".popsection");

int main(int argc, char **argv)
{
	static const char other[] = "\x48\x83\xef\x01\x75\xfa\xc3"; /* the same with sub */
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	char *copy = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, flags, -1, 0);
	void *page = (void *)spin;

	CHECK(argc == 3 && copy != MAP_FAILED);
	memcpy(copy, page, PAGE);
	if (!strcmp(argv[1], "other"))
		memcpy(copy, other, sizeof(other));
	if (!strcmp(argv[1], "fill")) {
		CHECK(mmap(page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, flags | MAP_FIXED, -1,
			   0) == page);
		memcpy(page, copy, PAGE);
		CHECK(mprotect(page, PAGE, PROT_READ | PROT_EXEC) == 0);
	} else {
		CHECK(mprotect(copy, PAGE, PROT_READ | PROT_EXEC) == 0);
		CHECK(mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, page) == page);
	}
	puts("busy");
	fflush(stdout);
	spin(strtol(argv[2], NULL, 10));
	return 0;
}
