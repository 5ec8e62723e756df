/* A hash table with linear probing, and a set of strings. */
#include "base/table.h"

#include <assert.h>
#include <search.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static uint64_t word_at(const void *key, size_t offset)
{
	uint64_t word;

	memcpy(&word, (const char *)key + offset, sizeof(word));
	return word;
}

static uint64_t hash(const void *key, size_t size)
{
	uint64_t state = 0;

	for (size_t i = 0; i < size; i += sizeof(uint64_t)) {
		__uint128_t product = (__uint128_t)(state ^ word_at(key, i)) * 0x9e3779b97f4a7c15;

		state = product ^ product >> 64;
	}
	return state;
}

static bool same(const void *a, const void *b, size_t size)
{
	for (size_t i = 0; i < size; i += sizeof(uint64_t))
		if (word_at(a, i) != word_at(b, i))
			return false;
	return true;
}

static void *row_at(const struct table *table, size_t index)
{
	return (char *)table->rows + index * table->row_size;
}

/* The slot that has @key, or the empty one where it would go. */
static uint32_t *slot_of(const struct table *table, const void *key)
{
	for (size_t i = hash(key, table->key_size);; i++) {
		uint32_t *slot = &table->slots[i & (table->nr_slots - 1)];

		if (!*slot || same(row_at(table, *slot - 1), key, table->key_size))
			return slot;
	}
}

static void index_rows(struct table *table, size_t nr_slots)
{
	assert(table->key_size % sizeof(uint64_t) == 0 && nr_slots <= UINT32_MAX);
	free(table->slots);
	table->slots = memory_new(nr_slots, sizeof(*table->slots));
	table->nr_slots = nr_slots;
	for (size_t i = 0; i < table->count; i++)
		*slot_of(table, row_at(table, i)) = i + 1;
}

void *table_find(const struct table *table, const void *key)
{
	uint32_t slot = table->count ? *slot_of(table, key) : 0;

	return slot ? row_at(table, slot - 1) : NULL;
}

void *table_get(struct table *table, const void *key)
{
	void *row = table_find(table, key);

	if (row)
		return row;
	if (2 * table->count >= table->nr_slots)
		index_rows(table, table->nr_slots ? 2 * table->nr_slots : 16);
	table->rows =
		memory_reserve(table->rows, &table->capacity, table->count + 1, table->row_size);
	row = memset(row_at(table, table->count), 0, table->row_size);
	*slot_of(table, key) = ++table->count;
	return memcpy(row, key, table->key_size);
}

void table_sort(struct table *table, int (*compare)(const void *, const void *))
{
	if (!table->count)
		return;
	qsort(table->rows, table->count, table->row_size, compare);
	index_rows(table, table->nr_slots);
}

void table_free(struct table *table)
{
	free(table->rows);
	free(table->slots);
}

static int compare_text(const void *a, const void *b)
{
	return strcmp(a, b);
}

const char *strings_add(struct strings *strings, const char *text)
{
	const char **node = tfind(text, &strings->tree, compare_text);

	if (!node)
		node = tsearch(memory_copy_string(text), &strings->tree, compare_text);
	assert(node && "out of memory");
	return *node;
}

const char *strings_format(struct strings *strings, const char *format, ...)
{
	const char *name;
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	assert(length >= 0 && "out of memory");
	name = strings_add(strings, text);
	free(text);
	return name;
}

void strings_free(struct strings *strings)
{
	tdestroy(strings->tree, free);
}
