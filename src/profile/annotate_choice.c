/* Finds the function that the user means, or lists those with similar names. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/order.h"
#include "events/words.h"
#include "profile/annotate.h"

#define MAX_OFFERED 5

/* From the shortest to the most specific. */
enum name_form {
	BY_NAME,
	BY_LIBRARY, /* name@libc.so.6 */
	BY_ADDRESS, /* name@0x1139 */
	NR_SPELLINGS,
};

struct candidate {
	const struct seen_function *function;
	unsigned distance;
};

struct choice {
	struct strings *names;
	const struct table *functions;
	VECTOR(struct candidate) candidates;
};

static const char *spell(struct strings *names, const struct seen_function *function,
			 enum name_form spelling)
{
	if (spelling == BY_LIBRARY)
		return strings_format(names, "%s@%s", function->key.name, function->library);
	if (spelling == BY_ADDRESS)
		return strings_format(names, "%s@0x%" PRIx64, function->key.name,
				      function->key.start);
	return function->key.name;
}

static const char *shortest_spelling(const struct choice *choice,
				     const struct seen_function *function)
{
	enum name_form spelling = BY_NAME;

	TABLE_FOR_EACH(struct seen_function, other, choice->functions)
		if (other != function && other->key.name == function->key.name &&
		    spelling != BY_ADDRESS)
			spelling = other->library == function->library ? BY_ADDRESS : BY_LIBRARY;
	return spell(choice->names, function, spelling);
}

static void gather(struct choice *choice, const char *wanted,
		   int (*compare)(const char *, const char *))
{
	enum name_form count = strchr(wanted, '@') ? NR_SPELLINGS : BY_LIBRARY;

	TABLE_FOR_EACH(struct seen_function, function, choice->functions)
		for (enum name_form spelling = 0; spelling < count; spelling++)
			if (!compare(wanted, spell(choice->names, function, spelling)))
				VECTOR_PUSH(&choice->candidates, (struct candidate){ function, 0 });
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order =
		COMPARE(a->distance, b->distance)
			?: COMPARE(strlen(a->function->key.name), strlen(b->function->key.name));

	return order ?: COMPARE(a->function, b->function);
}

static unsigned distance_to(struct word wanted, const char *name)
{
	char start[WORD_MAX_NAME + 1];

	snprintf(start, sizeof(start), "%s", name);
	return word_occurs_in(wanted, name) ? 0 : word_distance(wanted, start);
}

static void gather_nearest(struct choice *choice, const char *wanted)
{
	struct word name = { wanted, (int)strnlen(wanted, WORD_MAX_NAME) };

	TABLE_FOR_EACH(struct seen_function, function, choice->functions)
		VECTOR_PUSH(&choice->candidates,
			    (struct candidate){ function, distance_to(name, function->key.name) });
	VECTOR_SORT(&choice->candidates, compare_candidates);
}

static const char *offer(const struct choice *choice)
{
	const char *list = "";

	for (size_t i = 0; i < choice->candidates.count && i < MAX_OFFERED; i++)
		list = strings_format(
			choice->names, "%s%s%s", list, i ? ", " : "",
			shortest_spelling(choice, choice->candidates.items[i].function));
	return list;
}

static void refuse(struct choice *choice, const char *wanted, struct error *error)
{
	if (choice->candidates.count) {
		error_set(error, "%zu functions are named '%s'; choose one, such as %s",
			  choice->candidates.count, wanted, offer(choice));
		return;
	}
	gather_nearest(choice, wanted);
	error_set(error, "no sample lies in a function named '%s'; %s%s", wanted,
		  choice->candidates.count ? "the nearest are "
					   : "none of the sampled code has a name",
		  offer(choice));
}

const struct seen_function *annotate_choose(struct strings *names, const struct table *functions,
					    const char *named, struct error *error)
{
	struct choice choice = { .names = names, .functions = functions };
	const char *wanted = strings_format(choice.names, "%.*s", WORD_ARGS(word_of(named)));
	const struct seen_function *function = NULL;

	gather(&choice, wanted, strcmp);
	if (!choice.candidates.count)
		gather(&choice, wanted, strcasecmp);
	if (choice.candidates.count == 1)
		function = choice.candidates.items->function;
	else
		refuse(&choice, wanted, error);
	free(choice.candidates.items);
	return function;
}
