/* Prints the instruction of each record in a raw PEBS buffer: decode spr <pebs.bin */
#include <inttypes.h>
#include <skidless.h>
#include <stdio.h>

static uint64_t buffer[1 << 20]; /* of words, for their alignment */

static int print(const struct skidless_pebs_record *record, void *file)
{
	return fprintf(file, "%zu %#" PRIx64 "\n", record->offset, record->ip) < 0;
}

int main(int argc, char **argv)
{
	struct skidless_error error;
	size_t size;
	int format;

	if (argc != 2) {
		fputs("usage: decode MODEL <FILE\n", stderr);
		return 2;
	}
	size = fread(buffer, 1, sizeof(buffer), stdin);
	if (!feof(stdin)) {
		fputs("the input must be readable, and shorter than 8 MiB\n", stderr);
		return 1;
	}
	format = skidless_pebs_format(argv[1], &error);
	if (format < 0 || skidless_pebs_decode(format, buffer, size, print, stdout, &error)) {
		fprintf(stderr, "%s\n", error.message);
		return 1;
	}
	return 0;
}
