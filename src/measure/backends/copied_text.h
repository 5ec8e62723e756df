/*
 * Some programs replace their code with a copy in anonymous memory, to have it on huge pages. A
 * recording shows the copy as the file that it stands for, so that every reader can name it.
 */
#ifndef SKIDLESS_MEASURE_BACKENDS_COPIED_TEXT_H
#define SKIDLESS_MEASURE_BACKENDS_COPIED_TEXT_H

#include <stdbool.h>

#include "base/memory.h"
#include "base/table.h"
#include "engine/engine.h"

/* For one process. Zero is empty. */
struct copied_text {
	VECTOR(struct mapping) segments; /* where the code of its ELF files belongs */
	struct strings paths;
	bool is_current;
};

typedef void copied_text_write(void *user, const struct mapping *mapping);

/* Passes a new mapping of @tid to @write: as it is, or in pieces if some are such copies. */
void copied_text_restore(struct copied_text *text, pid_t tid, const struct mapping *mapping,
			 copied_text_write *write, void *user);
void copied_text_clear(struct copied_text *text);

#endif
