/* Does the arithmetic of looking words up beforehand, where vectors can do it. */
#include "model/memory/shortcut.h"

#include <string.h>

#include "model/words.h"

#define INDEX_SHIFT 32 /* in a probe that is taken for one number */
#define CLASS_SHIFT (TRACE_TAG_SHIFT + TAG_CLASS_SHIFT)

/* Moves the @bits bits at @from in each of @words up to @to, and clears the others. */
#define FIELD(words, from, bits, to)                                                               \
	(((from) < (to) ? (words) << (((to) - (from)) & 63) : (words) >> (((from) - (to)) & 63)) & \
	 ((1ULL << (bits)) - 1) << (to))

/* shortcut_key() and shortcut_index(), of a word or of a vector of them. */
#define PROBES(words)                                                                    \
	(FIELD(words, 16, 32, 0) | 1 |                                                   \
	 FIELD(words, CACHE_LINE_SHIFT, SHORTCUT_BITS, INDEX_SHIFT) |                    \
	 FIELD(words, CLASS_SHIFT, 2, INDEX_SHIFT + SHORTCUT_BITS) |                     \
	 FIELD(((words) + FIELD(words, TRACE_TAG_SHIFT, CACHE_LINE_SHIFT, 0)) ^ (words), \
	       CACHE_LINE_SHIFT, 1, INDEX_SHIFT + SPLIT_SHIFT))

FOR_EACH_VECTOR_WIDTH static void make(struct probe *probes, const uint64_t *words, size_t count)
{
	size_t i = 0;

	for (; i + WORDS_IN_VECTOR <= count; i += WORDS_IN_VECTOR) {
		uint64_t WORD_VECTOR some;

		memcpy(&some, words + i, sizeof(some));
		some = PROBES(some);
		memcpy(probes + i, &some, sizeof(some));
	}
	for (; i < count; i++)
		memcpy(probes + i, &(uint64_t){ PROBES(words[i]) }, sizeof(*probes));
}

void probes_make(struct probe *probes, const uint64_t *words, size_t count)
{
	make(probes, words, count);
	probes[count] = (struct probe){ 1, 1 << SPLIT_SHIFT };
}
