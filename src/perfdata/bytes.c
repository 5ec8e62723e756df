/* A growing run of bytes. */
#include "perfdata/bytes.h"

#include <string.h>

#include "base/memory.h"

void bytes_add(struct bytes *bytes, const void *data, size_t size)
{
	if (!size)
		return;
	bytes->data = memory_reserve(bytes->data, &bytes->capacity, bytes->size + size, 1);
	memcpy(bytes->data + bytes->size, data, size);
	bytes->size += size;
}

void bytes_add_u32(struct bytes *bytes, uint32_t value)
{
	bytes_add(bytes, &value, sizeof(value));
}

void bytes_add_u64(struct bytes *bytes, uint64_t value)
{
	bytes_add(bytes, &value, sizeof(value));
}

size_t bytes_name_size(const char *name)
{
	return (strlen(name) / 8 + 1) * 8;
}

void bytes_add_name(struct bytes *bytes, const char *name)
{
	static const uint8_t zeros[8];
	size_t length = strlen(name);

	bytes_add(bytes, name, length);
	bytes_add(bytes, zeros, bytes_name_size(name) - length);
}
