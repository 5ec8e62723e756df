/* Names the data that a memory sample touched. */
#ifndef SKIDLESS_SYMBOLS_RECORDED_DATA_OBJECT_H
#define SKIDLESS_SYMBOLS_RECORDED_DATA_OBJECT_H

#include "symbols/recorded/resolver.h"

enum data_kind {
	DATA_UNKNOWN,
	DATA_VARIABLE,
	DATA_HEAP_BLOCK,
	DATA_STACK,
	DATA_FILE,
	DATA_OTHER, /* of a mapping that holds none of those */
};

struct data_object {
	enum data_kind kind;
	const char *name;     /* the resolver's; heap blocks from one line share theirs */
	uint64_t start, size; /* of a variable or heap block; else 0 */

	struct binary *binary; /* of a variable, and the sample's address in that file's terms */
	uint64_t address;
};

struct data_object data_object_of(struct resolver *resolver, const struct recorded_sample *sample);
/* As binary_field(). Its name is NULL unless @object is a variable. */
struct symbol data_object_field(const struct data_object *object, uint64_t max_length);
const char *data_kind_name(enum data_kind kind);

#endif
