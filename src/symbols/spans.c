/* Sorted ranges of addresses. */
#include "base/order.h"
#include "symbols/internal.h"

struct span *spans_find(const struct spans *spans, uint64_t address)
{
	size_t count = PARTITION_POINT(i, spans->count, spans->items[i].start <= address);

	return count && address < spans->items[count - 1].end ? &spans->items[count - 1] : NULL;
}

int spans_compare(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->end, b->end);
}
