/* Reads /proc/PID/maps. */
#include "engine/process/maps.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "engine/process/procfs.h"

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH" */
static void parse_line(struct maps *maps, char *line)
{
	struct engine_mapping mapping;
	const char *permissions;

	mapping.start = strtoull(line, &line, 16);
	mapping.end = strtoull(line + 1, &line, 16);
	permissions = line + 1;
	mapping.prot = (permissions[2] == 'x' ? PROT_EXEC : 0) |
		       (permissions[0] == 'r' ? PROT_READ : 0) |
		       (permissions[1] == 'w' ? PROT_WRITE : 0);
	mapping.flags = permissions[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	mapping.offset = strtoull(permissions + 4, &line, 16);
	mapping.major = strtoul(line, &line, 16);
	mapping.minor = strtoul(line + 1, &line, 16);
	mapping.inode = strtoull(line, &line, 10);
	mapping.path = line + strspn(line, " ");
	if (mapping.prot & PROT_EXEC)
		VECTOR_PUSH(&maps->executable, mapping);
	else
		VECTOR_PUSH(&maps->data, mapping);
}

void maps_parse(struct maps *maps, char *text)
{
	*maps = (struct maps){ .text = text };
	for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		parse_line(maps, line);
	}
}

bool maps_read(struct maps *maps, pid_t tid)
{
	FILE *file = fopen(procfs_path(tid, "maps").text, "re");
	char buffer[0x4000]; /* stdio would read 1 KiB at a time */
	char *text = NULL;
	size_t size;
	bool read;

	if (!file)
		return false;
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	read = getdelim(&text, &size, '\0', file) > 0;
	fclose(file);
	if (read)
		maps_parse(maps, text);
	else
		free(text);
	return read;
}

void maps_free(struct maps *maps)
{
	free(maps->executable.items);
	free(maps->data.items);
	free(maps->text);
}
