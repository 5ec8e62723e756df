/* A growing run of bytes, in which the parts of a perf.data file are put together. */
#ifndef SKIDLESS_PERFDATA_BYTES_H
#define SKIDLESS_PERFDATA_BYTES_H

#include <stddef.h>
#include <stdint.h>

/* Zero is empty, and free(bytes.data) releases it. */
struct bytes {
	uint8_t *data;
	size_t size, capacity;
};

void bytes_add(struct bytes *bytes, const void *data, size_t size);
void bytes_add_u32(struct bytes *bytes, uint32_t value);
void bytes_add_u64(struct bytes *bytes, uint64_t value);

/* A name is stored with its NUL, and with more of them up to a multiple of 8 bytes. */
size_t bytes_name_size(const char *name);
void bytes_add_name(struct bytes *bytes, const char *name);

#endif
