/* Memory shared with targets. */
#include "engine/segment.h"

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/shm.h>

#define OWNER_ONLY 0700

#ifndef MADV_COLLAPSE /* since Linux 6.1 */
#define MADV_COLLAPSE 25
#endif

/* At a multiple of HUGE_PAGE. Returns MAP_FAILED, with errno set, as shmat() does. */
static void *attach(const struct segment *segment)
{
	char *room = mmap(NULL, segment->size + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	size_t before = -(uintptr_t)room % HUGE_PAGE;
	void *memory;

	if (room == MAP_FAILED)
		return MAP_FAILED;
	munmap(room, before);
	munmap(room + before + segment->size, HUGE_PAGE - before);
	memory = shmat(segment->id, room + before, SHM_REMAP);
	if (memory == MAP_FAILED)
		munmap(room + before, segment->size);
	return memory;
}

bool segment_create(struct segment *segment, size_t size)
{
	int cause;

	segment->size = size;
	segment->id = shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | OWNER_ONLY);
	if (segment->id < 0)
		return false;
	segment->memory = size < HUGE_PAGE ? shmat(segment->id, NULL, 0) : attach(segment);
	cause = errno;
	/* Linux still lets targets attach a removed segment, and frees it with its last user. */
	shmctl(segment->id, IPC_RMID, NULL);
	errno = cause;
	return segment->memory != MAP_FAILED;
}

void segment_destroy(struct segment *segment)
{
	shmdt(segment->memory);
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
