/* Counts the events of a command: count instructions,branch-misses ls -l */
#include <inttypes.h>
#include <skidless.h>
#include <stdio.h>

static const char *const kinds[] = {
	[SKIDLESS_MEASURED] = "measured",
	[SKIDLESS_EXACT] = "exact",
	[SKIDLESS_MODELLED] = "modelled",
	[SKIDLESS_ESTIMATED] = "estimated",
};

int main(int argc, char **argv)
{
	struct skidless_options options = { .size = sizeof(options) };
	const struct skidless_summary *summary;
	const struct skidless_total *total;
	struct skidless_result *result;
	struct skidless_error error;
	int failed;

	if (argc < 3) {
		fputs("usage: count EVENTS PROGRAM [ARGUMENT]...\n", stderr);
		return 2;
	}
	options.events = argv[1];
	result = skidless_count(argv + 2, &options, &error);
	if (!result) {
		fprintf(stderr, "%s\n", error.message);
		return 1;
	}
	for (size_t i = 0; (total = skidless_result_total(result, i)); i++)
		printf("%" PRIu64 " %s %s\n", total->value, total->event, kinds[total->kind]);
	summary = skidless_result_summary(result);
	for (const char *const *warning = summary->warnings; *warning; warning++)
		fprintf(stderr, "warning: %s\n", *warning);
	failed = summary->status != 0;
	skidless_result_free(result);
	return failed;
}
