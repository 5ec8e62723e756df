/* What every call of the API does with its arguments. None of it allocates. */
#ifndef SKIDLESS_LIBRARY_ARGUMENTS_H
#define SKIDLESS_LIBRARY_ARGUMENTS_H

#include <skidless.h>

#include "arch/cpu.h"

/* Fills in @error, unless it is NULL. Returns -1. */
int fail(struct skidless_error *error, enum skidless_cause cause, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/*
 * Fills the @size bytes of @ours from the caller's size-tagged options, which may be NULL, or of an
 * older or a newer version. Returns 0 or -1.
 */
int arguments_copy(void *ours, size_t size, const void *theirs, struct skidless_error *error);
int arguments_check_flags(uint64_t flags, uint64_t known, struct skidless_error *error);
/* The CPU called @model, or the default one for NULL. Returns NULL if there is none. */
const struct cpu *arguments_cpu(const char *model, struct skidless_error *error);

#endif
