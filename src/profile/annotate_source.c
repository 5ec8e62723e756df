/* Reads each source file of a function once, and keeps the lines that have code. */
#include "profile/annotate_source.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_MEBIBYTES 64
#define MAX_COLUMNS   240 /* of a line; the rest is cut */
#define TAB_WIDTH     8

struct source_row {
	const char *key;
};

static const char *tidy_line(struct strings *names, const char *text)
{
	char line[MAX_COLUMNS + TAB_WIDTH];
	int length = 0;

	for (; !strchr("\r\n", *text) && length < MAX_COLUMNS; text++) {
		do
			line[length++] = (char)(*text == '\t' ? ' ' : *text);
		while (*text == '\t' && length % TAB_WIDTH);
	}
	return strings_format(names, "%.*s", length, line);
}

static void read_lines(struct table *lines, struct strings *names, const char *name, FILE *file)
{
	struct annotated_line wanted = { .key.file = name }, *line;
	char *text = NULL;
	size_t size;

	while (getline(&text, &size, file) >= 0) {
		wanted.key.number++;
		line = table_find(lines, &wanted.key);
		if (line)
			line->text = tidy_line(names, text);
	}
	free(text);
}

static bool is_newer(const struct stat *source, struct resolver *resolver, struct binary *binary)
{
	struct stat built;

	TABLE_FOR_EACH(struct resolved_file, file, &resolver->files)
		if (file->binary == binary &&
		    !stat(resolver_rooted(resolver, file->key.path), &built))
			return source->st_mtime > built.st_mtime;
	return false;
}

/* Returns what is amiss with the file, or NULL. */
static const char *read_source(struct table *lines, struct resolver *resolver,
			       struct binary *binary, const char *name)
{
	const char *path = resolver_source_path(resolver, name);
	struct strings *names = &resolver->names;
	struct stat status;
	FILE *file = NULL;

	if (!stat(path, &status)) {
		/* Debug information may name any path, a device or a pipe too. */
		if (!S_ISREG(status.st_mode) || status.st_size > (off_t)MAX_MEBIBYTES << 20)
			return strings_format(names, "is not a regular file of at most %d MiB",
					      MAX_MEBIBYTES);
		file = fopen(path, "re");
	}
	if (!file)
		return strings_format(names, "cannot be read: %s", strerror(errno));
	read_lines(lines, names, name, file);
	fclose(file);
	return is_newer(&status, resolver, binary)
		       ? "is newer than the binary, so its lines may have moved"
		       : NULL;
}

void annotate_read_sources(struct annotation *annotation, struct resolver *resolver,
			   const struct seen_function *function)
{
	struct table sources = TABLE_OF(struct source_row);

	TABLE_FOR_EACH(struct annotated_line, line, &annotation->lines)
		table_get(&sources, &line->key.file);
	TABLE_FOR_EACH(struct source_row, source, &sources) {
		const char *fault = read_source(&annotation->lines, resolver, function->key.binary,
						source->key);

		if (fault)
			VECTOR_PUSH(&annotation->notes,
				    strings_format(&resolver->names, "The source %s %s.",
						   source->key, fault));
	}
	if (!sources.count && !(function->key.binary && binary_problem(function->key.binary)))
		VECTOR_PUSH(&annotation->notes,
			    "There are no source lines: build with -g, or install debug symbols.");
	table_free(&sources);
}
