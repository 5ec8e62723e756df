/* A hash table of rows that start with their key, and a set of strings that compare by address. */
#ifndef SKIDLESS_BASE_TABLE_H
#define SKIDLESS_BASE_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct table {
	size_t key_size; /* a multiple of 8, with no padding */
	size_t row_size;
	void *rows; /* an array, in the order of their arrival */
	size_t count, capacity;
	struct table_slot *slots;
	size_t nr_slots;
};

/* An empty table of @type, whose first member is named key. */
#define TABLE_OF(type)                                                     \
	((struct table){ .key_size = sizeof(__typeof__(((type *)0)->key)), \
			 .row_size = sizeof(type) })

#define TABLE_FOR_EACH(type, row, table)              \
	for (__typeof__(type) *(row) = (table)->rows; \
	     (row) && (row) < (__typeof__(type) *)(table)->rows + (table)->count; (row)++)

/* The row, or NULL. Rows move when one is added. */
void *table_find(const struct table *table, const void *key);
/* The row; a new one is zero but for its key. */
void *table_get(struct table *table, const void *key);
/* Sorts the rows as qsort() does. They can still be found. */
void table_sort(struct table *table, int (*compare)(const void *, const void *));
void table_free(struct table *table);

/* Zero is empty. */
struct strings {
	struct table table;
};

/* Both return the set's one copy of the text, which lasts as long as the set. */
const char *strings_add(struct strings *strings, const char *text);
const char *strings_format(struct strings *strings, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* That copy, or NULL. */
const char *strings_find(const struct strings *strings, const char *text);
void strings_free(struct strings *strings);

#endif
