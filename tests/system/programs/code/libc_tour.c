/*
 * An ordinary, deterministic program. It is built in all four ways of linking, which differ in
 * where the code lies, who relocates it and how library functions are reached.
 */
#include <regex.h>

#include "check.h"

static int compare(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

int main(void)
{
	char *words[20];
	regex_t pattern;

	for (int i = 0; i < COUNT(words); i++)
		CHECK(asprintf(&words[i], "%lx-%g", work(i) % 4099, i / 7.0) > 0);
	qsort(words, COUNT(words), sizeof(words[0]), compare);
	CHECK(regcomp(&pattern, "[a-f].*5", REG_NOSUB) == 0);
	for (int i = 0; i < COUNT(words); i++) {
		printf("%s %d\n", words[i], regexec(&pattern, words[i], 0, NULL, 0));
		free(words[i]);
	}
	regfree(&pattern);
	return 0;
}
