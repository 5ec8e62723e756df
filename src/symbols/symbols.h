/*
 * What lies at an address of an ELF file: a function, a source line, a variable, an instruction.
 * Addresses are the file's own, as nm prints them. Tables are read when they are first needed.
 */
#ifndef SKIDLESS_SYMBOLS_SYMBOLS_H
#define SKIDLESS_SYMBOLS_SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/table.h"

#define SYMBOLS_MAX_FRAMES 64 /* inlined into one another; deeper ones are left out */

enum binary_status {
	BINARY_READ,
	BINARY_MISSING, /* or unreadable */
	BINARY_NOT_ELF,
	BINARY_CHANGED, /* its build ID is not the one that was asked for */
};

struct symbol {
	const char *name; /* demangled */
	uint64_t start, end;
};

struct source_frame {
	const char *function, *file; /* either may be NULL */
	unsigned line;
};

struct memory_operand {
	unsigned size; /* in bytes; 0 if not known */
	bool updates;  /* it is read and then written */
};

struct binary;

/*
 * Opens @path, with its separate debug file if this machine has one. @id_size may be 0, to take
 * any build. All strings that come from it belong to @names. Sets @binary to NULL if it fails.
 */
enum binary_status binary_open(const char *path, const void *build_id, size_t id_size,
			       struct strings *names, struct binary **binary);
void binary_close(struct binary *binary);

/* Where the byte at @offset is loaded. Zeroed data counts as if it followed in the file. */
bool binary_address(const struct binary *binary, uint64_t offset, uint64_t *address);

/* Each of these returns false, 0 or NULL if the file does not say. */
bool binary_function(struct binary *binary, uint64_t address, struct symbol *function);
/* Fills in up to SYMBOLS_MAX_FRAMES: the innermost first, then each one that it was inlined in. */
size_t binary_frames(struct binary *binary, uint64_t address, struct source_frame *frames);
bool binary_variable(struct binary *binary, uint64_t address, struct symbol *variable);
/*
 * The part of a variable at @address: "counters[2].hits", or "counters+40" without debug
 * information. An index into more than @max_length elements is written as [*].
 */
bool binary_field(struct binary *binary, uint64_t address, uint64_t max_length,
		  struct symbol *field);
/* What the x86 instruction at @address does to memory. */
struct memory_operand binary_operand(const struct binary *binary, uint64_t address);

#endif
