/* For loops over the words of a trace, eight at a time. */
#ifndef SKIDLESS_MODEL_WORDS_H
#define SKIDLESS_MODEL_WORDS_H

#define WORDS_IN_VECTOR 8
#define WORD_VECTOR	__attribute__((vector_size(8 * WORDS_IN_VECTOR)))

/* The function is compiled for each, and the loader picks the widest that the host has. */
#define FOR_EACH_VECTOR_WIDTH __attribute__((target_clones("avx512f", "avx2", "default")))

#endif
