/* A table of instructions by file and offset. */
#include "symbols/recorded/code.h"

#include <inttypes.h>

void code_index_init(struct code_index *index, struct resolver *resolver)
{
	*index = (struct code_index){ .resolver = resolver, .codes = TABLE_OF(struct code) };
}

void code_index_free(struct code_index *index)
{
	table_free(&index->codes);
}

uint32_t code_number(struct code_index *index, const struct recorded_sample *sample,
		     uint64_t address)
{
	const struct recorded_mapping *mapping = resolver_mapping(index->resolver, sample, address);
	struct code wanted = {
		.key.offset = address,
		.mapping = mapping,
		.address = address,
		.seen = { sample->event, sample->space, sample->moment, sample->pid, sample->misc },
	};
	struct code *code;

	if (mapping) {
		wanted.key.path = mapping->path;
		wanted.key.build_id = mapping->build_id;
		if (resolver_is_file(mapping))
			wanted.key.offset = address - mapping->start + mapping->offset;
		else if ((int64_t)address >= 0) /* all processes share the kernel's half */
			wanted.key.pid = sample->pid;
	}
	code = table_get(&index->codes, &wanted.key);
	if (!code->seen.event)
		*code = wanted;
	return code - code_at(index, 0);
}

/* Enough of the sample in which @code was first seen for the resolver to find it again. */
static struct recorded_sample first_sample(const struct code *code)
{
	return (struct recorded_sample){ .event = code->seen.event,
					 .space = code->seen.space,
					 .moment = code->seen.moment,
					 .pid = code->seen.pid,
					 .misc = code->seen.misc };
}

struct site code_site(const struct code_index *index, uint32_t number)
{
	const struct code *code = code_at(index, number);
	const struct recorded_sample sample = first_sample(code);

	return resolver_site(index->resolver, &sample, code->address);
}

/* Not by way of the site, whose line would have all debug information unpacked and read. */
static struct code_function find_function(struct resolver *resolver, const struct code *code)
{
	uint64_t address = code->address;
	struct binary *binary;
	struct symbol symbol;

	if (!code->mapping)
		return (struct code_function){ NULL, strings_add(&resolver->names, UNKNOWN_NAME) };
	binary = resolver_binary(resolver, code->mapping, &address);
	return (struct code_function){
		binary && binary_function(binary, address, &symbol) ? symbol.name : NULL,
		resolver_library(resolver, code->mapping),
	};
}

struct code_function code_function(const struct code_index *index, uint32_t number)
{
	struct code *code = code_at(index, number);

	if (!code->function.library)
		code->function = find_function(index->resolver, code);
	return code->function;
}

bool code_is_return(const struct code_index *index, uint32_t number)
{
	struct code *code = code_at(index, number);

	if (!code->is_decoded && code->mapping) {
		uint64_t address = code->address;
		const struct binary *binary =
			resolver_binary(index->resolver, code->mapping, &address);

		code->is_return = binary && binary_is_return(binary, address);
		code->is_decoded = true;
	}
	return code->is_return;
}

const char *code_label(const struct code_index *index, uint32_t number)
{
	const struct code_function function = code_function(index, number);
	const struct code *code = code_at(index, number);
	struct strings *names = &index->resolver->names;
	uint64_t address = code->address;
	struct binary *binary;
	struct symbol symbol;

	if (!code->mapping || !resolver_is_file(code->mapping))
		return strings_format(names, "0x%" PRIx64, address);
	binary = resolver_binary(index->resolver, code->mapping, &address);
	if (binary && binary_function(binary, address, &symbol))
		return strings_format(names, "%s+0x%" PRIx64, symbol.name, address - symbol.start);
	return strings_format(names, "%s+0x%" PRIx64, function.library,
			      binary ? address : code->key.offset);
}
