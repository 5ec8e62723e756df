/* Reads one of Intel's JSON lists: a CPU's core events, or its matrix of offcore values. */
#include "events/lists.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

#define MAX_CHOICES	  64 /* numbers in one field */
#define MAX_MATRIX_ROWS	  128
#define RESPONSE_SHIFT	  16
#define FIXED_PREFIX	  "Fixed counter"
#define UMASK2_SHIFT	  40
#define OFFCORE_REGISTERS (BIT(SHARED_OFFCORE_0) | BIT(SHARED_OFFCORE_1))

struct list_reader {
	struct name_table *table;
	const char *path;
	const struct cpu *cpu;
	bool smt;
	const json_t *event; /* being read */
	char name[WORD_MAX_NAME + 1];
	bool failed; /* then @error is set, and fields read as absent */
	struct error *error;
};

struct numbers {
	uint64_t items[MAX_CHOICES];
	unsigned count;
};

/* The parts of a config that a list may leave out. */
static const struct flag_field {
	const char *key;
	uint8_t shift, most;
} flag_fields[] = {
	{ "EdgeDetect", 18, 1 },
	{ "AnyThread", 21, 1 },
	{ "Invert", 23, 1 },
	{ "CounterMask", 24, 0xff },
	{ "Equal", 36, 1 },
	{ "UMaskExt", UMASK2_SHIFT, 0xff },
	{ "UMask2", UMASK2_SHIFT, 0xff },
};

static void complain(struct list_reader *reader, const char *key, const char *fault)
{
	const char *text = json_string_value(json_object_get(reader->event, key));

	if (!reader->failed)
		error_set(reader->error, "%s is damaged: in event %s, %s %s%s%.60s%s", reader->path,
			  reader->name, key, fault, text ? ": \"" : "", text ?: "",
			  text ? "\"" : "");
	reader->failed = true;
}

/* NULL if it is absent. */
static const char *read_text(struct list_reader *reader, const char *key)
{
	const json_t *value = json_object_get(reader->event, key);

	if (value && !json_is_string(value))
		complain(reader, key, "is not a string");
	return json_string_value(value);
}

static void require(struct list_reader *reader, const char *key)
{
	if (!read_text(reader, key))
		complain(reader, key, "is missing");
}

static struct numbers split_numbers(struct list_reader *reader, const char *key, const char *text,
				    uint64_t most)
{
	struct numbers numbers = { .count = 0 };

	for (struct word rest = word_of(text); rest.text; numbers.count++) {
		uint64_t *number = &numbers.items[numbers.count];

		if (numbers.count == MAX_CHOICES ||
		    !word_to_number(word_split(&rest, ','), number) || *number > most) {
			complain(reader, key, "is not a number in its range");
			return (struct numbers){ .count = 1 };
		}
	}
	return numbers;
}

/* At least one; an absent field is 0. */
static struct numbers read_numbers(struct list_reader *reader, const char *key, uint64_t most)
{
	return split_numbers(reader, key, read_text(reader, key) ?: "0", most);
}

static uint64_t read_number(struct list_reader *reader, const char *key, uint64_t most)
{
	struct numbers numbers = read_numbers(reader, key, most);

	if (numbers.count > 1)
		complain(reader, key, "has more than one number");
	return numbers.items[0];
}

/* "0,2,3" or "Fixed counter 1"; 0 if the field is absent. */
static uint64_t read_counters(struct list_reader *reader, const char *key)
{
	const char *text = read_text(reader, key);
	unsigned first = 0;
	struct numbers numbers;
	uint64_t set = 0;

	if (!text)
		return 0;
	text = word_of(text).text;
	if (!strncasecmp(text, FIXED_PREFIX, strlen(FIXED_PREFIX))) {
		text += strlen(FIXED_PREFIX);
		first = FIRST_FIXED;
	}
	numbers = split_numbers(reader, key, text, 63 - first);
	for (unsigned i = 0; i < numbers.count; i++)
		set |= BIT(first + numbers.items[i]);
	return set;
}

