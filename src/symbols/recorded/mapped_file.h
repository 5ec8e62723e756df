/* Finds what names the code of a mapping, and makes sure that it is what ran. */
#ifndef SKIDLESS_SYMBOLS_RECORDED_MAPPED_FILE_H
#define SKIDLESS_SYMBOLS_RECORDED_MAPPED_FILE_H

#include "symbols/recorded/resolver.h"

enum mapped_kind {
	MAPPED_FILE,
	MAPPED_VDSO,
	MAPPED_KERNEL, /* or a module */
	MAPPED_JIT,    /* anonymous memory with code in it */
	MAPPED_MEMORY,
};

enum mapped_kind mapped_kind_of(const struct recorded_mapping *mapping);
/* As perf names it: "[kernel.kallsyms]", "/tmp/perf-12.map" or its own path. */
const char *mapped_path(struct resolver *resolver, const struct recorded_mapping *mapping);
/* Fills in all of @file but its key. */
void mapped_file_open(struct resolver *resolver, const struct recorded_mapping *mapping,
		      struct resolved_file *file);

#endif
