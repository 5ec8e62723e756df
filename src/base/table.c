/*
 * A hash table with linear probing, and a set of strings.
 *
 * Callers keep, sort and walk the rows as an array, so a library could only replace the index.
 * With Debian 12's in its place, reports on recordings of 13 to 90 MB took more CPU time: khash 3
 * to 15% more, GLib 4 to 8%, stb_ds 22 to 33% and uthash 57 to 73%. The first two also need global
 * variables to learn a key's size, and the last two take 16 to 42% more memory.
 */
#include "base/table.h"

#include <assert.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"

struct string_row {
	uint64_t key; /* the hash of the text, or the next number that another text has not taken */
	char *text;
};

static bool same(const char *a, const char *b, size_t size)
{
	for (size_t i = 0; i < size; i += sizeof(uint64_t))
		if (memcmp(a + i, b + i, sizeof(uint64_t)) != 0)
			return false;
	return true;
}

static void *row_at(const struct table *table, size_t index)
{
	return (char *)table->rows + index * table->row_size;
}

/* The slot that has @key, or the empty one where it would go. */
static inline uint32_t *slot_of(const struct table *table, const void *key)
{
	for (size_t i = hash_words(key, table->key_size);; i++) {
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
	uint32_t *slot;
	void *row;

	if (2 * table->count >= table->nr_slots)
		index_rows(table, table->nr_slots ? 2 * table->nr_slots : 16);
	slot = slot_of(table, key);
	if (*slot)
		return row_at(table, *slot - 1);
	if (table->count == table->capacity)
		table->rows = memory_reserve(table->rows, &table->capacity, table->count + 1,
					     table->row_size);
	row = memset(row_at(table, table->count), 0, table->row_size);
	*slot = ++table->count;
	return memcpy(row, key, table->key_size);
}

/* Later slots move back to close the gap, so that searches need no tombstones. */
void table_remove(struct table *table, void *row)
{
	size_t mask = table->nr_slots - 1, gap = slot_of(table, row) - table->slots;
	uint32_t *slots = table->slots, number = slots[gap];
	const void *last = row_at(table, --table->count);

	for (size_t i = (gap + 1) & mask; slots[i]; i = (i + 1) & mask) {
		size_t home = hash_words(row_at(table, slots[i] - 1), table->key_size);

		if (((i - home) & mask) >= ((i - gap) & mask)) {
			slots[gap] = slots[i];
			gap = i;
		}
	}
	slots[gap] = 0;
	if (row == last)
		return;
	*slot_of(table, last) = number;
	memcpy(row, last, table->row_size);
}

struct table table_copy(const struct table *table)
{
	struct table copy = { .key_size = table->key_size, .row_size = table->row_size };

	for (size_t i = 0; i < table->count; i++)
		memcpy(table_get(&copy, row_at(table, i)), row_at(table, i), table->row_size);
	return copy;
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

const char *strings_add(struct strings *strings, const char *text)
{
	size_t length = strlen(text), tail = length % sizeof(uint64_t);
	uint64_t words[2] = { hash_words(text, length - tail), 0 };

	if (!strings->table.row_size)
		strings->table = TABLE_OF(struct string_row);
	memcpy(&words[1], text + length - tail, tail);
	for (uint64_t key = hash_words(words, sizeof(words));; key++) {
		struct string_row *row = table_get(&strings->table, &key);

		if (!row->text)
			row->text = memory_copy_string(text);
		if (!strcmp(row->text, text))
			return row->text;
	}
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
	TABLE_FOR_EACH(struct string_row, row, &strings->table)
		free(row->text);
	table_free(&strings->table);
}
