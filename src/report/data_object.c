/* From a data address to a heap block, a variable, a stack or a mapping. */
#include "report/data_object.h"

#include <string.h>

#include "perfdata/heap_note.h"

#define STACK_PREFIX "[stack:"

static bool find_heap_block(struct resolver *resolver, const struct recorded_sample *sample,
			    struct data_object *object)
{
	struct heap_note note;

	if (sample->raw.size < sizeof(note))
		return false;
	memcpy(&note, sample->raw.data, sizeof(note));
	if (note.magic != HEAP_NOTE_MAGIC)
		return false;
	/* A return address may belong to the next line; the byte before it is the call's. */
	*object = (struct data_object){
		.kind = DATA_HEAP_BLOCK,
		.name = strings_format(&resolver->names, "heap block from %s",
				       resolver_site(resolver, sample, note.caller - 1).label),
		.start = note.start,
		.size = note.size,
	};
	return true;
}

/* Zeroed variables past a file's last page lie in the anonymous mapping that follows it. */
static bool find_variable(struct resolver *resolver, const struct recorded_sample *sample,
			  const struct recorded_mapping *mapping, struct data_object *object)
{
	uint64_t address = sample->address;
	struct binary *binary;
	struct symbol variable;

	if (!resolver_is_file(mapping))
		mapping = recording_mapping(resolver->recording, sample, mapping->start - 1);
	binary = mapping ? resolver_binary(resolver, mapping, &address) : NULL;
	if (!binary || !binary_variable(binary, address, &variable))
		return false;
	*object = (struct data_object){
		.kind = DATA_VARIABLE,
		.name = variable.name,
		.start = sample->address - (address - variable.start),
		.size = variable.end - variable.start,
		.binary = binary,
		.address = address,
	};
	return true;
}

static struct data_object named(enum data_kind kind, const char *name)
{
	return (struct data_object){ .kind = kind, .name = name };
}

static struct data_object name_mapping(struct strings *names, const struct recorded_sample *sample,
				       const struct recorded_mapping *mapping)
{
	const char *path = mapping->path;

	if (!strcmp(path, "[stack]"))
		return named(DATA_STACK, strings_format(names, "stack of thread %u", sample->pid));
	if (!strncmp(path, STACK_PREFIX, strlen(STACK_PREFIX))) {
		const char *tid = path + strlen(STACK_PREFIX);

		return named(DATA_STACK, strings_format(names, "stack of thread %.*s",
							(int)strcspn(tid, "]"), tid));
	}
	if (resolver_is_file(mapping))
		return named(DATA_FILE, strings_add(names, path));
	return named(DATA_OTHER, strings_add(names, *path == '[' ? path : "[anonymous]"));
}

struct data_object data_object_of(struct resolver *resolver, const struct recorded_sample *sample)
{
	const struct recorded_mapping *mapping;
	struct data_object object;

	if (find_heap_block(resolver, sample, &object))
		return object;
	mapping = recording_mapping(resolver->recording, sample, sample->address);
	if (!mapping && (int64_t)sample->address < 0)
		return named(DATA_OTHER, strings_add(&resolver->names, "[kernel]"));
	if (!mapping)
		return named(DATA_UNKNOWN, strings_add(&resolver->names, UNKNOWN_NAME));
	if (find_variable(resolver, sample, mapping, &object))
		return object;
	return name_mapping(&resolver->names, sample, mapping);
}

struct symbol data_object_field(const struct data_object *object, uint64_t max_length)
{
	struct symbol field = { 0 };

	if (object->binary)
		binary_field(object->binary, object->address, max_length, &field);
	return field;
}

const char *data_kind_name(enum data_kind kind)
{
	static const char *const names[] = {
		[DATA_UNKNOWN] = "unknown", [DATA_VARIABLE] = "variable",
		[DATA_HEAP_BLOCK] = "heap", [DATA_STACK] = "stack",
		[DATA_FILE] = "file",	    [DATA_OTHER] = "other",
	};

	return names[kind];
}
