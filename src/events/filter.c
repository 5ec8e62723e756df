/* Parses perf's -j words. */
#include "base/memory.h"
#include "driver/branch_filter.h"
#include "events/events.h"
#include "events/words.h"

#define NO_TSX "the model has no transactional memory"

static const struct filter_word {
	const char *name;
	uint32_t bit;
	bool privileged; /* a ring that we do not see; harmless beside "u" */
	const char *refusal;
} filter_words[] = {
	{ "any", .bit = BRANCH_ANY },
	{ "any_call", .bit = BRANCH_ANY_CALL },
	{ "any_ret", .bit = BRANCH_ANY_RETURN },
	{ "ind_call", .bit = BRANCH_INDIRECT_CALL },
	{ "ind_jmp", .bit = BRANCH_INDIRECT_JUMP },
	{ "call", .bit = BRANCH_CALL },
	{ "cond", .bit = BRANCH_CONDITIONAL },
	{ "stack", .bit = BRANCH_CALL_STACK },
	{ "call_stack", .bit = BRANCH_CALL_STACK },
	{ "counter", .bit = BRANCH_COUNTERS },
	{ "u", .bit = BRANCH_USER },
	{ "no_flags", .bit = BRANCH_NO_FLAGS },
	{ "no_cycles", .bit = BRANCH_NO_CYCLES },
	{ "save_type", .bit = BRANCH_SAVE_TYPE },
	{ "k", .privileged = true },
	{ "hv", .privileged = true },
	{ "abort_tx", .refusal = NO_TSX },
	{ "in_tx", .refusal = NO_TSX },
	{ "no_tx", .refusal = NO_TSX },
	{ "hw_index", .refusal = "an architectural LBR has no index" },
	{ "priv", .refusal = "Intel's LBR does not record it, and every branch is in user mode" },
};

static const struct filter_word *find_word(struct word word, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(filter_words); i++) {
		const struct filter_word *row = &filter_words[i];

		if (!word_is(word, row->name))
			continue;
		if (!row->refusal)
			return row;
		error_set(error, "cannot use branch filter '%s': %s", row->name, row->refusal);
		return NULL;
	}
	error_set(error,
		  "unknown branch filter '%.*s'; choose from any, any_call, any_ret, call, cond, "
		  "ind_call, ind_jmp, stack, counter, u, no_flags, no_cycles and save_type",
		  WORD_ARGS(word));
	return NULL;
}

int events_parse_filter(uint64_t *filter, const char *text, struct error *error)
{
	const char *privileged = NULL;
	uint64_t bits = 0;

	if (words_check(text, "the branch filter", error))
		return -1;
	for (struct word rest = word_of(text); rest.text;) {
		const struct filter_word *row = find_word(word_split(&rest, ','), error);

		if (!row)
			return -1;
		bits |= row->bit;
		if (row->privileged)
			privileged = row->name;
	}
	if (privileged && !((*filter | bits) & BRANCH_USER))
		return error_set(
			error,
			"cannot use branch filter '%s' without 'u': the model sees user mode only",
			privileged);
	*filter |= bits;
	return 0;
}

uint64_t events_complete_filter(uint64_t filter)
{
	if (!filter)
		return 0;
	if (filter & BRANCH_CALL_STACK)
		filter |= BRANCH_NO_FLAGS | BRANCH_NO_CYCLES;
	return filter | BRANCH_USER | (branch_filter_classes(filter) ? 0 : BRANCH_ANY);
}

uint64_t event_branch_filter(const struct event *event, uint64_t common)
{
	uint64_t own = event->spec.branch_filter;

	if (branch_filter_classes(own))
		return events_complete_filter(own);
	return own | events_complete_filter(common);
}
