/* Memory shared with targets. */
#include "engine/segment.h"

#include <errno.h>
#include <stdint.h>
#include <sys/shm.h>

#define OWNER_ONLY 0700

bool segment_create(struct segment *segment, size_t size)
{
	int cause;

	segment->size = size;
	segment->id = shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | OWNER_ONLY);
	if (segment->id < 0)
		return false;
	segment->memory = shmat(segment->id, NULL, 0);
	cause = errno;
	/* Linux still lets targets attach a removed segment, and frees it with its last user. */
	shmctl(segment->id, IPC_RMID, NULL);
	errno = cause;
	return (intptr_t)segment->memory != -1;
}

void segment_destroy(struct segment *segment)
{
	shmdt(segment->memory);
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
