/*
 * Parses perf's event syntax:
 *
 *	list  = item {"," item}
 *	item  = event | "{" event {"," event} "}" [":" modifiers]
 *	event = (name | "r" hex) [":" modifiers] | "cpu/" term {"," term} "/" [modifiers]
 */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "events/events.h"
#include "events/names.h"

struct parser {
	const char *text;
	const char *next;
	const struct cpu *cpu;
	struct event_list *list;
	struct error *error;
};

/* The fields of a raw config, under the names that the kernel gives them in sysfs. */
static const struct term {
	const char *name;
	uint8_t shift, bits;
} terms[] = {
	{ "event", 0, 8 }, { "umask", 8, 8 },  { "edge", 18, 1 },
	{ "inv", 23, 1 },  { "cmask", 24, 8 }, { "config", 0, 64 },
};

static int syntax_error(const struct parser *parser, const char *expected)
{
	return error_set(parser->error, "expected %s at column %td of the event list '%.200s'",
			 expected, parser->next - parser->text + 1, parser->text);
}

static bool accept(struct parser *parser, char sign)
{
	while (isspace(*parser->next))
		parser->next++;
	if (*parser->next != sign)
		return false;
	parser->next++;
	return true;
}

static struct word take_until(struct parser *parser, const char *signs)
{
	const char *start = parser->next;

	parser->next += strcspn(start, signs);
	return word_between(start, parser->next);
}

/* A word is followed by a sign or a space, so strtoull() stops at its end or before. */
static bool parse_number(struct word word, int base, uint64_t *value)
{
	char *end;

	if (!word.length || !isxdigit(word.text[0]))
		return false;
	errno = 0;
	*value = strtoull(word.text, &end, base);
	return !errno && end == word.text + word.length;
}

static bool parse_raw(struct word word, uint64_t *config)
{
	return word.length && tolower(word.text[0]) == 'r' &&
	       parse_number((struct word){ word.text + 1, word.length - 1 }, 16, config);
}

static int set_field(const struct term *term, struct word text, uint64_t *config,
		     struct error *error)
{
	uint64_t most = UINT64_MAX >> (64 - term->bits);
	bool hex = text.length > 1 && tolower(text.text[1]) == 'x';
	uint64_t value = 1;

	if (text.text && (!parse_number(text, hex ? 16 : 10, &value) || value > most))
		return error_set(error, "'%s' takes a number from 0 to %#" PRIx64 ", not '%.*s'",
				 term->name, most, WORD_ARGS(text));
	*config = (*config & ~(most << term->shift)) | value << term->shift;
	return 0;
}

static int parse_term(struct word text, uint64_t *config, struct error *error)
{
	struct word name = word_split(&text, '=');

	for (size_t i = 0; i < ARRAY_SIZE(terms); i++)
		if (word_is(name, terms[i].name))
			return set_field(&terms[i], text, config, error);
	if (text.text)
		return error_set(error,
				 "cannot use the term '%.*s'; the model takes 'event' and 'umask'",
				 WORD_ARGS(name));
	return parse_raw(name, config) ? 0 : names_find(name, config, error);
}

static int parse_terms(struct parser *parser, struct word pmu, uint64_t *config)
{
	if (!word_is(pmu, "cpu"))
		return error_set(parser->error, "unknown PMU '%.*s'; the model has only 'cpu'",
				 WORD_ARGS(pmu));
	do {
		struct word term = take_until(parser, ",/");

		if (!term.length)
			return syntax_error(parser, "a term such as event=0xc0");
		if (parse_term(term, config, parser->error))
			return -1;
	} while (accept(parser, ','));
	return accept(parser, '/') ? 0 : syntax_error(parser, "'/'");
}

