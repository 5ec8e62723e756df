/* Shows how events fit a CPU's counters: plan skx cycles,instructions,mem-loads */
#include <inttypes.h>
#include <skidless.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	struct skidless_plan_options options = { .size = sizeof(options) };
	const struct skidless_event *event;
	struct skidless_error error;
	struct skidless_plan *plan;

	if (argc != 3) {
		fputs("usage: plan MODEL EVENTS\n", stderr);
		return 2;
	}
	options.model = argv[1];
	plan = skidless_plan_events(argv[2], &options, &error);
	if (!plan) {
		fprintf(stderr, "%s\n", error.message);
		return 1;
	}
	for (size_t i = 0; (event = skidless_plan_event(plan, i)); i++) {
		if (event->rejection)
			printf("%s rejected: %s\n", event->name, event->rejection);
		else
			printf("%s %#" PRIx64 " %s %.0f%%\n", event->name, event->config,
			       event->counter, 100 * event->share);
	}
	skidless_plan_free(plan);
	return 0;
}
