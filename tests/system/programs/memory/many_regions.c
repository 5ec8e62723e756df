/* Thousands of separate pieces of code, anonymous and of a file, are run in turn. */
#include <fcntl.h>

#include "check.h"

#define PIECES 9000

int main(void)
{
	char *area = map_pages(2 * PIECES, PROT_NONE), code[PAGE] = { 0 }, path[32];
	int writer = memfd_create("code", 0), file;

	emit_function(code, -1);
	CHECK(write(writer, code, PAGE) == PAGE);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", writer);
	file = open(path, O_RDONLY);
	CHECK(file >= 0 && close(writer) == 0);
	for (int i = 0; i < PIECES; i++) {
		char *piece = area + 2 * PAGE * i;

		if (i % 2) {
			CHECK(mmap(piece, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED,
				   file, 0) == piece);
		} else {
			CHECK(mprotect(piece, PAGE, PROT_WRITE) == 0);
			emit_function(piece, i);
			CHECK(mprotect(piece, PAGE, PROT_READ | PROT_EXEC) == 0);
		}
		CHECK(call_function(piece) == (i % 2 ? -1 : i));
	}
	for (int i = 0; i < PIECES; i++)
		CHECK(call_function(area + 2 * PAGE * i) == (i % 2 ? -1 : i));
	return 0;
}
