/* What script says of an address. A cache of fixed size keeps the recent answers. */
#ifndef SKIDLESS_CLI_SCRIPT_PLACES_H
#define SKIDLESS_CLI_SCRIPT_PLACES_H

#include "base/memory.h"
#include "symbols/recorded/resolver.h"

/* A name, and its form for a terminal. Both are NULL if there is none. */
struct shown {
	const char *raw, *text;
	size_t length; /* of the text */
};

struct place_frame {
	struct shown function, source; /* "file.c:12" */
};

struct place {
	const struct recorded_mapping *mapping; /* or NULL */
	uint64_t address;
	struct shown function, path;
	uint64_t in_function, in_file; /* offsets */
	struct place_frame *frames;    /* see places_add_frames() */
	size_t nr_frames;
};

struct places {
	struct resolver *resolver;
	struct place *recent;
	struct table shown;
	VECTOR(uint64_t) chain;
};

void places_init(struct places *places, struct resolver *resolver);
void places_free(struct places *places);

/* @raw may be NULL. It must outlast @places, and is known by its address. */
struct shown places_show(struct places *places, const char *raw);
/* Valid until the next call. */
struct place *places_find(struct places *places, const struct recorded_sample *sample,
			  uint64_t address);
/* Gives it at least one frame: any inlined functions, innermost first, and then its own. */
void places_add_frames(struct places *places, struct place *place);
/* The addresses of the sample's call chain as perf lists them, valid until the next call. */
struct recorded_words places_chain(struct places *places, const struct recorded_sample *sample);

#endif
