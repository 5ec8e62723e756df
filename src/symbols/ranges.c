/* Sorted ranges of addresses. */
#include "base/order.h"
#include "symbols/internal.h"

struct address_range *ranges_find(const struct address_ranges *ranges, uint64_t address)
{
	size_t count = PARTITION_POINT(i, ranges->count, ranges->items[i].start <= address);

	return count && address < ranges->items[count - 1].end ? &ranges->items[count - 1] : NULL;
}

int ranges_compare(const void *left, const void *right)
{
	const struct address_range *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->end, b->end);
}
