/* Prints an annotated function, as text or JSON, once for each event that saw it. */
#include "cli/report/annotate.h"

#include <inttypes.h>
#include <string.h>

#include "cli/text.h"
#include "views/views.h"

#define BRANCH_WIDTH 34 /* of the three columns of a branch */

static double share_of(struct profile_weight part, struct profile_weight whole)
{
	return whole.period ? (double)part.period / (double)whole.period : 0;
}

/* Blocks alone can tell, as a stack has no entry for a branch that was not taken. */
static bool has_taken_rate(const struct annotated_instruction *instruction)
{
	return instruction->code.is_conditional && instruction->executed;
}

static double taken_rate(const struct annotated_instruction *instruction)
{
	return (double)instruction->left / (double)instruction->executed;
}

static void print_share(struct profile_weight part, struct profile_weight whole)
{
	if (part.samples)
		printf("%6.2f%%", 100 * share_of(part, whole));
	else
		printf("%7s", "");
}

static void print_branch(const struct annotated_instruction *instruction)
{
	char rate[sizeof("100.0%")] = "";

	if (has_taken_rate(instruction))
		snprintf(rate, sizeof(rate), "%.1f%%", 100 * taken_rate(instruction));
	if (instruction->taken || *rate)
		printf(" %12s %7s %12s", text_group_digits(instruction->taken).text, rate,
		       text_group_digits(instruction->mispredicted).text);
	else
		printf("%*s", BRANCH_WIDTH, "");
}

static void print_line(const struct annotation *annotation, const struct annotated_line *line,
		       bool has_branches)
{
	print_share(line->weight, annotation->total);
	printf("%*s  ", has_branches ? BRANCH_WIDTH : 0, "");
	text_print(stdout, basename(line->key.file));
	printf(":%" PRIu64 "%s", line->key.number, line->text ? "  " : "");
	text_print(stdout, line->text ?: "");
	putchar('\n');
}

static void print_listing(const struct annotation *annotation, bool has_branches)
{
	const struct annotated_line *previous = NULL;

	printf("%7s", "share");
	if (has_branches)
		printf(" %12s %7s %12s", "taken", "rate", "mispredicted");
	putchar('\n');
	for (size_t i = 0; i < annotation->instructions.count; i++) {
		const struct annotated_instruction *instruction =
			&annotation->instructions.items[i];
		const struct annotated_line *line = annotation_line(annotation, instruction);

		if (line && line != previous)
			print_line(annotation, line, has_branches);
		previous = line;
		print_share(instruction->weight, annotation->total);
		if (has_branches)
			print_branch(instruction);
		printf("  %10" PRIx64 ":  ", instruction->address);
		text_print(stdout, instruction->code.text);
		putchar('\n');
	}
}

static void print_text(const struct annotation *annotation, const struct profile_event *event,
		       const struct seen_function *function)
{
	putchar('\n');
	text_print(stdout, function->key.name);
	fputs(" in ", stdout);
	text_print(stdout, function->library);
	printf(": %s samples, %.2f%% of ", text_group_digits(annotation->total.samples).text,
	       100 * share_of(annotation->total, event->total));
	text_print(stdout, event->name);
	printf(" (%s)\n", event->kind ?: "of unknown kind");
	for (size_t i = 0; i < annotation->notes.count; i++) {
		text_print(stdout, annotation->notes.items[i]);
		putchar('\n');
	}
	putchar('\n');
	print_listing(annotation, profile_has_branches(event->event));
}

static json_t *weight_to_json(struct profile_weight part, struct profile_weight whole)
{
	return json_pack("{sf so so}", "share", share_of(part, whole), "samples",
			 text_count_to_json(part.samples), "period",
			 text_count_to_json(part.period));
}

