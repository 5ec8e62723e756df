/* Prints the samples of a command: cc samples.c $(pkg-config --cflags --libs skidless) */
#include <skidless.h>
#include <stdio.h>

static int print(const struct skidless_sample *sample, void *file)
{
	const char *function = sample->place->function;

	return fprintf(file, "%#lx %s\n", sample->ip, function ? function : "?") < 0;
}

int main(int argc, char **argv)
{
	struct skidless_error error = { .message = "usage: samples PROGRAM [ARGUMENT]..." };
	struct skidless_result *result =
		argc > 1 ? skidless_measure(argv + 1, NULL, print, stdout, &error) : NULL;

	if (!result)
		fprintf(stderr, "%s\n", error.message);
	skidless_result_free(result);
	return !result;
}
