/* What the file behind a unit says about its code. */
#ifndef SKIDLESS_ENGINE_SUPERVISE_OBJECT_H
#define SKIDLESS_ENGINE_SUPERVISE_OBJECT_H

#include "engine/engine.h"
#include "engine/translate/unit.h"

/* The kernel aborts such a sequence by its address, so a translated one would not be atomic. */
bool object_has_restartable_sequences(const char *path);

/* Gives @unit, which maps @path as @mapping, the hooks of @names and of the functions that wait. */
void object_find_hooks(struct unit *unit, const char *path, const struct engine_mapping *mapping,
		       const char *const *names);
/* Whether one object names another among the libraries that it needs. */
bool object_needs(const char *path, const char *library_path);

#endif
