/*
 * library_client count|sample PROGRAM [ARGUMENT]...
 * library_client read|decode FILE
 * library_client plan EVENTS
 *
 * Makes one call of libskidless. Its callbacks do nothing, so that the time is the library's.
 */
#include <err.h>
#include <fcntl.h>
#include <skidless.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static int skip_sample(const struct skidless_sample *sample, void *user)
{
	(void)sample, (void)user;
	return 0;
}

static int skip_record(const struct skidless_pebs_record *record, void *user)
{
	(void)record, (void)user;
	return 0;
}

static bool finish(struct skidless_result *result)
{
	if (!result)
		return false;
	if (skidless_result_summary(result)->status)
		errx(EXIT_FAILURE, "the program failed");
	if (skidless_result_summary(result)->incomplete)
		warnx("the result misses what ran natively");
	skidless_result_free(result);
	return true;
}

static bool plan(const char *events, struct skidless_error *error)
{
	struct skidless_plan *result = skidless_plan_events(events, NULL, error);

	if (!result)
		return false;
	skidless_plan_free(result);
	return true;
}

static bool decode(const char *path, struct skidless_error *error)
{
	int format = skidless_pebs_format("spr", error);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat file;
	void *bytes;

	if (fd < 0 || fstat(fd, &file))
		err(EXIT_FAILURE, "%s", path);
	bytes = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		err(EXIT_FAILURE, "%s", path);
	return format >= 0 &&
	       !skidless_pebs_decode(format, bytes, file.st_size, skip_record, NULL, error);
}

static bool call(const char *name, char **arguments, struct skidless_error *error)
{
	if (!strcmp(name, "count"))
		return finish(skidless_count(arguments, NULL, error));
	if (!strcmp(name, "sample"))
		return finish(skidless_measure(arguments, NULL, skip_sample, NULL, error));
	if (!strcmp(name, "read"))
		return finish(skidless_read(arguments[0], NULL, skip_sample, NULL, error));
	if (!strcmp(name, "plan"))
		return plan(arguments[0], error);
	return !strcmp(name, "decode") && decode(arguments[0], error);
}

int main(int argc, char **argv)
{
	struct skidless_error error = {
		.message = "usage: library_client count|sample|read|plan|decode ARGUMENT..."
	};

	if (argc < 3 || !call(argv[1], argv + 2, &error))
		errx(EXIT_FAILURE, "%s", error.message);
	return EXIT_SUCCESS;
}
