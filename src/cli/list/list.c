/* skidless list: shows and searches the events of a CPU. */
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/process.h"
#include "cli/text.h"

#define NAME_WIDTH 36

struct list_request {
	struct shared_options shared;
	bool json;
};

struct search {
	const struct shared_options *shared;
	json_t *events; /* or NULL, to print each */
	size_t found;
};

static const char *const origins[NR_NAME_ORIGINS] = {
	[NAME_GENERIC] = "generic",
	[NAME_LISTED] = "list",
	[NAME_MODEL] = "model",
	[NAME_LIBPFM] = "libpfm4",
};

static const struct option_row option_rows[] = {
	{ OPTION_JSON(list_request, json) },
	{ 0 },
};

static const struct command_syntax syntax = {
	.takes = TAKES_MODEL | TAKES_EVENT_LISTS,
	.words = COMPLETE_EVENTS,
	.options = option_rows,
	.usage =
		"Usage: skidless list [OPTION]... [WORD]...\n"
		"Show a CPU's events, or those with each WORD in their name, description or mark.\n"
		"The model produces those marked 'exact' or 'modelled'; 'measured' need no PMU.\n",
	.examples = "  skidless list exact\n"
		    "  skidless list branch taken\n"
		    "  skidless list --model gnr --event-lists ~/perfmon l2 miss\n",
};

static bool mentions(const struct named_event *event, const char *mark, const char *words)
{
	for (struct word rest = word_of(words); rest.text;) {
		struct word word = word_split(&rest, ' ');

		if (!word_occurs_in(word, event->name) &&
		    !word_occurs_in(word, event->description) && !word_is(word, mark))
			return false;
	}
	return true;
}

static void print_event(const struct named_event *event, const char *mark)
{
	printf("%-*s  %-8s  ", NAME_WIDTH, event->name, mark);
	/* Intel's descriptions have line breaks. */
	for (const char *rest = event->description; *rest;) {
		size_t length = strcspn(rest, "\r\n");
		char *line = strndup(rest, length);

		text_print(stdout, line);
		free(line);
		rest += length + strspn(rest + length, "\r\n");
		if (*rest)
			putchar(' ');
	}
	putchar('\n');
}

static json_t *event_to_json(const struct named_event *event, const char *mark)
{
	return json_pack("{ss so ss? ss so so}", "name", event->name, "description",
			 text_to_json(event->description), "kind", *mark ? mark : NULL, "source",
			 origins[event->origin], "config", text_hex_to_json(event->encoding.config),
			 "config1", text_hex_to_json(event->encoding.config1));
}

static void show(struct search *search, const struct named_event *event, const char *mark)
{
	for (char **word = search->shared->words; *word; word++)
		if (!mentions(event, mark, *word))
			return;
	search->found++;
	if (search->events)
		json_array_append_new(search->events, event_to_json(event, mark));
	else
		print_event(event, mark);
}

static void visit(void *user, const struct named_event *event)
{
	struct search *search = user;
	const struct event_meaning *meaning = events_meaning(
		search->shared->cpu, event->encoding.config, event->encoding.config1);

	if (!event->refusal)
		show(search, event,
		     meaning ? kind_name(
				       kind_of_number((struct number_origin){ .meaning = meaning }))
			     : "");
}

static void visit_software(void *user, const char *name, const char *description)
{
	const struct named_event event = { (char *)name, (char *)description,
					   .encoding.config =
						   kernel_event_named(word_of(name)).config };

	show(user, &event, kind_name(NUMBER_MEASURED));
}

static void list(const struct list_request *request)
{
	const struct shared_options *shared = &request->shared;
	struct search search = { shared, .events = request->json ? json_array() : NULL };

	catalogue_visit(shared->catalogue, visit, &search);
	kernel_events_visit(visit_software, &search);
	if (request->json)
		text_print_json(stdout, json_pack("{ss so}", "model", shared->cpu->name, "events",
						  search.events));
	else if (!search.found)
		text_say("no event of %s matches%s", shared->cpu->full_name,
			 catalogue_has_list(shared->catalogue)
				 ? ""
				 : "; with --event-lists DIR, all of Intel's names are known");
}

int command_list(int argc, char **argv)
{
	struct list_request request = { 0 };
	int status = options_read(argc, argv, &syntax, &request, &request.shared);

	if (status != OPTIONS_GO_ON)
		return status;
	list(&request);
	options_free(&request.shared);
	return process_flush_output();
}
