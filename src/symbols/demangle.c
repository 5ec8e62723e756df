/* Demangling. It has a file to itself, as libiberty's header defines macros that ours do too. */
#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

const char *demangle(struct strings *names, const char *raw)
{
	char *unversioned = xstrndup(raw, strcspn(raw, "@"));
	char *demangled = cplus_demangle(unversioned, DMGL_AUTO);
	const char *name = strings_add(names, demangled ?: unversioned);

	free(demangled);
	free(unversioned);
	return name;
}
