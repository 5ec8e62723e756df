/* The keys of report --sort, by perf's names and by those in our JSON. */
#include "base/memory.h"
#include "cli/report/report.h"

static const struct {
	const char *name;
	enum view_key key;
} perf_names[] = {
	{ "sym", VIEW_FUNCTION }, { "symbol", VIEW_FUNCTION }, { "srcline", VIEW_LINE },
	{ "addr", VIEW_ADDRESS }, { "dso", VIEW_LIBRARY },     { "comm", VIEW_COMMAND },
};

/* NR_VIEW_KEYS if there is none. */
static enum view_key find_key(struct word word)
{
	enum view_key key = 0;

	for (size_t i = 0; i < ARRAY_SIZE(perf_names); i++)
		if (word_is(word, perf_names[i].name))
			return perf_names[i].key;
	while (key < NR_VIEW_KEYS && !word_is(word, view_key_names[key]))
		key++;
	return key;
}

static int add_key(struct report_sort *sort, struct word word, struct error *error)
{
	struct word end = word;
	const enum view_key key = find_key(word_split(&end, '_'));
	unsigned *keys = !end.text		? &sort->keys
			 : word_is(end, "from") ? &sort->from
			 : word_is(end, "to")	? &sort->to
						: NULL;

	if (key == NR_VIEW_KEYS || !keys)
		return error_set(error, "cannot sort by '%.*s'; choose from " REPORT_KEY_LIST,
				 WORD_ARGS(word));
	/* Two libraries may each have a function of one name. */
	*keys |= key == VIEW_FUNCTION ? VIEW_BY_FUNCTION : VIEW_BY(key);
	return 0;
}

int report_sort_add(struct report_sort *sort, const char *text, struct error *error)
{
	for (struct word rest = word_of(text); rest.text;)
		if (add_key(sort, word_split(&rest, ','), error))
			return -1;
	return 0;
}

unsigned report_sort_wants(const struct report_sort *sort)
{
	const unsigned keys = sort->keys | sort->from | sort->to;

	return (keys & VIEW_BY(VIEW_COMMAND) ? PROFILE_COMMANDS : 0) |
	       (keys & VIEW_BY(VIEW_PROCESS) ? PROFILE_PROCESSES : 0) |
	       (keys & VIEW_BY(VIEW_THREAD) ? PROFILE_THREADS : 0);
}
