/* Adds up samples by source file and line, and reads the files that debug information names. */
#include "views/html/heat.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/order.h"
#include "views/text.h"

#define MAX_FILE_BYTES (1 << 20)
#define MAX_ALL_BYTES  (4 << 20)

struct source_file {
	const char *key; /* its path */
	bool is_held;
	size_t index; /* in the texts */
};

struct hot_line {
	struct {
		const char *path;
		uint64_t number;
	} key;
	const char *program; /* the path of a file that was built from it */
	uint64_t period;
};

void heat_sources_init(struct heat_sources *sources)
{
	*sources = (struct heat_sources){ json_array(), TABLE_OF(struct source_file), 0 };
}

void heat_sources_free(struct heat_sources *sources)
{
	json_decref(sources->texts);
	table_free(&sources->files);
}

/* NULL unless it is all there, and text. */
static char *read_text(const char *path, size_t size)
{
	FILE *file = fopen(path, "re");
	char *text;

	if (!file)
		return NULL;
	text = memory_new(size + 1, 1);
	if (fread(text, 1, size, file) != size || strlen(text) != size) {
		free(text);
		text = NULL;
	}
	fclose(file);
	return text;
}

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

static bool add_text(struct heat_sources *sources, struct resolver *resolver,
		     const struct hot_line *line)
{
	const char *path = resolver_source_path(resolver, line->key.path);
	struct stat source, program;
	char *text;

	if (stat(path, &source) || !S_ISREG(source.st_mode) || !source.st_size ||
	    (size_t)source.st_size > MIN(MAX_FILE_BYTES, MAX_ALL_BYTES - sources->bytes))
		return false;
	text = read_text(path, source.st_size);
	if (!text)
		return false;
	sources->bytes += source.st_size;
	json_array_append_new(sources->texts,
			      json_pack("{so so sb}", "path", text_to_json(line->key.path), "lines",
					split_lines(text), "is_newer",
					!stat(resolver_rooted(resolver, line->program), &program) &&
						source.st_mtime > program.st_mtime));
	free(text);
	return true;
}

static const struct source_file *file_of(struct heat_sources *sources, struct resolver *resolver,
					 const struct hot_line *line)
{
	struct source_file *file = table_find(&sources->files, &line->key.path);

	if (file)
		return file;
	file = table_get(&sources->files, &line->key.path);
	file->index = json_array_size(sources->texts);
	file->is_held = add_text(sources, resolver, line);
	return file;
}

static int hottest_first(const void *left, const void *right)
{
	const struct hot_line *a = left, *b = right;

	return COMPARE(b->period, a->period)
		       ?: strcmp(a->key.path, b->key.path) ?: COMPARE(a->key.number, b->key.number);
}

/* Of the frames that are inlined at an instruction, the one that the tables name. */
static struct source_frame frame_of(const struct code_index *index, uint32_t number)
{
	const struct code *code = code_at(index, number);
	const char *label = code_site(index, number).source;
	uint64_t address = code->address;
	struct binary *binary =
		label ? resolver_binary(index->resolver, code->mapping, &address) : NULL;
	struct source_frame frames[SYMBOLS_MAX_FRAMES];
	const size_t count = binary ? binary_frames(binary, address, frames) : 0;

	for (size_t i = 0; i < count; i++)
		if (frames[i].file &&
		    label == strings_format(&index->resolver->names, "%s:%u",
					    basename(frames[i].file), frames[i].line))
			return frames[i];
	return (struct source_frame){ 0 };
}

static struct table add_up_lines(const struct view *view)
{
	const struct code_index *code = &view->profile->code;
	struct table lines = TABLE_OF(struct hot_line);

	TABLE_FOR_EACH(struct profile_hit, hit, &view->event->hits) {
		const struct source_frame frame = frame_of(code, hit->key.code);
		struct hot_line wanted = { .key = { frame.file, frame.line } }, *line;

		if (!frame.file)
			continue;
		line = table_get(&lines, &wanted.key);
		line->program = code_at(code, hit->key.code)->mapping->path;
		line->period += hit->weight.period;
	}
	table_sort(&lines, hottest_first);
	return lines;
}

json_t *heat_to_json(const struct view *view, struct heat_sources *sources)
{
	struct table lines = add_up_lines(view);
	json_t *heat = json_array();

	TABLE_FOR_EACH(struct hot_line, line, &lines) {
		const struct source_file *file =
			file_of(sources, view->profile->code.resolver, line);

		if (file->is_held)
			json_array_append_new(heat,
					      json_pack("[IIf]", (json_int_t)file->index,
							(json_int_t)line->key.number,
							(double)line->period /
								MAX(view->event->total.period, 1)));
		if (json_array_size(heat) == view->limit)
			break;
	}
	table_free(&lines);
	return heat;
}
