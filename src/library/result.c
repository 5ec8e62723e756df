/* Results: how the worker sends one, and how the caller looks at it. */
#include "library/result.h"

#include <stdlib.h>

#include "library/message.h"

static void add_warnings(struct message *message, const char *const *warnings)
{
	size_t count = 0, at;

	while (warnings && warnings[count])
		count++;
	at = message_add(message, NULL, (count + 1) * sizeof(*warnings));
	message_link(message, offsetof(struct skidless_result, summary.warnings), at);
	for (size_t i = 0; i < count; i++)
		message_link_text(message, at + i * sizeof(*warnings), warnings[i]);
}

static void add_totals(struct message *message, const struct skidless_total *totals, size_t count)
{
	size_t at = message_add(message, totals, count * sizeof(*totals));

	message_link(message, offsetof(struct skidless_result, totals), at);
	for (size_t i = 0; i < count; i++, at += sizeof(*totals))
		message_link_text(message, at + offsetof(struct skidless_total, event),
				  totals[i].event);
}

void result_send(const struct skidless_result *result, FILE *caller)
{
	struct message message = { 0 };

	message_add(&message, result, sizeof(*result));
	message_link_text(&message, offsetof(struct skidless_result, summary.model),
			  result->summary.model);
	add_warnings(&message, result->summary.warnings);
	add_totals(&message, result->totals, result->nr_totals);
	message_send(&message, MESSAGE_ANSWER, caller);
	message_free(&message);
}

const struct skidless_summary *skidless_result_summary(const struct skidless_result *result)
{
	return &result->summary;
}

const struct skidless_total *skidless_result_total(const struct skidless_result *result,
						   size_t index)
{
	return index < result->nr_totals ? &result->totals[index] : NULL;
}

void skidless_result_free(struct skidless_result *result)
{
	free(result);
}