/* Sets the bit of SHARED_NONE for a register that the CPU lacks. */
static unsigned read_registers(struct list_reader *reader)
{
	struct numbers msrs = read_numbers(reader, "MSRIndex", UINT32_MAX);
	unsigned set = 0;

	for (unsigned i = 0; i < msrs.count && msrs.items[i]; i++) {
		enum shared_register shared = NR_SHARED - 1;

		while (shared != SHARED_NONE && (shared_register_msr(shared) != msrs.items[i] ||
						 !cpu_register_row(reader->cpu, shared)))
			shared--;
		set |= BIT(shared);
	}
	return set;
}

/* The first offcore register, unless only the second is allowed or takes the value. */
static bool needs_second_register(const struct cpu *cpu, const struct event_encoding *encoding)
{
	unsigned registers = encoding->listing.registers & OFFCORE_REGISTERS;

	if (registers != OFFCORE_REGISTERS)
		return registers == BIT(SHARED_OFFCORE_1);
	return (encoding->config1 & ~cpu_register_row(cpu, SHARED_OFFCORE_0)->valid) &&
	       !(encoding->config1 & ~cpu_register_row(cpu, SHARED_OFFCORE_1)->valid);
}

static uint64_t read_config(struct list_reader *reader, unsigned choice)
{
	struct numbers events = read_numbers(reader, "EventCode", 0xff);
	struct numbers umasks = read_numbers(reader, "UMask", 0xff);
	uint64_t config = events.items[MIN(choice, events.count - 1)] |
			  umasks.items[MIN(choice, umasks.count - 1)] << 8;

	for (size_t i = 0; i < ARRAY_SIZE(flag_fields); i++)
		config |= read_number(reader, flag_fields[i].key, flag_fields[i].most)
			  << flag_fields[i].shift;
	return names_translate_fixed(reader->cpu, reader->name, config);
}

static struct listing read_listing(struct list_reader *reader)
{
	struct listing listing = {
		.counters = read_counters(reader, "Counter"),
		.precise_counters = read_counters(reader, "PEBScounters"),
		.registers = read_registers(reader),
		.taken_alone = read_number(reader, "TakenAlone", 1),
	};
	uint64_t alone = read_counters(reader, "CounterHTOff");

	if (alone && !reader->smt)
		listing.counters = alone;
	return listing;
}

/* Until an event has a name, messages call it by its number. */
static void read_name(struct list_reader *reader, const char *key)
{
	const char *text = read_text(reader, key);
	struct word name = word_of(text ?: "");

	if (word_is_name(name))
		snprintf(reader->name, sizeof(reader->name), "%.*s", WORD_ARGS(name));
	else
		complain(reader, key, text ? "is not a name that can be typed" : "is missing");
}

static void select_event(struct list_reader *reader, const json_t *events, size_t index)
{
	reader->event = json_array_get(events, index);
	snprintf(reader->name, sizeof(reader->name), "number %zu", index + 1);
}

static void read_event(struct list_reader *reader)
{
	struct event_encoding encoding;
	struct named_event *event;

	read_name(reader, "EventName");
	require(reader, "EventCode");
	require(reader, "UMask");
	require(reader, "Counter");
	encoding.listing = read_listing(reader);
	encoding.config1 = read_number(reader, "MSRValue", UINT64_MAX);
	encoding.config = read_config(reader, needs_second_register(reader->cpu, &encoding));
	event = names_add(reader->table, reader->name, read_text(reader, "BriefDescription") ?: "",
			  encoding);
	if (encoding.listing.registers & BIT(SHARED_NONE))
		event->refusal = "its list gives it a register (MSRIndex) that the CPU lacks";
}

/* A request or a response. */
struct matrix_row {
	char name[WORD_MAX_NAME + 1];
	const char *description;
	bool is_request;
	uint64_t value;
	unsigned registers;
};

static void read_matrix_row(struct list_reader *reader, struct matrix_row *row)
{
	struct numbers registers;

	row->is_request = word_is(word_of(read_text(reader, "MATRIX_RESPONSE") ?: ""), "null");
	read_name(reader, row->is_request ? "MATRIX_REQUEST" : "MATRIX_RESPONSE");
	memcpy(row->name, reader->name, sizeof(row->name));
	row->description = read_text(reader, "DESCRIPTION") ?: "";
	require(reader, "MATRIX_VALUE");
	require(reader, "MATRIX_REGISTER");
	row->value = read_number(reader, "MATRIX_VALUE", UINT64_MAX >> RESPONSE_SHIFT);
	registers = read_numbers(reader, "MATRIX_REGISTER", 1);
	for (unsigned i = 0; i < registers.count; i++)
		row->registers |= BIT(SHARED_OFFCORE_0 + registers.items[i]);
}

