/*
 * A hash table with linear probing, and a set of strings.
 *
 * Callers keep, sort and walk the rows as an array, so a library could only replace the index.
 * With one of Debian 12's in its place, reports on recordings of 13 to 90 MB took more CPU time:
 * GLib 9 to 10% more, khash 8 to 17%, stb_ds 22 to 32% and uthash 66 to 73%. The first two also
 * need a global variable to learn a key's size.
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

/* With the hash here, probing reads no other rows, which would miss the CPU's cache. */
struct table_slot {
	uint32_t hash;
	uint32_t number; /* the row's index + 1, or 0 */
};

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
static inline struct table_slot *slot_of(const struct table *table, const void *key, uint32_t hash)
{
	for (size_t i = hash;; i++) {
		struct table_slot *slot = &table->slots[i & (table->nr_slots - 1)];

		if (!slot->number || (slot->hash == hash &&
				      same(row_at(table, slot->number - 1), key, table->key_size)))
			return slot;
	}
}

static void index_rows(struct table *table, size_t nr_slots)
{
	assert(table->key_size % sizeof(uint64_t) == 0 && nr_slots <= UINT32_MAX);
	free(table->slots);
	table->slots = memory_new(nr_slots, sizeof(*table->slots));
	table->nr_slots = nr_slots;
	for (size_t i = 0; i < table->count; i++) {
		uint32_t hash = hash_words(row_at(table, i), table->key_size);

		*slot_of(table, row_at(table, i), hash) = (struct table_slot){ hash, i + 1 };
	}
}

void *table_find(const struct table *table, const void *key)
{
	uint32_t number =
		table->count ? slot_of(table, key, hash_words(key, table->key_size))->number : 0;

	return number ? row_at(table, number - 1) : NULL;
}

void *table_get(struct table *table, const void *key)
{
	uint32_t hash = hash_words(key, table->key_size);
	struct table_slot *slot;
	void *row;

	if (2 * table->count >= table->nr_slots)
		index_rows(table, table->nr_slots ? 2 * table->nr_slots : 16);
	slot = slot_of(table, key, hash);
	if (slot->number)
		return row_at(table, slot->number - 1);
	if (table->count == table->capacity)
		table->rows = memory_reserve(table->rows, &table->capacity, table->count + 1,
					     table->row_size);
	row = memset(row_at(table, table->count), 0, table->row_size);
	*slot = (struct table_slot){ hash, ++table->count };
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

static uint64_t hash_text(const char *text)
{
	size_t length = strlen(text), tail = length % sizeof(uint64_t);
	uint64_t words[2] = { hash_words(text, length - tail), 0 };

	memcpy(&words[1], text + length - tail, tail);
	return hash_words(words, sizeof(words));
}

const char *strings_find(const struct strings *strings, const char *text)
{
	for (uint64_t key = hash_text(text);; key++) {
		const struct string_row *row = table_find(&strings->table, &key);

		if (!row || !strcmp(row->text, text))
			return row ? row->text : NULL;
	}
}

const char *strings_add(struct strings *strings, const char *text)
{
	if (!strings->table.row_size)
		strings->table = TABLE_OF(struct string_row);
	for (uint64_t key = hash_text(text);; key++) {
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
