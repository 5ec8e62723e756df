/*
 * A file, mapped so that bytes which nobody looks at cost nothing. Only the pages around the reader
 * are kept. If the file shrinks or its disk fails, the rest reads as zeros, where a plain mapping
 * would end the process. All of these in a process belong to one thread.
 */
#ifndef SKIDLESS_PERFDATA_READ_MAPPED_INPUT_H
#define SKIDLESS_PERFDATA_READ_MAPPED_INPUT_H

#include <stdbool.h>
#include <stdint.h>

struct mapped_input;

/* The first @size bytes, with room for the longest record after them; or NULL and errno. */
struct mapped_input *mapped_input_open(int fd, uint64_t size);
void mapped_input_close(struct mapped_input *input);

/* Puts @size bytes of another file at @offset, a page's boundary. Returns false with errno set. */
bool mapped_input_overlay(struct mapped_input *input, uint64_t offset, const char *path,
			  uint64_t size);

const uint8_t *mapped_input_bytes(const struct mapped_input *input);
/* Says that the reader is at @offset. Returns the offset at which to say it again. */
uint64_t mapped_input_visit(struct mapped_input *input, uint64_t offset);
/* Whether zeros have stood in for any bytes. */
bool mapped_input_has_failed(const struct mapped_input *input);

#endif
