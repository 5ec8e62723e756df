/* What /proc says about a thread. */
#include "engine/process/procfs.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "engine/process/tracee.h"

struct procfs_path procfs_path(pid_t tid, const char *format, ...)
{
	struct procfs_path path;
	int length = snprintf(path.text, sizeof(path.text), "/proc/%d/", tid);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path.text + length, sizeof(path.text) - length, format, arguments);
	va_end(arguments);
	return path;
}

uint64_t procfs_status(pid_t tid, const char *field, int skip, int base)
{
	FILE *file = fopen(procfs_path(tid, "status").text, "re");
	size_t length = strlen(field);
	uint64_t value = 0;
	char *line = NULL;
	size_t size;

	if (!file)
		return 0;
	while (getline(&line, &size, file) > 0) {
		if (strncmp(line, field, length) != 0 || line[length] != ':')
			continue;
		for (char *rest = line + length + 1; skip-- >= 0;)
			value = strtoull(rest, &rest, base);
		break;
	}
	free(line);
	fclose(file);
	return value;
}

void procfs_name(pid_t tid, char name[16])
{
	int fd = open(procfs_path(tid, "comm").text, O_RDONLY | O_CLOEXEC);
	ssize_t length;

	if (fd < 0)
		return;
	length = read(fd, name, 16);
	if (length > 0)
		name[length - 1] = '\0'; /* in place of the newline */
	close(fd);
}

/* "TID (NAME) STATE ...", where the name may hold anything. */
char procfs_state(pid_t tid)
{
	int fd = open(procfs_path(tid, "task/%d/stat", tid).text, O_RDONLY | O_CLOEXEC);
	char text[64] = "";
	const char *end;

	if (fd < 0)
		return 0;
	end = read(fd, text, sizeof(text) - 3) > 0 ? strrchr(text, ')') : NULL;
	close(fd);
	return end ? end[2] : 0;
}

bool procfs_ignores(pid_t tid, int signal)
{
	bool by_default =
		signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH;

	if (by_default)
		return !(procfs_status(tid, "SigCgt", 0, 16) & signal_bit(signal));
	return procfs_status(tid, "SigIgn", 0, 16) & signal_bit(signal);
}

bool procfs_shares_ipc(pid_t tid)
{
	struct stat theirs, ours;

	return stat(procfs_path(tid, "ns/ipc").text, &theirs) < 0 ||
	       stat("/proc/self/ns/ipc", &ours) < 0 || theirs.st_ino == ours.st_ino;
}

bool file_is_privileged(const char *path)
{
	const mode_t set_group = S_ISGID | S_IXGRP;
	struct stat file;

	if (stat(path, &file) < 0 || !S_ISREG(file.st_mode))
		return false;
	return (file.st_mode & S_ISUID && file.st_uid != geteuid()) ||
	       ((file.st_mode & set_group) == set_group && file.st_gid != getegid()) ||
	       (geteuid() && getxattr(path, "security.capability", NULL, 0) > 0);
}
