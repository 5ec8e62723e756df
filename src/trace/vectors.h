/* For loops over the memrefs of a trace, eight at a time. */
#ifndef SKIDLESS_TRACE_VECTORS_H
#define SKIDLESS_TRACE_VECTORS_H

#define MEMREFS_IN_VECTOR 8
#define MEMREF_VECTOR	  __attribute__((vector_size(8 * MEMREFS_IN_VECTOR)))

/* The function is compiled for each, and the loader picks the widest that the host has. */
#define FOR_EACH_VECTOR_WIDTH __attribute__((target_clones("avx512f", "avx2", "default")))

#endif
