/* Looks up and escapes each name once, since a line may have dozens of them. */
#include "cli/script/places.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/hash.h"
#include "cli/text.h"
#include "symbols/recorded/mapped_file.h"

#define RECENT_BITS 16

struct shown_row {
	const char *key;
	char *text;
	size_t length;
};

void places_init(struct places *places, struct resolver *resolver)
{
	*places = (struct places){ .resolver = resolver,
				   .recent = memory_new(1 << RECENT_BITS, sizeof(struct place)),
				   .shown = TABLE_OF(struct shown_row) };
}

void places_free(struct places *places)
{
	for (size_t i = 0; i < 1 << RECENT_BITS; i++)
		free(places->recent[i].frames);
	TABLE_FOR_EACH(struct shown_row, row, &places->shown)
		free(row->text);
	table_free(&places->shown);
	free(places->recent);
	free(places->chain.items);
}

struct shown places_show(struct places *places, const char *raw)
{
	struct shown_row *row;

	if (!raw)
		return (struct shown){ 0 };
	row = table_get(&places->shown, &raw);
	if (!row->text) {
		row->text = text_escape(raw, "");
		row->length = strlen(row->text);
	}
	return (struct shown){ raw, row->text, row->length };
}

static void look_up(struct places *places, struct place *place)
{
	uint64_t address = place->address;
	struct binary *binary = resolver_binary(places->resolver, place->mapping, &address);
	struct symbol function;

	place->path = places_show(places, mapped_path(places->resolver, place->mapping));
	place->in_file = resolver_offset(place->mapping, place->address);
	if (binary && binary_function(binary, address, &function)) {
		place->function = places_show(places, function.name);
		place->in_function = address - function.start;
	}
}

struct place *places_find(struct places *places, const struct recorded_sample *sample,
			  uint64_t address)
{
	const struct recorded_mapping *mapping =
		resolver_mapping(places->resolver, sample, address);
	struct place *place = &places->recent[hash_64(address, RECENT_BITS)];

	if (place->address != address || place->mapping != mapping) {
		free(place->frames);
		*place = (struct place){ .mapping = mapping,
					 .address = address,
					 .in_file = address };
		if (mapping)
			look_up(places, place);
	}
	return place;
}

static struct place_frame show_frame(struct places *places, const struct source_frame *frame)
{
	const char *source = frame->file ? strings_format(&places->resolver->names, "%s:%u",
							  basename(frame->file), frame->line)
					 : NULL;

	return (struct place_frame){ places_show(places, frame->function),
				     places_show(places, source) };
}

void places_add_frames(struct places *places, struct place *place)
{
	struct source_frame frames[SYMBOLS_MAX_FRAMES];
	uint64_t address = place->address;
	struct binary *binary;
	size_t count;

	if (place->frames)
		return;
	binary =
		place->mapping ? resolver_binary(places->resolver, place->mapping, &address) : NULL;
	count = binary ? binary_frames(binary, address, frames) : 0;
	place->nr_frames = MAX(count, 1);
	place->frames = memory_new(place->nr_frames, sizeof(*place->frames));
	for (size_t i = 0; i < count; i++)
		place->frames[i] = show_frame(places, &frames[i]);
	if (place->function.raw)
		place->frames[place->nr_frames - 1].function = place->function;
}

struct recorded_words places_chain(struct places *places, const struct recorded_sample *sample)
{
	const bool has_calls = sample->nr_branches && sample->event->attr.branch_sample_type &
							      PERF_SAMPLE_BRANCH_CALL_STACK;

	places->chain.count = 0;
	for (size_t i = 0; i < sample->callchain.count; i++) {
		const uint64_t word = sample->callchain.items[i];

		if (word == PERF_CONTEXT_USER && has_calls) {
			VECTOR_PUSH(&places->chain, sample->branches[0].to);
			for (size_t call = 0; call < sample->nr_branches; call++)
				VECTOR_PUSH(&places->chain, sample->branches[call].from);
			break;
		}
		if (word < PERF_CONTEXT_MAX)
			VECTOR_PUSH(&places->chain, word);
	}
	if (!places->chain.count) /* such as where the user's part was left to a DWARF unwinder */
		VECTOR_PUSH(&places->chain, sample->ip);
	return (struct recorded_words){ places->chain.items, places->chain.count };
}
