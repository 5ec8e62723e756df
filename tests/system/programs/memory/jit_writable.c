/* Code in a writable page changes with no system call, even the very next instruction. */
#include "check.h"

int main(void)
{
	/* incb 1(%rip), which is the immediate of the function that follows */
	const unsigned char patch_next[] = { 0xfe, 0x05, 1, 0, 0, 0 };
	char *code = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC);

	memcpy(code, patch_next, sizeof(patch_next));
	for (int i = 0; i < 50; i++) {
		emit_function(code + sizeof(patch_next), i);
		CHECK(call_function(code) == i + 1);
		CHECK(call_function(code) == i + 2);
	}
	return 0;
}
