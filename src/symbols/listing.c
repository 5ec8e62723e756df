/* Code that has no ELF file, only a list of names: a JIT compiler's, and the kernel's. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/order.h"
#include "symbols/internal.h"

#define MAX_NOTES_SIZE	 4096
#define LAST_SYMBOL_SIZE 4096 /* kallsyms gives no sizes */

FILE *listing_open(const char *path)
{
	int fd = binary_open_regular(path);

	return fd < 0 ? NULL : fdopen(fd, "r");
}

struct binary *listing_new(struct strings *names)
{
	struct binary *binary = memory_new(1, sizeof(*binary));

	binary->names = names;
	binary->has_symbols = binary->has_units = binary->has_variables = true;
	return binary;
}

static int compare_listed(const void *left, const void *right)
{
	const struct address_range *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->rank, b->rank);
}

/* Gives each line, without the white space at its end, to @take. NULL if it cannot be read. */
static struct binary *read_listing(const char *path, struct strings *names,
				   void (*take)(struct binary *, char *line, void *user),
				   void *user)
{
	FILE *file = listing_open(path);
	struct binary *binary;
	char *line = NULL;
	size_t capacity = 0;

	if (!file)
		return NULL;
	binary = listing_new(names);
	for (ssize_t length; (length = getline(&line, &capacity, file)) > 0;) {
		while (length && isspace((unsigned char)line[length - 1]))
			line[--length] = '\0';
		take(binary, line, user);
	}
	free(line);
	fclose(file);
	VECTOR_SORT(&binary->function_symbols, compare_listed);
	return binary;
}

/* Of two at one address, the later line counts. */
void listing_add_function(struct binary *binary, uint64_t start, uint64_t size, const char *name)
{
	const struct address_range range = { .start = start,
					     .end = start + size,
					     .name = strings_add(binary->names, name),
					     .rank = binary->function_symbols.count };

	VECTOR_PUSH(&binary->function_symbols, range);
}

/* "7f3a10 2c name of any form" */
static void take_jit_line(struct binary *binary, char *line, void *user)
{
	uint64_t start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);

	(void)user;
	if (size && isblank((unsigned char)*line))
		listing_add_function(binary, start, size, line + strspn(line, " \t"));
}

struct binary *binary_open_jit_map(const char *path, struct strings *names)
{
	return read_listing(path, names, take_jit_line, NULL);
}

/* "ffffffff81000000 T name", and for a module "\t[module]". Hidden addresses are zero. */
static void take_kernel_line(struct binary *binary, char *line, void *user)
{
	struct kernel_part *part = user;
	const uint64_t start = strtoull(line, &line, 16);
	const char *kind = strtok_r(line, " ", &line), *name = strtok_r(NULL, " \t", &line);
	const char *module = strtok_r(NULL, " \t[]", &line) ?: "";

	if (!start || !name || strcmp(module, part->module ?: ""))
		return;
	if (part->ref_symbol && !strcmp(name, part->ref_symbol))
		part->address = start;
	if (!strchr("tTwW", *kind))
		return;
	listing_add_function(binary, start, LAST_SYMBOL_SIZE, name);
	if (part->module)
		part->address = MIN(part->address ?: start, start);
}

struct binary *binary_open_kallsyms(const char *path, struct kernel_part *part,
				    struct strings *names)
{
	struct binary *binary = read_listing(path, names, take_kernel_line, part);

	for (size_t i = 1; binary && i < binary->function_symbols.count; i++)
		binary->function_symbols.items[i - 1].end = binary->function_symbols.items[i].start;
	return binary;
}

enum binary_status binary_check_notes(const char *path, const void *build_id, size_t id_size)
{
	FILE *file = listing_open(path);
	char notes[MAX_NOTES_SIZE];
	size_t size;

	if (!file)
		return BINARY_MISSING;
	size = fread(notes, 1, sizeof(notes), file);
	fclose(file);
	return memmem(notes, size, build_id, id_size) ? BINARY_READ : BINARY_CHANGED;
}
