/* Memory shared with targets. */
#include "process/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWNER_ONLY 0700
#define NAME	   "skidless"

#ifndef MADV_COLLAPSE /* since Linux 6.1 */
#define MADV_COLLAPSE 25
#endif

static bool create_system_v(struct segment *segment)
{
	int cause;

	segment->id = shmget(IPC_PRIVATE, segment->size, IPC_CREAT | SHM_NORESERVE | OWNER_ONLY);
	if (segment->id < 0)
		return false;
	segment->inode = segment->id;
	segment->memory = shmat(segment->id, segment->memory, SHM_REMAP);
	cause = errno;
	/* Linux still lets targets attach a removed segment, and frees it with its last user. */
	shmctl(segment->id, IPC_RMID, NULL);
	errno = cause;
	return segment->memory != MAP_FAILED;
}

/* Its size is sealed, or a target could make us fault. */
static bool map_memfd(struct segment *segment)
{
	struct stat file;

	if (ftruncate(segment->id, (off_t)segment->size) ||
	    fcntl(segment->id, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) ||
	    fstat(segment->id, &file))
		return false;
	segment->inode = file.st_ino;
	return mmap(segment->memory, segment->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
		    segment->id, 0) != MAP_FAILED;
}

static bool create_memfd(struct segment *segment)
{
	struct rlimit limit;
	int cause;

	if (!getrlimit(RLIMIT_FSIZE, &limit) && segment->size > limit.rlim_cur) {
		errno = EFBIG; /* ftruncate() would raise SIGXFSZ too */
		return false;
	}
	segment->id = memfd_create(NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (segment->id >= 0 && map_memfd(segment))
		return true;
	cause = errno;
	segment_close(segment);
	errno = cause;
	return false;
}

bool segment_create_at(struct segment *segment, enum segment_kind kind, size_t size, void *address)
{
	*segment = (struct segment){ .kind = kind, .memory = address, .size = size };
	return kind == SEGMENT_SYSTEM_V ? create_system_v(segment) : create_memfd(segment);
}

bool segment_create(struct segment *segment, enum segment_kind kind, size_t size)
{
	size_t slack = size < HUGE_PAGE ? 0 : HUGE_PAGE;
	char *room = mmap(NULL, size + slack, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t before = slack ? -(uintptr_t)room % HUGE_PAGE : 0;

	if (room == MAP_FAILED)
		return false;
	if (before)
		munmap(room, before);
	if (slack)
		munmap(room + before + size, slack - before);
	if (segment_create_at(segment, kind, size, room + before))
		return true;
	munmap(room + before, size);
	return false;
}

void segment_close(struct segment *segment)
{
	if (segment->kind == SEGMENT_MEMFD && segment->id >= 0)
		close(segment->id);
	segment->id = -1;
}

void segment_destroy(struct segment *segment)
{
	munmap(segment->memory, segment->size);
	segment_close(segment);
}

bool segment_has_path(const char *path)
{
	return !strcmp(path, "/SYSV00000000 (deleted)") ||
	       !strcmp(path, "/memfd:" NAME " (deleted)");
}

/* Unlike MADV_HUGEPAGE, this works with the default settings. It needs one page to be there. */
void segment_back(const struct segment *segment, size_t offset)
{
	char *start = (char *)segment->memory + offset;

	(void)*(volatile char *)start;
	madvise(start, HUGE_PAGE, MADV_COLLAPSE);
}

void segment_lend(const struct segment *segment, gid_t group, unsigned permissions)
{
	struct shmid_ds state;

	if (shmctl(segment->id, IPC_STAT, &state) < 0)
		return;
	state.shm_perm.gid = group;
	state.shm_perm.mode = OWNER_ONLY | permissions << 3;
	shmctl(segment->id, IPC_SET, &state);
}
