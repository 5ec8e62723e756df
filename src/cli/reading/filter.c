/* The filters of the commands that read a recording: their syntax, and what they let pass. */
#include "cli/reading/filter.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

static const struct {
	const char *option, *form;
	uint64_t field; /* that samples need for it */
} kinds[NR_FILTER_KINDS] = {
	[FILTER_EVENT] = { "--event", "names of events, such as cycles,instructions", 0 },
	[FILTER_COMM] = { "--comm", "names of threads, such as make,cc1", PERF_SAMPLE_TID },
	[FILTER_PID] = { "--pid", "numbers, such as 120,125", PERF_SAMPLE_TID },
	[FILTER_TID] = { "--tid", "numbers, such as 120,125", PERF_SAMPLE_TID },
	[FILTER_CPU] = { "--cpu", "numbers, such as 0,4-7", PERF_SAMPLE_CPU },
	[FILTER_TIME] = { "--time", "START,END in seconds as script prints them, such as 12.5,13",
			  PERF_SAMPLE_TIME },
};

/* Leaves @time alone if @word is empty. A double would lose the nanoseconds. */
static bool read_time(struct word word, uint64_t *time)
{
	uint64_t sum = 0, unit = SECOND;
	bool in_fraction = false;

	for (const char *at = word.text; at < word.text + word.length; at++) {
		if (*at == '.' && !in_fraction)
			in_fraction = true;
		else if (!isdigit((unsigned char)*at) ||
			 (!in_fraction && sum > UINT64_MAX / 10 - SECOND))
			return false;
		else if (in_fraction)
			sum += (*at - '0') * (unit /= 10);
		else
			sum = sum * 10 + (*at - '0') * SECOND;
		*time = sum;
	}
	return true;
}

static bool take_times(struct word *rest, struct filter_term *term)
{
	term->last = UINT64_MAX;
	return read_time(word_split(rest, ','), &term->first) && rest->text &&
	       read_time(word_split(rest, ','), &term->last) && !rest->text;
}

static bool take_numbers(struct word *rest, struct filter_term *term)
{
	struct word range = word_split(rest, ',');

	if (!word_to_number(word_split(&range, '-'), &term->first))
		return false;
	term->last = term->first;
	return !range.text || word_to_number(word_split(&range, ','), &term->last);
}

/* The commas of cpu/mem-loads,ldlat=30/P are part of the name. */
static struct word take_event(struct word *rest)
{
	const char *start = rest->text;
	struct word name;
	size_t slashes = 0;

	do {
		name = word_split(rest, ',');
		for (int i = 0; i < name.length; i++)
			slashes += name.text[i] == '/';
	} while (slashes % 2 && rest->text);
	return word_between(start, name.text + name.length);
}

static bool take_term(enum filter_kind kind, struct word *rest, struct filter_term *term)
{
	if (kind == FILTER_TIME)
		return take_times(rest, term);
	if (kind != FILTER_EVENT && kind != FILTER_COMM)
		return take_numbers(rest, term);
	term->name = kind == FILTER_EVENT ? take_event(rest) : word_split(rest, ',');
	return term->name.length;
}

int filter_add(struct filter *filter, enum filter_kind kind, const char *text, struct error *error)
{
	for (struct word rest = word_of(text); rest.text;) {
		struct filter_term term = { 0 };

		if (!take_term(kind, &rest, &term))
			return error_set(error, "%s takes %s, not '%s'", kinds[kind].option,
					 kinds[kind].form, text);
		if (term.first > term.last)
			return error_set(error, "%s %s ends before it starts", kinds[kind].option,
					 text);
		VECTOR_PUSH(&filter->terms[kind], term);
	}
	return 0;
}

void filter_free(struct filter *filter)
{
	for (enum filter_kind kind = 0; kind < NR_FILTER_KINDS; kind++)
		free(filter->terms[kind].items);
}

static bool has_number(const struct filter *filter, enum filter_kind kind, uint64_t number)
{
	const struct filter_term *terms = filter->terms[kind].items;

	for (size_t i = 0; i < filter->terms[kind].count; i++)
		if (terms[i].first <= number && number <= terms[i].last)
			return true;
	return !filter->terms[kind].count;
}

static bool has_thread_name(const struct selection *selection, const struct recorded_sample *sample)
{
	const struct filter *filter = selection->filter;

	for (size_t i = 0; i < filter->terms[FILTER_COMM].count; i++)
		if (word_is(filter->terms[FILTER_COMM].items[i].name, sample->thread_name ?: ""))
			return true;
	return !filter->terms[FILTER_COMM].count;
}

static bool passes(void *user, const struct recorded_sample *sample)
{
	struct selection *selection = user;
	const struct filter *filter = selection->filter;
	bool passes = selection->events[sample->event->index] &&
		      has_number(filter, FILTER_PID, sample->pid) &&
		      has_number(filter, FILTER_TID, sample->tid) &&
		      has_number(filter, FILTER_CPU, sample->cpu) &&
		      has_number(filter, FILTER_TIME, sample->time) &&
		      has_thread_name(selection, sample);

	selection->has_passed |= passes;
	selection->has_refused |= !passes;
	return passes;
}

/* "cycles" names cycles:u and cpu_core/cycles:ppp/ too, but not ref-cycles. */
static bool names_event(struct word name, const char *event)
{
	for (const char *at = event; at; at = strchr(at, '/') ? strchr(at, '/') + 1 : NULL)
		if (!strncasecmp(at, name.text, name.length) && strchr(":/, ", at[name.length]))
			return true;
	return false;
}

static int select_event(struct selection *selection, struct word name, struct error *error)
{
	const struct recording_info *info = recording_info(selection->recording);
	bool is_found = false;

	for (size_t i = 0; i < info->nr_events; i++)
		if (names_event(name, info->events[i].name) ||
		    names_event(name, info->events[info->events[i].merged_into].common_name))
			is_found = selection->events[i] = true;
	if (is_found)
		return 0;
	return error_set(error, "%s has no event '%.*s'; 'skidless report --summary' lists them",
			 info->name, WORD_ARGS(name));
}

int selection_start(struct selection *selection, const struct filter *filter,
		    struct recording *recording, struct error *error)
{
	const struct recording_info *info = recording_info(recording);

	*selection = (struct selection){ .filter = filter,
					 .recording = recording,
					 .events = memory_new(info->nr_events, sizeof(bool)) };
	for (size_t i = 0; i < info->nr_events; i++)
		selection->events[i] = !filter->terms[FILTER_EVENT].count;
	for (enum filter_kind kind = 0; kind < NR_FILTER_KINDS; kind++)
		if (filter->terms[kind].count && kinds[kind].field & ~info->fields)
			return error_set(error, "the samples of %s lack the field that %s needs",
					 info->name, kinds[kind].option);
	/* Merged first, so that the name of a merged event selects it on every type of core. */
	recording_merge_cores(recording, NULL);
	for (size_t i = 0; i < filter->terms[FILTER_EVENT].count; i++)
		if (select_event(selection, filter->terms[FILTER_EVENT].items[i].name, error))
			return -1;
	for (enum filter_kind kind = 0; kind < NR_FILTER_KINDS; kind++)
		if (filter->terms[kind].count)
			recording_select(recording, passes, selection);
	recording_merge_cores(recording, selection->events);
	return 0;
}

void selection_free(struct selection *selection)
{
	free(selection->events);
}
