/* skidless decode: prints a raw PEBS buffer, a window of it at a time. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "cli/decode/output.h"
#include "cli/options.h"
#include "cli/process.h"
#include "cli/text.h"

#define WINDOW_SIZE (1 << 20) /* only filler can make a record this long */

struct decode_request {
	struct shared_options shared;
	const char *input;
	bool json, has_format;
	enum pebs_format format;
};

struct input_window {
	FILE *file;
	uint8_t *bytes;
	size_t at, filled;
	uint64_t offset; /* of @bytes in the file */
	int error;
};

static const char *const causes[] = {
	[RECORD_END] = "its size is 0, which ends a buffer, but more data follows",
	[RECORD_TRUNCATED] = "the file ends inside it",
	[RECORD_BAD_SIZE] = "its size is not that of its groups",
	[RECORD_BAD_GROUPS] = "it names reserved, unsupported or repeated groups, or no basic one",
};

static int take_format(void *user, const struct option_use *use, struct error *error)
{
	struct decode_request *request = user;
	uint64_t number = PEBS_FORMAT_ARCHITECTURAL;

	if (!word_is(word_of(use->value), "arch") &&
	    (!word_to_number(word_of(use->value), &number) || number > PEBS_FORMAT_SNAPSHOTS))
		return error_set(error, "--format takes 0 to %d or arch, not '%s'",
				 PEBS_FORMAT_SNAPSHOTS, use->value);
	request->format = number;
	request->has_format = true;
	return 0;
}

static const struct option_row option_rows[] = {
	{ 'i', "input", "FILE", "the buffer; - is standard input",
	  OPTION_FILE(decode_request, input) },
	{ 0, "format", "N|arch", "the record format, 0 to 6; by default the CPU's",
	  .take = take_format },
	{ OPTION_JSON(decode_request, json) },
	{ 0 },
};

static const struct command_syntax syntax = {
	.takes = TAKES_MODEL,
	.options = option_rows,
	.usage = "Usage: skidless decode [OPTION]... -i FILE\n"
		 "Print the records of a raw PEBS buffer, such as 'record --raw-pebs' writes.\n",
	.examples = "  skidless record --model ptl --raw-pebs pebs.bin -- ./prog\n"
		    "  skidless decode --model ptl -i pebs.bin\n",
};

/* Drops what has been read. Returns false if that brought no more bytes into view. */
static bool slide(struct input_window *window)
{
	size_t got;

	window->filled -= window->at;
	memmove(window->bytes, window->bytes + window->at, window->filled);
	window->offset += window->at;
	window->at = 0;
	if (feof(window->file) || window->error)
		return false;
	got = fread(window->bytes + window->filled, 1, WINDOW_SIZE - window->filled, window->file);
	window->filled += got;
	window->error = ferror(window->file) ? errno : 0;
	return got;
}

static enum record_status next_record(struct input_window *window, enum pebs_format format,
				      struct record *record)
{
	for (;;) {
		enum record_status status = record_read(record, format, window->bytes + window->at,
							window->filled - window->at);

		window->at += status == RECORD_END ? record->size : 0;
		if (status != RECORD_TRUNCATED &&
		    (status != RECORD_END || window->at < window->filled))
			return status;
		if (!slide(window))
			return status;
	}
}

static bool rest_is_zero(struct input_window *window)
{
	do {
		for (; window->at < window->filled; window->at++)
			if (window->bytes[window->at])
				return false;
	} while (slide(window));
	return true;
}

/* Returns what is wrong with the record at @offset, or NULL if all were printed. */
static const char *print_records(struct input_window *window, struct decode_output *output,
				 uint64_t *offset)
{
	enum record_status status;
	struct record record;

	while ((status = next_record(window, output->format, &record)) == RECORD_OK &&
	       !ferror(stdout)) {
		decode_output_record(output, &record, window->offset + window->at);
		window->at += record.size;
	}
	*offset = window->offset + window->at;
	if (status == RECORD_OK || (status == RECORD_END && rest_is_zero(window)))
		return NULL;
	if (status == RECORD_TRUNCATED && window->filled == WINDOW_SIZE)
		return "with its filler it is longer than 1 MiB";
	return causes[status];
}

static int decode(const struct decode_request *request, FILE *file, const char *name)
{
	struct input_window window = { file, .bytes = memory_new(WINDOW_SIZE, 1) };
	struct decode_output output = { request->format, .json = request->json };
	const char *cause;
	uint64_t offset;
	int status;

	decode_output_begin(&output);
	cause = print_records(&window, &output, &offset);
	decode_output_end(&output, offset, window.error ? strerror(window.error) : cause);
	free(window.bytes);
	status = process_flush_output();
	if (window.error)
		text_say("cannot read %s: %s", name, strerror(window.error));
	else if (cause)
		text_say("%s: damaged record at offset %" PRIu64 " (0x%" PRIx64 "): %s%s", name,
			 offset, offset, cause,
			 output.count ? "" : "; is --model or --format right?");
	return window.error || cause ? EXIT_FAILURE : status;
}

static int open_and_decode(const struct decode_request *request)
{
	FILE *file;
	int status;

	if (!request->input) {
		text_say("no buffer to decode; try 'skidless decode -i FILE'");
		return EXIT_USAGE;
	}
	if (!strcmp(request->input, "-"))
		return decode(request, stdin, "standard input");
	file = fopen(request->input, "rbe");
	if (!file) {
		text_say("cannot read %s: %s", request->input, strerror(errno));
		return EXIT_FAILURE;
	}
	status = decode(request, file, request->input);
	fclose(file);
	return status;
}

int command_decode(int argc, char **argv)
{
	struct decode_request request = { 0 };
	int status = options_read(argc, argv, &syntax, &request, &request.shared);

	if (status != OPTIONS_GO_ON)
		return status;
	if (!request.has_format)
		request.format = request.shared.cpu->pebs_format;
	status = open_and_decode(&request);
	options_free(&request.shared);
	return status;
}
