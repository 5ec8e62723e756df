/*
 * A container decides what its paths lead to, and opening a FIFO or a device has effects. So each
 * candidate is first opened with O_PATH and examined.
 */
#include "process/map_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "process/procfs.h"

#define HANDLE (O_PATH | O_CLOEXEC)

int map_files_resolve(pid_t tid, const char *path)
{
	const struct open_how how = { .flags = HANDLE,
				      .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int root = open(procfs_path(tid, "root").text, HANDLE), handle;

	if (root < 0)
		return -1;
	handle = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	if (handle < 0 && (errno == ENOSYS || errno == EPERM)) /* before Linux 5.6, or filtered */
		handle = openat(root, path + strspn(path, "/"), HANDLE | O_NOFOLLOW);
	close(root);
	return handle;
}

int map_files_reopen(int handle)
{
	struct stat file;
	char path[32];
	int fd = -1;

	if (handle < 0)
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	if (!fstat(handle, &file) && S_ISREG(file.st_mode))
		fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	close(handle);
	return fd;
}

/* On btrfs and overlayfs stat() gives another device than the kernel's maps do. */
static int open_if_mapped(int handle, const struct mapping *mapping, bool on_any_device)
{
	struct stat file;

	if (handle < 0)
		return -1;
	if (!fstat(handle, &file) && file.st_ino == mapping->inode &&
	    (on_any_device || file.st_dev == makedev(mapping->major, mapping->minor)))
		return map_files_reopen(handle);
	close(handle);
	return -1;
}

/* After a chroot(), /proc/PID/maps has the path of the new root in front of each file in it. */
static const char *strip_root(pid_t tid, const char *path)
{
	char root[PATH_MAX];
	ssize_t length = readlink(procfs_path(tid, "root").text, root, sizeof(root));

	return length > 1 && !strncmp(path, root, length) && path[length] == '/' ? path + length
										 : path;
}

enum route {
	BY_OUR_PATH,
	BY_MAP_FILES, /* needs CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE, and a whole mapping */
	BY_ITS_PATH,
	BY_STRIPPED_PATH,
	BY_EXE, /* finds a deleted program with no privilege */
	BY_SHARED_MOUNTS,
	NR_ROUTES,
};

static int find(enum route route, pid_t tid, const struct mapping *mapping)
{
	switch (route) {
	case BY_MAP_FILES:
		return open(procfs_path(tid, "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
					mapping->end)
				    .text,
			    HANDLE);
	case BY_ITS_PATH:
		return map_files_resolve(tid, mapping->path);
	case BY_STRIPPED_PATH:
		return map_files_resolve(tid, strip_root(tid, mapping->path));
	case BY_EXE:
		return open(procfs_path(tid, "exe").text, HANDLE);
	case BY_SHARED_MOUNTS:
		return procfs_shares_namespace(tid, "mnt") ? open(mapping->path, HANDLE) : -1;
	default:
		return open(mapping->path, HANDLE);
	}
}

int map_files_open(pid_t tid, const struct mapping *mapping)
{
	int fd = -1;

	if (!mapping->inode || mapping->path[0] != '/')
		return -1;
	/* Where no path ties a candidate to the process, an equal inode alone may be chance. */
	for (enum route route = 0; route < NR_ROUTES && fd < 0; route++)
		fd = open_if_mapped(find(route, tid, mapping), mapping,
				    route != BY_OUR_PATH && route != BY_EXE);
	return fd;
}
