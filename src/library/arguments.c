/* The version of the library, and the options of callers that were built for another. */
#include "library/arguments.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "measure/request/names.h"

#define MAX_OPTIONS_SIZE 4096

const char *skidless_version(void)
{
	return SKIDLESS_VERSION;
}

int fail(struct skidless_error *error, enum skidless_cause cause, const char *format, ...)
{
	va_list args;

	if (!error)
		return -1;
	error->cause = cause;
	va_start(args, format);
	vsnprintf(error->message, sizeof(error->message), format, args);
	va_end(args);
	return -1;
}

int arguments_copy(void *ours, size_t size, const void *theirs, struct skidless_error *error)
{
	size_t given = theirs ? *(const size_t *)theirs : 0;

	memset(ours, 0, size);
	if (!theirs)
		return 0;
	/* Every member is a word, so any other size would cut one in two. */
	if (!given || given % sizeof(uint64_t) || given > MAX_OPTIONS_SIZE)
		return fail(error, SKIDLESS_FAILED,
			    "the options have a size of %zu; set it to the size of their struct",
			    given);
	for (size_t i = size; i < given; i++)
		if (((const char *)theirs)[i])
			return fail(error, SKIDLESS_FAILED,
				    "the option at byte %zu is newer than libskidless %s", i,
				    SKIDLESS_VERSION);
	memcpy(ours, theirs, MIN(size, given));
	return 0;
}

int arguments_check_flags(uint64_t flags, uint64_t known, struct skidless_error *error)
{
	if (flags & ~known)
		return fail(error, SKIDLESS_FAILED,
			    "libskidless %s does not know the flags %#" PRIx64, SKIDLESS_VERSION,
			    flags & ~known);
	return 0;
}

const struct cpu *arguments_cpu(const char *model, struct skidless_error *error)
{
	struct error cause;
	const struct cpu *cpu = names_find_cpu(model ?: CPU_DEFAULT, &cause);

	if (!cpu)
		fail(error, SKIDLESS_FAILED, "%s", cause.message);
	return cpu;
}