/* Applies the modifiers that come next to the events from @first on. */
static int parse_modifiers(struct parser *parser, size_t first)
{
	struct word word = take_until(parser, ",{}");
	bool user = false, privileged = false;
	unsigned precise = 0;

	for (int i = 0; i < word.length; i++) {
		char letter = word.text[i];

		/* To perf a capital P is the highest precision, and here all levels are exact. */
		if (tolower(letter) == 'p')
			precise++;
		else if (tolower(letter) == 'u')
			user = true;
		else if (tolower(letter) == 'k' || letter == 'h')
			privileged = true;
		else if (letter != ':' && !isspace(letter))
			return error_set(
				parser->error,
				"cannot use the modifier '%c' in '%.*s'; the model takes u, p, pp and ppp",
				letter, WORD_ARGS(word));
	}
	if (privileged && !user)
		return error_set(
			parser->error,
			"the modifier '%.*s' leaves nothing to count: the model sees user mode only",
			WORD_ARGS(word));
	if (precise > PRECISE_DISTRIBUTION)
		return error_set(parser->error, "the modifier '%.*s' has more than three p's",
				 WORD_ARGS(word));

	for (size_t i = first; i < parser->list->count; i++)
		parser->list->items[i].precise = MAX(parser->list->items[i].precise, precise);
	return 0;
}

static int name_event(const struct parser *parser, struct event *event, struct word text)
{
	const struct event_meaning *meaning = cpu_event_meaning(parser->cpu, event->config);

	if (text.length >= EVENT_NAME_SIZE)
		return error_set(parser->error, "the event '%.40s...' is longer than %d characters",
				 text.text, EVENT_NAME_SIZE - 1);
	for (int i = 0; i < text.length; i++)
		event->name[i] = isspace(text.text[i]) ? ' ' : text.text[i];

	if (!meaning)
		return error_set(parser->error,
				 "the model cannot produce '%s' (config %#" PRIx64 "): %s",
				 event->name, event->config,
				 event->config > EVENT_CODE_MASK
					 ? "it takes no bits but the event and the unit mask"
					 : "'skidless stat --help' lists the events that it can");
	event->modelled = (meaning->source == EVENT_MISPREDICTED);
	return 0;
}

static int parse_event(struct parser *parser, size_t leader)
{
	struct event_list *list = parser->list;
	struct word word = take_until(parser, ",:/{}");
	struct event *event;
	bool has_terms;

	if (!word.length)
		return syntax_error(parser, "an event");
	if (list->count == EVENTS_MAX)
		return error_set(parser->error, "there are more than %d events", EVENTS_MAX);
	event = &list->items[list->count++];
	*event = (struct event){ .leader = leader };

	has_terms = accept(parser, '/');
	if (has_terms && parse_terms(parser, word, &event->config))
		return -1;
	if (!has_terms && !parse_raw(word, &event->config) &&
	    names_find(word, &event->config, parser->error))
		return -1;
	if ((has_terms || accept(parser, ':')) && parse_modifiers(parser, list->count - 1))
		return -1;
	return name_event(parser, event, word_between(word.text, parser->next));
}

static int parse_item(struct parser *parser)
{
	size_t leader = parser->list->count;

	if (!accept(parser, '{'))
		return parse_event(parser, leader);
	do {
		if (parse_event(parser, leader))
			return -1;
	} while (accept(parser, ','));
	if (!accept(parser, '}'))
		return syntax_error(parser, "',' or '}'");
	return accept(parser, ':') ? parse_modifiers(parser, leader) : 0;
}

static int parse_list(struct parser *parser)
{
	do {
		if (parse_item(parser))
			return -1;
	} while (accept(parser, ','));
	return *parser->next ? syntax_error(parser, "','") : 0;
}

int events_parse(struct event_list *list, const struct cpu *cpu, const char *text,
		 struct error *error)
{
	struct parser parser = { text, text, cpu, list, error };
	size_t count = list->count;

	if (words_check(text, "the event list", error))
		return -1;
	if (!parse_list(&parser))
		return 0;
	list->count = count;
	return -1;
}
