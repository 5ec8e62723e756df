/* An empty folder for each test. */
#include "folder.h"

#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

static char folder[PATH_MAX];
static char *contents;
static struct rlimit usual_limit;

int folder_enter(void **state)
{
	(void)state;
	getrlimit(RLIMIT_FSIZE, &usual_limit);
	snprintf(folder, sizeof(folder), P_tmpdir "/skidless-test-XXXXXX");
	return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *walk)
{
	(void)file, (void)type, (void)walk;
	return remove(path);
}

int folder_remove(void **state)
{
	(void)state;
	setrlimit(RLIMIT_FSIZE, &usual_limit);
	free(contents);
	contents = NULL;
	return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

size_t folder_entries(void)
{
	glob_t found;
	size_t count;

	assert_int_equal(glob("*", GLOB_PERIOD, NULL, &found), 0);
	count = found.gl_pathc - 2; /* . and .. */
	globfree(&found);
	return count;
}

void folder_put_bytes(const char *name, const void *bytes, size_t size)
{
	FILE *file = fopen(name, "w");

	assert_non_null(file);
	assert_int_equal(fwrite(bytes, 1, size, file), size);
	assert_int_equal(fclose(file), 0);
}

void folder_put(const char *name, const char *text)
{
	folder_put_bytes(name, text, strlen(text));
}

const char *folder_get(const char *name, size_t *size)
{
	FILE *file = fopen(name, "r");
	struct stat status;

	assert_non_null(file);
	assert_int_equal(stat(name, &status), 0);
	free(contents);
	contents = memory_new(status.st_size + 1, 1);
	assert_int_equal(fread(contents, 1, status.st_size, file), status.st_size);
	fclose(file);
	if (size)
		*size = status.st_size;
	return contents;
}

void folder_limit_file_size(size_t bytes)
{
	const struct rlimit limit = { bytes, usual_limit.rlim_max };

	signal(SIGXFSZ, SIG_IGN);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}
