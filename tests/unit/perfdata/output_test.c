/* Output files appear whole or not at all, and nothing that was there is lost. */
#include "folder.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "perfdata/output.h"

static struct error error;

static struct output *draft(const char *path, enum output_kind kind, const char *text)
{
	struct output *output = output_create(path, kind, &error);

	assert_non_null(output);
	output_write(output, 0, text, strlen(text));
	return output;
}

static void write_whole(const char *path, enum output_kind kind, const char *text)
{
	assert_int_equal(output_commit(draft(path, kind, text), strlen(text), &error), 0);
}

static void assert_refused(const char *path, const char *cause)
{
	assert_null(output_create(path, OUTPUT_RECORDING, &error));
	assert_non_null(strstr(error.message, cause));
}

static void nothing_shows_before_the_commit(void **state)
{
	struct output *output = draft("out", OUTPUT_RECORDING, "new");
	struct stat file;

	(void)state;
	assert_int_equal(folder_entries(), 0);
	assert_int_equal(output_commit(output, 3, &error), 0);
	assert_int_equal(folder_entries(), 1);
	assert_int_equal(stat("out", &file), 0);
	assert_int_equal(file.st_mode, S_IFREG | 0600);
	assert_int_equal(file.st_size, 3);
}

static void only_a_recording_keeps_the_earlier_file(void **state)
{
	(void)state;
	folder_put("out", "first");
	write_whole("out", OUTPUT_RECORDING, "second");
	write_whole("out", OUTPUT_TEXT, "third");
	assert_string_equal(folder_get("out", NULL), "third");
	assert_string_equal(folder_get("out.old", NULL), "first");
	assert_int_equal(folder_entries(), 2);
}

static void an_empty_file_does_not_displace_the_old_one(void **state)
{
	(void)state;
	folder_put("out", "");
	folder_put("out.old", "precious");
	write_whole("out", OUTPUT_RECORDING, "new");
	assert_string_equal(folder_get("out.old", NULL), "precious");
}

static void discarding_changes_nothing(void **state)
{
	(void)state;
	folder_put("out", "first");
	output_discard(draft("out", OUTPUT_RECORDING, "second"));
	assert_string_equal(folder_get("out", NULL), "first");
	assert_int_equal(folder_entries(), 1);
}

static void a_symbolic_link_is_followed(void **state)
{
	char target[8] = "";

	(void)state;
	folder_put("real", "first");
	assert_int_equal(symlink("real", "link"), 0);
	write_whole("link", OUTPUT_RECORDING, "second");
	assert_int_equal(readlink("link", target, sizeof(target)), 4);
	assert_string_equal(folder_get("real", NULL), "second");
	assert_string_equal(folder_get("real.old", NULL), "first");
}

static void a_pipe_gets_a_copy_and_stays_a_pipe(void **state)
{
	char text[8] = "";
	struct stat file;
	int reader;

	(void)state;
	assert_int_equal(mkfifo("pipe", 0600), 0);
	reader = open("pipe", O_RDONLY | O_NONBLOCK);
	write_whole("pipe", OUTPUT_RECORDING, "bytes");
	assert_int_equal(read(reader, text, sizeof(text)), 5);
	assert_string_equal(text, "bytes");
	assert_int_equal(lstat("pipe", &file), 0);
	assert_true(S_ISFIFO(file.st_mode));
	assert_int_equal(folder_entries(), 1);
	close(reader);
}

static void hopeless_paths_are_refused_at_once(void **state)
{
	char longest[NAME_MAX + 1] = "";

	(void)state;
	folder_put("file", "text");
	assert_int_equal(mkdir("file.old", 0700), 0);
	assert_int_equal(symlink("nowhere", "dangling"), 0);
	memset(longest, 'n', NAME_MAX);
	folder_put(longest, "text");

	assert_refused(".", "Is a directory");
	assert_refused("", "No such file");
	assert_refused("missing/", "No such file");
	assert_refused("missing/out", "No such file");
	assert_refused("file/out", "Not a directory");
	assert_refused("file", "file.old: Is a directory");
	assert_refused("dangling", "symbolic link");
	assert_refused(longest, "File name too long");
	folder_limit_file_size(100);
	assert_refused("out", "File too large");
}

static void a_failed_write_leaves_the_earlier_file(void **state)
{
	struct output *output;

	(void)state;
	folder_put("out", "first");
	folder_limit_file_size(8192);
	output = draft("out", OUTPUT_RECORDING, "second");
	assert_false(output_failed(output));
	output_write(output, 8190, "more", 4);
	assert_true(output_failed(output));
	assert_int_equal(output_commit(output, 6, &error), -1);
	assert_string_equal(error.message, "cannot write out: File too large");
	assert_string_equal(folder_get("out", NULL), "first");
	assert_int_equal(folder_entries(), 1);
}

static void a_result_that_cannot_take_its_name_is_kept_under_another(void **state)
{
	struct output *output = draft("out", OUTPUT_TEXT, "result");

	(void)state;
	assert_int_equal(mkdir("out", 0700), 0);
	assert_int_equal(output_commit(output, 6, &error), -1);
	assert_non_null(strstr(error.message, "the result is in /"));
	assert_string_equal(folder_get(strchr(error.message, '/'), NULL), "result");
}

static void other_spellings_of_a_path_are_recognised(void **state)
{
	struct output *output = draft("out", OUTPUT_TEXT, "");

	(void)state;
	assert_int_equal(symlink(".", "here"), 0);
	assert_true(output_is_at(output, "./here/out"));
	assert_false(output_is_at(output, "out2"));
	output_discard(output);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOLDER_TEST(nothing_shows_before_the_commit),
		FOLDER_TEST(only_a_recording_keeps_the_earlier_file),
		FOLDER_TEST(an_empty_file_does_not_displace_the_old_one),
		FOLDER_TEST(discarding_changes_nothing),
		FOLDER_TEST(a_symbolic_link_is_followed),
		FOLDER_TEST(a_pipe_gets_a_copy_and_stays_a_pipe),
		FOLDER_TEST(hopeless_paths_are_refused_at_once),
		FOLDER_TEST(a_failed_write_leaves_the_earlier_file),
		FOLDER_TEST(a_result_that_cannot_take_its_name_is_kept_under_another),
		FOLDER_TEST(other_spellings_of_a_path_are_recognised),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
