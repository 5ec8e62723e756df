/* What the file behind a unit says about its code. */
#ifndef SKIDLESS_ENGINE_SUPERVISE_OBJECT_H
#define SKIDLESS_ENGINE_SUPERVISE_OBJECT_H

#include "engine/engine.h"
#include "engine/translate/unit.h"

/* Where the table of restartable sequences is, given one @mapping of the file. @size may be 0. */
uint64_t object_find_sequences(const char *path, const struct engine_mapping *mapping,
			       uint64_t *size);

/* Gives @unit, which maps @path as @mapping, the hooks of @names and of the functions that wait. */
void object_find_hooks(struct unit *unit, const char *path, const struct engine_mapping *mapping,
		       const char *const *names);
/* Whether one object names another among the libraries that it needs. */
bool object_needs(const char *path, const char *library_path);

#endif
