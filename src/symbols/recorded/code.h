/*
 * Numbers the distinct instructions of a recording, so that samples are added up by number and
 * each instruction is named once. The same place in the same file has one number in all processes.
 */
#ifndef SKIDLESS_SYMBOLS_RECORDED_CODE_H
#define SKIDLESS_SYMBOLS_RECORDED_CODE_H

#include "symbols/recorded/resolver.h"

/* Equal names are the same pointer. All code without a name in a library is one function. */
struct code_function {
	const char *name; /* or NULL */
	const char *library;
};

struct code {
	struct {
		const char *path;
		struct recorded_build_id build_id;
		uint64_t offset; /* in the file; without one, the address */
		uint64_t pid;	 /* for code that a process made itself */
	} key;
	/* Where it was first seen; resolver_binary() takes these two. The mapping may be NULL. */
	const struct recorded_mapping *mapping;
	uint64_t address;

	struct {
		const struct recorded_event *event;
		struct recorded_space *space;
		uint64_t moment;
		uint32_t pid;
		uint16_t misc;
	} seen;
	struct code_function function; /* see code_function() */
	bool is_decoded, is_return;    /* see code_is_return() */
};

struct code_index {
	struct resolver *resolver;
	struct table codes;
};

void code_index_init(struct code_index *index, struct resolver *resolver);
void code_index_free(struct code_index *index);

/* The number of the instruction at @address in the process of @sample. */
uint32_t code_number(struct code_index *index, const struct recorded_sample *sample,
		     uint64_t address);

static inline struct code *code_at(const struct code_index *index, uint32_t number)
{
	return (struct code *)index->codes.rows + number;
}

struct code_function code_function(const struct code_index *index, uint32_t number);
/* False, too, if its bytes are not to be had. */
bool code_is_return(const struct code_index *index, uint32_t number);
/* With its source line, which costs more. */
struct site code_site(const struct code_index *index, uint32_t number);
/* "function+0x12", "library+0x1012" or a bare address. */
const char *code_label(const struct code_index *index, uint32_t number);

#endif
