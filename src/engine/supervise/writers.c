/*
 * Code can be changed through a descriptor: /proc/PID/mem writes to any page, and a private mapping
 * shows what is written to its file. Watching every write would be slow, so the code that such a
 * descriptor could reach becomes mutable as it is opened.
 */
#include <dirent.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "engine/supervise/supervisor.h"
#include "process/procfs.h"

#define LONGEST_TICK (10 * MILLISECOND)

/* The link has the permissions that the descriptor was opened with. */
static bool stat_if_writable(const char *link, struct stat *file)
{
	return !lstat(link, file) && file->st_mode & S_IWUSR && !stat(link, file) &&
	       S_ISREG(file->st_mode);
}

static void review(const struct thread *writer, struct thread *thread)
{
	vmas_review_writable(thread);
	if (thread != writer && thread->in_cache && !LOAD(thread->stream.context->in_syscall))
		tracee_interrupt(&thread->tracee);
}

/* The number in ".../PID/mem", or 0. */
static pid_t memory_owner(const char *link)
{
	char path[PATH_MAX] = "", *name, *number;
	struct statfs system;

	if (readlink(link, path, sizeof(path) - 1) <= 0 || !(name = strrchr(path, '/')) ||
	    strcmp(name, "/mem") != 0 || statfs(link, &system) || system.f_type != PROC_SUPER_MAGIC)
		return 0;
	*name = '\0';
	number = strrchr(path, '/');
	return number ? (pid_t)strtol(number + 1, NULL, 10) : 0;
}

static void open_memory(const struct thread *writer, struct thread *thread)
{
	if (!thread || !thread->space || thread->space->is_open_for_writing)
		return;
	thread->space->is_open_for_writing = true;
	review(writer, thread);
}

static bool maps_file(const struct space *space, uint64_t inode)
{
	const struct vma *vma;

	FOR_EACH_VMA(vma, &space->vmas)
		if (vma->mapping.inode == inode)
			return true;
	return false;
}

static void open_file(const struct thread *writer, struct thread *thread, uint64_t inode)
{
	table_get(&thread->space->writable_files, &inode);
	if (maps_file(thread->space, inode))
		review(writer, thread);
}

void writers_note_open(struct thread *writer, int fd)
{
	struct procfs_path link = procfs_path(writer->task.tid, "fd/%d", fd);
	struct thread *thread;
	struct stat file;
	uint64_t inode;
	pid_t owner;

	if (!stat_if_writable(link.text, &file))
		return;
	inode = file.st_ino;
	owner = file.st_size ? 0 : memory_owner(link.text);
	if (owner) {
		/* That /proc may be of its pid namespace, or of ours. */
		open_memory(writer, thread_find_as(writer, owner));
		open_memory(writer, thread_find(writer->supervisor, owner));
	}
	if (!table_find(&writer->supervisor->code_files, &inode))
		return;
	FOR_EACH_THREAD(thread, writer->supervisor)
		if (thread->space && !table_find(&thread->space->writable_files, &inode))
			open_file(writer, thread, inode);
}

static bool has_writer(pid_t tid, const struct stat *file)
{
	DIR *folder = opendir(procfs_path(tid, "fd").text);
	const struct dirent *entry;
	bool found = false;
	struct stat other;

	if (!folder)
		return false;
	while (!found && (entry = readdir(folder)))
		found = stat_if_writable(procfs_path(tid, "fd/%s", entry->d_name).text, &other) &&
			other.st_ino == file->st_ino && other.st_dev == file->st_dev;
	closedir(folder);
	return found;
}

/* Time stamps come from a clock that lags by a tick. */
static bool has_changed_in_run(const struct supervisor *supervisor, const struct stat *file)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return clock_ns(file->st_ctim) + LONGEST_TICK + (clock_now() - supervisor->started) >
	       clock_ns(now);
}

/* Looking through all descriptors is worth it only for a file that the program may have written. */
void writers_note_mapping(struct thread *thread, int fd)
{
	struct procfs_path link = procfs_path(thread->task.tid, "fd/%d", fd);
	struct stat file;

	if (stat_if_writable(link.text, &file) ||
	    (!stat(link.text, &file) && has_changed_in_run(thread->supervisor, &file) &&
	     has_writer(thread->task.tid, &file)))
		table_get(&thread->space->writable_files, &(uint64_t){ file.st_ino });
}
