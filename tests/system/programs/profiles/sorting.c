/* Sorts, searches and formats random numbers: a mix of easy branches and hopeless ones. */
#include "check.h"

static int compare(const void *left, const void *right)
{
	return strcmp(left, right);
}

int main(void)
{
	static char words[2000][16];
	unsigned short state[3] = { 1, 2, 3 };

	for (int round = 0; round < 100; round++) {
		for (int i = 0; i < COUNT(words); i++)
			snprintf(words[i], sizeof(words[i]), "%ld", nrand48(state) >> i % 20);
		qsort(words, COUNT(words), sizeof(words[0]), compare);
		for (int i = 0; i < COUNT(words); i++)
			CHECK(bsearch(words[i], words, COUNT(words), sizeof(words[0]), compare));
	}
	return 0;
}
