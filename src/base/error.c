/* Formatting of error messages. */
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 3, 0))) static void fill(struct error *error, enum error_kind kind,
						       const char *format, va_list args)
{
	error->kind = kind;
	vsnprintf(error->message, sizeof(error->message), format, args);
	error->cause_length = (int)strcspn(error->message, ";");
}

int error_set(struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fill(error, ERROR_FAILED, format, args);
	va_end(args);
	return -1;
}

int error_set_kind(struct error *error, enum error_kind kind, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fill(error, kind, format, args);
	va_end(args);
	return -1;
}

int error_set_exec(struct error *error, const char *program, int cause)
{
	return error_set_kind(error, cause == ENOENT ? ERROR_NO_PROGRAM : ERROR_CANNOT_EXECUTE,
			      "cannot run %s: %s", program, strerror(cause));
}