/* The core list is read first, and a pair that it names is not replaced. */
static void add_pair(struct list_reader *reader, const struct matrix_row *request,
		     const struct matrix_row *response)
{
	const struct cpu *cpu = reader->cpu;
	struct event_encoding encoding = {
		.config1 = request->value | response->value << RESPONSE_SHIFT,
		.listing.counters = cpu_counters(cpu, reader->smt) & LOW_BITS(FIRST_FIXED),
		.listing.registers = request->registers & response->registers,
	};
	bool second = needs_second_register(cpu, &encoding);
	char name[3 * WORD_MAX_NAME], description[1024];
	struct named_event *event;

	snprintf(name, sizeof(name), "offcore_response.%s.%s", request->name, response->name);
	if (!word_is_name(word_of(name)) || names_find(reader->table, word_of(name)))
		return;
	snprintf(description, sizeof(description), "%s; %s", request->description,
		 response->description);
	encoding.config = cpu_register_row(cpu, SHARED_OFFCORE_0 + second)->code;
	event = names_add(reader->table, name, description, encoding);
	if (!encoding.listing.registers)
		event->refusal = "its request and its response need different offcore registers";
}

static void read_matrix(struct list_reader *reader, const json_t *events)
{
	size_t count = json_array_size(events);
	struct matrix_row *rows = memory_new(count, sizeof(*rows));

	for (size_t i = 0; i < count; i++) {
		select_event(reader, events, i);
		if (i == MAX_MATRIX_ROWS)
			complain(reader, "MATRIX_VALUE", "is past the most rows of a matrix");
		read_matrix_row(reader, &rows[i]);
	}
	for (size_t i = 0; i < count && !reader->failed; i++)
		for (size_t j = 0; j < count; j++)
			if (rows[i].is_request && !rows[j].is_request)
				add_pair(reader, &rows[i], &rows[j]);
	free(rows);
}

static int read_events(struct list_reader *reader, const json_t *events)
{
	if (!json_array_size(events))
		return error_set(reader->error, "%s is not an event list: it has no \"Events\"",
				 reader->path);
	if (json_object_get(json_array_get(events, 0), "MATRIX_VALUE")) {
		read_matrix(reader, events);
	} else {
		for (size_t i = 0; i < json_array_size(events) && !reader->failed; i++) {
			select_event(reader, events, i);
			read_event(reader);
		}
	}
	return reader->failed ? -1 : 0;
}

/* Where the JSON breaks, the nearest name above says which event that is. */
static int refuse_json(const struct list_reader *reader, FILE *file, const json_error_t *fault)
{
	char name[100] = "", *line = NULL;
	size_t size = 0;

	fseek(file, 0, SEEK_SET);
	for (int i = 0; i < fault->line && getline(&line, &size, file) >= 0; i++)
		sscanf(line, " \"EventName\" : \"%99[^\"\r\n]", name);
	free(line);
	return error_set(reader->error, "%s is damaged, or is not JSON in UTF-8: line %d%s%s: %s",
			 reader->path, fault->line, name[0] ? ", in or after event " : "", name,
			 fault->text);
}

int lists_load(struct name_table *table, const char *path, const struct cpu *cpu, bool smt,
	       struct error *error)
{
	struct list_reader reader = { table, path, cpu, smt, .error = error };
	FILE *file = lists_open(path, error);
	json_error_t fault;
	json_t *root;
	int result;

	if (!file)
		return -1;
	root = json_loadf(file, JSON_REJECT_DUPLICATES, &fault);
	/* Before 2022 a list was a bare array. */
	result = root ? read_events(&reader, json_object_get(root, "Events") ?: root)
		      : refuse_json(&reader, file, &fault);
	json_decref(root);
	fclose(file);
	return result;
}
