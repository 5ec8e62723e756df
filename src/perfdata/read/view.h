/*
 * A file, mapped so that bytes which nobody looks at cost nothing. Only the pages around the reader
 * are kept. If the file shrinks or its disk fails, the rest reads as zeros, where a plain mapping
 * would end the process. All views of a process belong to one thread.
 */
#ifndef SKIDLESS_PERFDATA_READ_VIEW_H
#define SKIDLESS_PERFDATA_READ_VIEW_H

#include <stdbool.h>
#include <stdint.h>

struct file_window;

/* The first @size bytes, and room for the longest record after them. Returns NULL with errno set.
 */
struct file_window *view_open(int fd, uint64_t size);
void view_close(struct file_window *view);

/* Puts @size bytes of another file at @offset, a page's boundary. Returns false with errno set. */
bool view_overlay(struct file_window *view, uint64_t offset, const char *path, uint64_t size);

const uint8_t *view_bytes(const struct file_window *view);
/* Says that the reader is at @offset. Returns the offset at which to say it again. */
uint64_t view_visit(struct file_window *view, uint64_t offset);
/* Whether zeros have stood in for any bytes. */
bool view_has_failed(const struct file_window *view);

#endif
