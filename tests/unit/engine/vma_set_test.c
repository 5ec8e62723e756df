/* A set of regions answers as an array with an entry for each page does. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "engine/mappings/vma_set.h"

#define NR_PAGES 256
#define AT(page) ((uint64_t)(page)*0x1000)

static unsigned short seed[3] = { 1, 2, 3 };
static struct vma *owners[NR_PAGES];

static void own(const struct vma *vma, struct vma *owner)
{
	for (uint64_t at = vma->mapping.start; at < vma->mapping.end; at += AT(1))
		owners[at / AT(1)] = owner;
}

/* Removes the region at @page, or starts one there. */
static void toggle(struct vma_set *set, int page)
{
	const struct mapping whole = { .end = AT(NR_PAGES),
				       .inode = 1,
				       .path = "file",
				       .prot = nrand48(seed) % 2 ? PROT_EXEC : PROT_READ };
	struct vma *vma = owners[page];
	int end = page + 1;

	if (vma) {
		own(vma, NULL);
		vma_set_remove(set, vma);
		return;
	}
	while (end < NR_PAGES && !owners[end] && nrand48(seed) % 4)
		end++;
	vma = vma_set_add(set, &whole, AT(page), AT(end));
	assert_int_equal(vma->mapping.offset, AT(page));
	own(vma, vma);
}

static void check_range(const struct vma_set *set, int start, int end)
{
	const struct vma *first = NULL, *last = NULL, *here = owners[start];

	for (int page = start; page < end; page++) {
		first = first ?: owners[page];
		last = owners[page] ?: last;
	}
	assert_ptr_equal(vma_set_first(set, AT(start), AT(end)), first);
	assert_ptr_equal(vma_set_last(set, AT(start), AT(end)), last);
	assert_ptr_equal(vma_at(set, AT(start + 1) - 1),
			 here && here->mapping.prot == PROT_EXEC ? here : NULL);
}

static void check_list(const struct vma_set *set)
{
	const struct vma *vma;
	uint64_t size = 0;

	FOR_EACH_VMA(vma, set)
		size += vma->mapping.end - vma->mapping.start;
	for (int page = 0; page < NR_PAGES; page++)
		size -= AT(!!owners[page]);
	assert_int_equal(size, 0);
}

static void random_changes_leave_it_like_the_array(void **state)
{
	struct vma_set set = { 0 };

	(void)state;
	for (int round = 0; round < 10000; round++) {
		toggle(&set, (int)(nrand48(seed) % NR_PAGES));
		check_range(&set, (int)(nrand48(seed) % NR_PAGES),
			    (int)(nrand48(seed) % (NR_PAGES + 1)));
		check_list(&set);
	}
	vma_set_clear(&set);
	assert_null(vma_set_first(&set, 0, UINT64_MAX));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_changes_leave_it_like_the_array),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
