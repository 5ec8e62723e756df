/* Finds and opens the files of one CPU in a folder of Intel's lists. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "events/lists.h"
#include "events/vocabulary.h"

#define MAX_FILE_MB	32
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum map_column {
	MAP_CPU,
	MAP_VERSION,
	MAP_FILE,
	MAP_TYPE,
	MAP_CORE_TYPE,
	NR_MAP_COLUMNS,
};

FILE *lists_open(const char *path, struct error *error)
{
	char start[sizeof(BYTE_ORDER_MARK)] = "";
	struct stat status;
	FILE *file;

	if (!stat(path, &status) &&
	    (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_MB << 20)) {
		error_set(error, "cannot read %s: it is not a file of at most %d MB", path,
			  MAX_FILE_MB);
		return NULL;
	}
	file = fopen(path, "re");
	if (!file)
		error_set(error, "cannot read %s: %s", path, strerror(errno));
	else if (!fgets(start, sizeof(start), file) || strcmp(start, BYTE_ORDER_MARK) != 0)
		fseek(file, 0, SEEK_SET);
	return file;
}

static bool try_path(char path[PATH_MAX], const char *folder, const char *middle, const char *name)
{
	if (snprintf(path, PATH_MAX, "%s/%s%s", folder, middle, name) < PATH_MAX &&
	    !access(path, F_OK))
		return true;
	path[0] = '\0';
	return false;
}

/* People also copy just the file, or just the CPU's own folder. */
static void locate(char path[PATH_MAX], const char *folder, const char *relative)
{
	if (!path[0] && !try_path(path, folder, "", relative + strspn(relative, "/")) &&
	    !try_path(path, folder, "", basename(relative)))
		try_path(path, folder, "events/", basename(relative));
}

static struct word unquote(struct word cell)
{
	if (cell.length >= 2 && cell.text[0] == '"' && cell.text[cell.length - 1] == '"')
		return word_between(cell.text + 1, cell.text + cell.length - 1);
	return cell;
}

/* A key may end in steppings, as "-[01234]". Our CPUs match as their first stepping. */
static bool is_for(const struct word *cells, const struct cpu *cpu)
{
	struct word steppings = cells[MAP_CPU];
	struct word key = word_split(&steppings, '[');
	uint64_t core_type = CORE_ONLY_TYPE;
	char ours[32];

	snprintf(ours, sizeof(ours), "GenuineIntel-%u-%X%s", cpu->family, cpu->model,
		 steppings.text ? "-" : "");
	if (!word_is(key, ours) ||
	    (steppings.text && !memchr(steppings.text, '0', steppings.length)))
		return false;
	return !word_to_number(cells[MAP_CORE_TYPE], &core_type) || core_type == cpu->core_type;
}

/* Returns whether the line names a list of core events, for any CPU. */
static bool take_line(struct list_files *files, const char *folder, const struct cpu *cpu,
		      const char *line)
{
	struct word cells[NR_MAP_COLUMNS] = { 0 }, rest = word_of(line);
	char relative[PATH_MAX];
	bool is_core;

	for (size_t i = 0; i < NR_MAP_COLUMNS && rest.text; i++)
		cells[i] = unquote(word_split(&rest, ','));
	is_core = word_is(cells[MAP_TYPE], "core") || word_is(cells[MAP_TYPE], "hybridcore");
	if ((is_core || word_is(cells[MAP_TYPE], "offcore")) && is_for(cells, cpu)) {
		snprintf(relative, sizeof(relative), "%.*s", WORD_ARGS(cells[MAP_FILE]));
		locate(is_core ? files->core : files->matrix, folder, relative);
	}
	return is_core;
}

static int read_map(struct list_files *files, const char *folder, const char *path,
		    const struct cpu *cpu, struct error *error)
{
	FILE *map = lists_open(path, error);
	bool has_lists = false;
	char *line = NULL;
	size_t size = 0;

	if (!map)
		return -1;
	while (getline(&line, &size, map) >= 0)
		has_lists |= take_line(files, folder, cpu, line);
	free(line);
	fclose(map);
	if (has_lists)
		return 0;
	return error_set(error,
			 "%s names no list of core events; it must be in UTF-8, with "
			 "Intel's columns and commas between them",
			 path);
}

int lists_find(struct list_files *files, const char *place, const struct cpu *cpu,
	       struct error *error)
{
	char map[PATH_MAX], name[NAME_MAX];
	struct stat status;

	*files = (struct list_files){ 0 };
	if (stat(place, &status))
		return error_set(error, "cannot read the event lists in %s: %s", place,
				 strerror(errno));
	if (!S_ISDIR(status.st_mode)) {
		snprintf(files->core, sizeof(files->core), "%s", place);
		return 0;
	}
	if (try_path(map, place, "", "mapfile.csv") && read_map(files, place, map, cpu, error))
		return -1;
	snprintf(name, sizeof(name), "%s_matrix.json", vocabulary_of(cpu)->list);
	locate(files->matrix, place, name);
	snprintf(name, sizeof(name), "%s_core.json", vocabulary_of(cpu)->list);
	locate(files->core, place, name);
	if (files->core[0] || map[0])
		return 0;
	return error_set(error,
			 "%s holds neither mapfile.csv nor %s; get Intel's lists from "
			 "https://github.com/intel/perfmon",
			 place, name);
}
