/* Adds up samples by source file and line, and reads the files that debug information names. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/order.h"
#include "profile/source_file.h"
#include "views/tables.h"

#define MAX_FILE_BYTES (1 << 20)
#define MAX_ALL_BYTES  (4 << 20)

struct hot_line {
	struct {
		const char *path;
		uint64_t number;
	} key;
	const char *program; /* the path of a file that was built from it */
	uint64_t period;
};

/* Line by line, so that a byte that is not UTF-8 has only its own line escaped. */
static json_t *split_lines(char *text)
{
	json_t *lines = json_array();

	while (text && *text) {
		char *line = strsep(&text, "\n");

		line[strcspn(line, "\r")] = '\0';
		json_array_append_new(lines, text_to_json(line));
	}
	return lines;
}

/* Returns whether the file fits, and is text. */
static bool add_text(struct heat_sources *sources, struct code_names *code,
		     const struct hot_line *line)
{
	const struct source_file file =
		source_file_open(code, line->key.path, line->program,
				 MIN(MAX_FILE_BYTES, MAX_ALL_BYTES - sources->bytes));
	bool is_text;
	char *text;

	if (!file.stream)
		return false;
	text = memory_new(file.size + 1, 1);
	is_text = fread(text, 1, file.size, file.stream) && strlen(text) == file.size;
	if (is_text) {
		sources->bytes += file.size;
		json_array_append_new(sources->texts,
				      json_pack("{so so sb}", "path", text_to_json(line->key.path),
						"lines", split_lines(text), "is_newer",
						file.is_newer));
	}
	fclose(file.stream);
	free(text);
	return is_text;
}

/* The index of the line's file among the texts, or -1 if it is not held. */
static json_int_t file_of(struct heat_sources *sources, struct code_names *code,
			  const struct hot_line *line)
{
	const size_t known = sources->files.count;
	struct held_file *file = table_get(&sources->files, &line->key.path);

	if (sources->files.count > known)
		file->index = add_text(sources, code, line)
				      ? (json_int_t)json_array_size(sources->texts) - 1
				      : -1;
	return file->index;
}

static int hottest_first(const void *left, const void *right)
{
	const struct hot_line *a = left, *b = right;

	return COMPARE(b->period, a->period)
		       ?: strcmp(a->key.path, b->key.path) ?: COMPARE(a->key.number, b->key.number);
}

static struct table add_up_lines(const struct view *view)
{
	struct code_names *code = view->profile->code;
	struct table lines = TABLE_OF(struct hot_line);

	TABLE_FOR_EACH(struct profile_hit, hit, &view->event->hits) {
		const struct code_line source = code->line(code, hit->key.code);
		struct hot_line wanted = { .key = { source.file, source.number } }, *line;

		if (!source.file)
			continue;
		line = table_get(&lines, &wanted.key);
		line->program = code->place(code, hit->key.code).path;
		line->period += hit->weight.period;
	}
	table_sort(&lines, hottest_first);
	return lines;
}

json_t *view_heat(const struct view *view, struct heat_sources *sources)
{
	struct table lines = add_up_lines(view);
	json_t *heat = json_array();

	TABLE_FOR_EACH(struct hot_line, line, &lines) {
		const json_int_t file = file_of(sources, view->profile->code, line);

		if (file >= 0)
			json_array_append_new(
				heat,
				json_pack("[IIo]", file, (json_int_t)line->key.number,
					  view_share(line->period, view->event->total.period)));
		if (json_array_size(heat) == view->limit)
			break;
	}
	table_free(&lines);
	return heat;
}
