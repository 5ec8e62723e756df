/* Lays a profile's samples, branches and blocks over the instructions of one function. */
#include "profile/annotate.h"

#include <string.h>

#include "base/order.h"
#include "profile/annotate_source.h"

struct branch_overlay {
	struct annotation *annotation;
	const struct code_index *index;
	const struct seen_function *function;
};

/* The file of an instruction, or NULL, and its @address there. */
static struct binary *place_of(const struct code_index *index, uint32_t number, uint64_t *address)
{
	const struct code *code = code_at(index, number);

	*address = code->address;
	return code->mapping ? resolver_binary(index->resolver, code->mapping, address) : NULL;
}

struct table annotate_functions(const struct profile *profile)
{
	struct table functions = TABLE_OF(struct seen_function);

	for (uint32_t number = 0; number < profile->code.codes.count; number++) {
		struct code_function named = code_function(&profile->code, number);
		struct seen_function seen = { .key.name = named.name, .library = named.library };
		struct symbol symbol;
		struct binary *binary;
		uint64_t address;

		if (!named.name)
			continue;
		binary = place_of(&profile->code, number, &address);
		if (binary && binary_function(binary, address, &symbol)) {
			seen.key.binary = binary;
			seen.key.start = symbol.start;
			seen.end = symbol.end;
		}
		*(struct seen_function *)table_get(&functions, &seen.key) = seen;
	}
	return functions;
}

static void disassemble(struct annotation *annotation, const struct seen_function *function)
{
	struct annotated_instruction next = { .address = function->key.start };
	struct source_frame frames[SYMBOLS_MAX_FRAMES];

	while (next.address < function->end &&
	       binary_disassemble(function->key.binary, next.address, &next.code)) {
		if (binary_frames(function->key.binary, next.address, frames))
			next.source = frames[0];
		VECTOR_PUSH(&annotation->instructions, next);
		next = (struct annotated_instruction){ .address = next.address + next.code.size };
	}
}

/* The instruction that has the byte at @address, which must lie in the function. */
static struct annotated_instruction *instruction_at(const struct annotation *annotation,
						    uint64_t address)
{
	struct annotated_instruction *all = annotation->instructions.items;

	return all + PARTITION_POINT(i, annotation->instructions.count, all[i].address <= address) -
	       1;
}

static struct annotated_instruction *find(const struct branch_overlay *overlay, uint32_t code)
{
	const struct seen_function *function = overlay->function;
	uint64_t address;

	if (place_of(overlay->index, code, &address) != function->key.binary ||
	    address < function->key.start || address >= function->end)
		return NULL;
	return instruction_at(overlay->annotation, address);
}

static void add_hits(const struct branch_overlay *overlay, const struct table *hits)
{
	TABLE_FOR_EACH(struct profile_hit, hit, hits) {
		struct annotated_instruction *instruction = find(overlay, hit->key.code);

		if (!instruction)
			continue;
		profile_weight_add(&instruction->weight, hit->weight);
		profile_weight_add(&overlay->annotation->total, hit->weight);
	}
}

static void add_branches(const struct branch_overlay *overlay, const struct table *branches)
{
	TABLE_FOR_EACH(struct profile_branch, branch, branches) {
		struct annotated_instruction *instruction = find(overlay, branch->key.from);

		if (!instruction)
			continue;
		instruction->taken += branch->count;
		instruction->mispredicted += branch->mispredicted;
		overlay->annotation->taken += branch->count;
	}
}

static void add_blocks(const struct branch_overlay *overlay, const struct table *blocks)
{
	TABLE_FOR_EACH(struct profile_block, block, blocks) {
		struct annotated_instruction *first = find(overlay, block->key.start);
		struct annotated_instruction *last = first ? find(overlay, block->key.end) : NULL;

		if (!last || last < first)
			continue;
		last->left += block->count;
		for (; first <= last; first++)
			first->executed += block->count;
	}
}

static int compare_lines(const void *left, const void *right)
{
	const struct annotated_line *a = left, *b = right;
	int order = COMPARE(b->weight.period, a->weight.period) ?: strcmp(a->key.file, b->key.file);

	return order ?: COMPARE(a->key.number, b->key.number);
}

static void add_lines(struct annotation *annotation)
{
	for (size_t i = 0; i < annotation->instructions.count; i++) {
		const struct annotated_instruction *from = &annotation->instructions.items[i];
		const struct annotated_line wanted = { .key = { from->source.file,
								from->source.line } };
		struct annotated_line *line;

		if (!wanted.key.file || !wanted.key.number)
			continue;
		line = table_get(&annotation->lines, &wanted.key);
		profile_weight_add(&line->weight, from->weight);
	}
	table_sort(&annotation->lines, compare_lines);
}

int annotation_build(struct annotation *annotation, const struct profile *profile,
		     const struct profile_event *event, const struct seen_function *function,
		     struct error *error)
{
	const struct branch_overlay overlay = { annotation, &profile->code, function };

	*annotation = (struct annotation){ .lines = TABLE_OF(struct annotated_line) };
	if (function->end - function->key.start > (uint64_t)ANNOTATE_MAX_MEBIBYTES << 20)
		return error_set(error, "cannot annotate %s: it is larger than %d MiB",
				 function->key.name, ANNOTATE_MAX_MEBIBYTES);
	disassemble(annotation, function);
	if (!annotation->instructions.count)
		return error_set(error, "cannot annotate %s: no file here has the x86 code of %s",
				 function->key.name, function->library);
	add_hits(&overlay, &event->hits);
	add_branches(&overlay, &event->branches);
	add_blocks(&overlay, &event->blocks);
	add_lines(annotation);
	annotate_read_sources(annotation, profile->code.resolver, function);
	return 0;
}

struct annotated_line *annotation_line(const struct annotation *annotation,
				       const struct annotated_instruction *instruction)
{
	const struct annotated_line wanted = { .key = { instruction->source.file,
							instruction->source.line } };

	return table_find(&annotation->lines, &wanted.key);
}

void annotation_free(struct annotation *annotation)
{
	free(annotation->instructions.items);
	free(annotation->notes.items);
	table_free(&annotation->lines);
}
