#include "cli/record/recorded.h"

#include <string.h>
#include <unistd.h>

#include "cli/process.h"
#include "cli/text.h"
#include "measure/backends/perf_event/hardware.h"

#define BYTES_PER_MB	    1e6
#define LEAST_WHOLE_PERCENT 99.5 /* the kernel's two times are not read at one instant */

void recorded_show_progress(int *width, const struct record_progress *progress)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	char line[80];

	/* Stay quiet in the background, and while the program has taken the terminal for a job. */
	if (foreground > 0 && foreground != getpgrp())
		return;
	snprintf(line, sizeof(line), "skidless: %s samples, %.1f MB ",
		 text_group_digits(progress->samples).text, (double)progress->bytes / BYTES_PER_MB);
	if (*width < (int)strlen(line))
		*width = strlen(line);
	fprintf(stderr, "\r%-*s", *width, line);
}

void recorded_wipe_progress(int *width)
{
	if (*width)
		fprintf(stderr, "\r%*s\r", *width, "");
	*width = 0;
}

static const char *kind_of(const struct record_options *options, const struct record_result *result,
			   const struct event *event)
{
	return kind_name(kind_of_number((struct number_origin){
		.meaning = event->meaning,
		.is_measured = options->hardware,
		.is_scaled = options->overhead > 0,
		.has_gaps = result->engine.fallbacks.count,
	}));
}

static void describe_event(FILE *to, const struct record_options *options, size_t index,
			   const struct record_result *result)
{
	const struct event *event = &options->events->items[index];
	const struct sampled_event *recorded = &result->events[index];
	double percent = 100.0 * (double)recorded->running / (double)recorded->enabled;

	if (event->meaning && event->meaning->source == EVENT_COMPANION)
		return;
	if (recorded->period)
		fprintf(to, "; 1 in %s of ", text_group_digits(recorded->period).text);
	else if (recorded->samples)
		fprintf(to, "; %s a second of ",
			text_group_digits(recorded->frequency ?: options->frequency).text);
	else
		fputs("; counts of ", to);
	fprintf(to, "%s, %s", event->name, kind_of(options, result, event));
	if (options->hardware && !event->names_rings)
		fprintf(to, " in %s mode", hardware_rings(options->hardware, index));
	if (event_needs_pmu(event) && recorded->enabled && percent < LEAST_WHOLE_PERCENT)
		fprintf(to, ", on a counter %.0f%% of the time", percent);
}

static void warn_of_losses(const struct record_options *options, const struct record_result *result)
{
	uint64_t dropped = options->hardware ? result->dropped : options->taps->stats.lost;

	process_warn_of_fallbacks("samples", &result->engine.fallbacks);
	if (dropped)
		text_say(
			"warning: %s samples were lost, as this CPU's PEBS records cannot tell apart "
			"events that overflow together",
			text_group_digits(dropped).text);
	if (result->overflowed)
		text_say(
			"warning: %s records were lost, as a buffer was full; raise -m or -c, or lower -F",
			text_group_digits(result->overflowed).text);
	if (result->throttles)
		text_say(
			"warning: the kernel paused sampling %s times, as it came too fast; raise -c, or lower -F",
			text_group_digits(result->throttles).text);
}

/* Returns whether there was such an event. */
static bool warn_of_no_counter(const struct record_options *options,
			       const struct record_result *result)
{
	for (size_t i = 0; options->hardware && i < options->events->count; i++) {
		if (!result->events[i].enabled || result->events[i].running)
			continue;
		text_say("warning: '%s' was never on a counter; %s", options->events->items[i].name,
			 hardware_starvation_advice(options->hardware, i));
		return true;
	}
	return false;
}

static void warn_of_emptiness(const struct record_options *options,
			      const struct record_result *result)
{
	if (options->regions && !result->engine.saw_region)
		process_warn_of_no_region();
	else if (result->engine.fallbacks.count)
		text_say("warning: no samples, as too little ran that the model could follow");
	else if (options->overhead > 0 && !result->engine.nr_windows)
		text_say("warning: no samples, as no window found the program at work; %s",
			 options->pid ? "record for longer, while it is busy"
				      : "a short one needs no --windows");
	else if (options->hardware && result->events[0].period == 1)
		text_say("warning: no samples, as '%s' did not occur",
			 options->events->items[0].name);
	else if (options->pid || options->overhead > 0)
		text_say("warning: no samples, as less than one period (-c) was seen");
	else
		text_say("warning: no samples, as the program ended before %s",
			 options->delay_ms ? "the delay (-D) and one period (-c) had passed"
					   : "one period (-c) had passed");
}

void recorded_say(const struct record_options *options, const struct record_result *result,
		  const char *reason)
{
	char text[RUN_MAX_EVENTS * (EVENT_NAME_SIZE + 128) + 512];
	FILE *to = fmemopen(text, sizeof(text), "w");

	if (options->hardware)
		fputs("hardware", to);
	else
		fprintf(to, "software model of %s", options->cpu->name);
	if (options->isa)
		fprintf(to, ", ISA %s", options->isa->name);
	for (size_t i = 0; i < options->events->count; i++)
		describe_event(to, options, i, result);
	if (result->engine.fallbacks.count)
		fputs("; without what ran natively", to);
	if (options->overhead > 0)
		fprintf(to, "; %s window%s", text_group_digits(result->engine.nr_windows).text,
			result->engine.nr_windows == 1 ? "" : "s");
	if (*reason)
		fprintf(to, "; chosen as %s", reason);
	fclose(to);
	warn_of_losses(options, result);
	if (!warn_of_no_counter(options, result) && !result->samples)
		warn_of_emptiness(options, result);
	text_say("wrote %s sample%s to %s (%.2f MB; %s)", text_group_digits(result->samples).text,
		 result->samples == 1 ? "" : "s", options->output,
		 (double)result->bytes / BYTES_PER_MB, text);
}