static json_t *instruction_to_json(const struct annotation *annotation,
				   const struct annotated_instruction *instruction,
				   bool has_branches)
{
	const struct annotated_line *line = annotation_line(annotation, instruction);
	json_t *object = json_pack("{so so so so?}", "address",
				   json_sprintf("0x%" PRIx64, instruction->address), "text",
				   text_to_json(instruction->code.text), "file",
				   text_to_json(line ? line->key.file : NULL), "line",
				   line ? text_count_to_json(line->key.number) : NULL);

	json_object_update_new(object, weight_to_json(instruction->weight, annotation->total));
	if (has_branches && (instruction->code.is_branch || instruction->taken))
		json_object_update_new(
			object,
			json_pack("{so so so?}", "taken", text_count_to_json(instruction->taken),
				  "mispredicted", text_count_to_json(instruction->mispredicted),
				  "taken_rate",
				  has_taken_rate(instruction) ? json_real(taken_rate(instruction))
							      : NULL));
	return object;
}

static json_t *lines_to_json(const struct annotation *annotation)
{
	json_t *lines = json_array();

	TABLE_FOR_EACH(struct annotated_line, line, &annotation->lines) {
		json_t *object = json_pack("{so so so}", "file", text_to_json(line->key.file),
					   "line", text_count_to_json(line->key.number), "text",
					   text_to_json(line->text));

		json_object_update_new(object, weight_to_json(line->weight, annotation->total));
		json_array_append_new(lines, object);
	}
	return lines;
}

static json_t *to_json(const struct annotation *annotation, const struct profile_event *event)
{
	json_t *object = view_event(event), *notes = json_array(), *instructions = json_array();

	for (size_t i = 0; i < annotation->notes.count; i++)
		json_array_append_new(notes, text_to_json(annotation->notes.items[i]));
	for (size_t i = 0; i < annotation->instructions.count; i++)
		json_array_append_new(instructions,
				      instruction_to_json(annotation,
							  &annotation->instructions.items[i],
							  profile_has_branches(event->event)));
	json_object_update_new(object, json_pack("{so so so so}", "function",
						 weight_to_json(annotation->total, event->total),
						 "notes", notes, "lines", lines_to_json(annotation),
						 "instructions", instructions));
	return object;
}

/* Adds to @events, or prints if that is NULL. */
static int show_events(const struct profile *profile, const struct seen_function *function,
		       json_t *events, struct error *error)
{
	bool is_shown = false;
	int failed = 0;

	for (size_t i = 0; i < profile->nr_events && !failed; i++) {
		const struct profile_event *event = &profile->events[i];
		struct annotation annotation;

		if (!event->total.samples)
			continue;
		failed = annotation_build(&annotation, profile, event, function, error);
		if (annotation.total.samples || annotation.taken) {
			if (events)
				json_array_append_new(events, to_json(&annotation, event));
			else
				print_text(&annotation, event, function);
			is_shown = true;
		}
		annotation_free(&annotation);
	}
	if (!failed && !is_shown)
		return error_set(error, "%s is the target of a branch, but no sample lies in it",
				 function->key.name);
	return failed;
}

static int show(struct input *input, const struct profile *profile,
		const struct seen_function *function, struct error *error)
{
	json_t *root, *events;

	if (!input->json) {
		input_print_origin(input);
		return show_events(profile, function, NULL, error);
	}
	root = input_origin_to_json(input);
	events = json_array();
	json_object_update_new(root, json_pack("{so so so}", "function",
					       text_to_json(function->key.name), "library",
					       text_to_json(function->library), "events", events));
	if (show_events(profile, function, events, error)) {
		json_decref(root);
		return -1;
	}
	text_print_json(stdout, root);
	return 0;
}

int annotate_show(struct input *input, const char *named, struct error *error)
{
	const struct seen_function *function;
	struct profile profile;
	struct table functions;
	int failed;

	profile_build(&profile, &input->resolver, PROFILE_BRANCHES | PROFILE_BLOCKS);
	functions = annotate_functions(&profile);
	function = annotate_choose(&input->resolver, &functions, named, error);
	failed = function ? show(input, &profile, function, error) : -1;
	table_free(&functions);
	profile_free(&profile);
	return failed;
}
