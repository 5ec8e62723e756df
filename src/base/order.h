/* Sorting and searching arrays. */
#ifndef SKIDLESS_BASE_ORDER_H
#define SKIDLESS_BASE_ORDER_H

#include <stdlib.h>

/* For the comparisons of sorts: -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* qsort() may not be given the null pointer of an empty vector. */
#define VECTOR_SORT(vector, compare)                                                      \
	do {                                                                              \
		if ((vector)->items)                                                      \
			qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), \
			      compare);                                                   \
	} while (0)

/* For how many values of @index below @count the @condition holds. Those must come first. */
#define PARTITION_POINT(index, count, condition)                         \
	({                                                               \
		size_t low_ = 0, high_ = (count);                        \
		while (low_ < high_) {                                   \
			const size_t(index) = low_ + (high_ - low_) / 2; \
			if (condition)                                   \
				low_ = (index) + 1;                      \
			else                                             \
				high_ = (index);                         \
		}                                                        \
		low_;                                                    \
	})

#endif
