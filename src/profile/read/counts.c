/* Reads back what `stat --json` wrote. */
#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "events/events.h"
#include "profile/read/read.h"

#define MAX_MEBIBYTES 64
#define MAX_BYTES     ((size_t)MAX_MEBIBYTES << 20)
#define UTF8_MARK     "\xef\xbb\xbf"
#define NEITHER	      "%s is neither a perf.data file nor a result of 'skidless stat --json': "

/* As Windows PowerShell saves a command's output. Replaces @text and returns its new size. */
static size_t convert_utf16(char **text, size_t size)
{
	size_t room = 2 * size;
	char *converted = memory_new(room + 1, 1), *from = *text, *to = converted;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");

	iconv(converter, &from, &size, &to, &room);
	iconv_close(converter);
	free(*text);
	*text = converted;
	return to - converted;
}

static json_t *parse(char **text, size_t size, const char *name, struct error *error)
{
	json_error_t fault;
	size_t start;
	json_t *root;

	if (!memcmp(*text, "\xff\xfe", 2) || !memcmp(*text, "\xfe\xff", 2))
		size = convert_utf16(text, size);
	start = strncmp(*text, UTF8_MARK, strlen(UTF8_MARK)) ? 0 : strlen(UTF8_MARK);
	root = json_loadb(*text + start, size - start, JSON_REJECT_DUPLICATES, &fault);
	if (!root)
		error_set(error, NEITHER "line %d: %s", name, fault.line, fault.text);
	return root;
}

static json_t *load(FILE *file, const char *name, struct error *error)
{
	char *text = memory_new(MAX_BYTES + 1, 1); /* only the pages that it fills are touched */
	size_t size = fread(text, 1, MAX_BYTES + 1, file);
	json_t *root = NULL;

	if (ferror(file))
		error_set(error, "cannot read %s: %s", name, strerror(errno));
	else if (!size)
		error_set(error, NEITHER "it is empty", name);
	else if (size > MAX_BYTES)
		error_set(error, NEITHER "those have at most %d MiB", name, MAX_MEBIBYTES);
	else
		root = parse(&text, size, name, error);
	free(text);
	return root;
}

static const char *trimmed(struct strings *names, const char *text)
{
	size_t length;

	if (!text)
		return NULL;
	while (isspace((unsigned char)*text))
		text++;
	for (length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
		length--;
	return strings_format(names, "%.*s", (int)length, text);
}

static void read_traits(const json_t *object, struct strings *names, const char **traits)
{
	for (enum trait i = 0; i < NR_TRAITS; i++)
		traits[i] = trimmed(
			names, json_string_value(json_object_get(object, comparison_trait_key(i))));
}

static int read_event(json_t *object, struct strings *names, struct result *result,
		      struct error *error)
{
	struct result_event event = { 0 };
	const char *name, *kind;
	json_error_t fault;
	json_t *count;

	if (json_unpack_ex(object, &fault, 0, "{ss so ss}", "name", &name, "count", &count, "kind",
			   &kind))
		return error_set(error, NEITHER "event %zu: %s", result->name,
				 result->events.count + 1, fault.text);
	if (strlen(name) >= EVENT_NAME_SIZE)
		return error_set(error, "%s: an event's name has more than %d bytes", result->name,
				 EVENT_NAME_SIZE - 1);
	event.is_counted = !json_is_null(count);
	if (event.is_counted && (!json_is_integer(count) || json_integer_value(count) < 0))
		return error_set(error, "%s: the count of %s is not a whole number from 0 up",
				 result->name, name);
	event.name = trimmed(names, name);
	event.amount.period = json_integer_value(count);
	read_traits(object, names, event.traits);
	VECTOR_PUSH(&result->events, event);
	return 0;
}

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "some code";
}

/* Earlier versions give only the reason. */
static void read_cause(const json_t *cause, struct strings *names, struct result *result)
{
	const json_t *processes = json_object_get(cause, "processes");

	for (size_t i = 0; i < json_array_size(processes); i++)
		comparison_note_native(result, names,
				       text_of(json_array_get(processes, i), "message"));
	if (!json_array_size(processes))
		comparison_note_native(result, names, text_of(cause, "reason"));
}

static int read_root(json_t *root, struct strings *names, struct result *result,
		     struct error *error)
{
	json_t *events, *natively, *status;
	const char *pmu, *ring;
	json_error_t fault;

	if (json_unpack_ex(root, &fault, 0, "{so ss ss so so}", "events", &events, "pmu", &pmu,
			   "ring", &ring, "exit_status", &status, "ran_natively", &natively))
		return error_set(error, NEITHER "%s", result->name, fault.text);
	if (!json_is_array(events) || !json_is_array(natively))
		return error_set(error, NEITHER "events and ran_natively must be lists",
				 result->name);
	if (!json_is_integer(status))
		return error_set(error,
				 NEITHER
				 "exit_status must be a whole number, with no point or quotes",
				 result->name);
	if (json_array_size(events) > EVENTS_MAX)
		return error_set(error, "%s has more than %d events", result->name, EVENTS_MAX);
	read_traits(root, names, result->traits);
	result->traits[TRAIT_FORM] = "counts from stat";
	result->traits[TRAIT_ISA] = result->traits[TRAIT_ISA] ?: HOST_ISA;
	result->traits[TRAIT_REGIONS] = result->traits[TRAIT_REGIONS] ?: WHOLE_RUN;
	if (json_integer_value(status))
		VECTOR_PUSH(&result->gaps,
			    strings_format(names, "the program failed, with status %lld",
					   json_integer_value(status)));
	for (size_t i = 0; i < json_array_size(events); i++)
		if (read_event(json_array_get(events, i), names, result, error))
			return -1;
	for (size_t i = 0; i < json_array_size(natively); i++)
		read_cause(json_array_get(natively, i), names, result);
	return 0;
}

int result_read_counts(FILE *file, struct strings *names, struct result *result,
		       struct error *error)
{
	json_t *root = load(file, result->name, error);
	int failed = root ? read_root(root, names, result, error) : -1;

	json_decref(root);
	return failed;
}
