/* C++ and Rust names as people write them. */
#ifndef SKIDLESS_SYMBOLS_DEMANGLE_H
#define SKIDLESS_SYMBOLS_DEMANGLE_H

#include "base/table.h"

/* The name without its parameters and its symbol version, from @names. */
const char *demangle(struct strings *names, const char *raw);

#endif
