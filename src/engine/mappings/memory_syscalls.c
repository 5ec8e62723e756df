/* Applies the results of mmap() and its relatives to our view of a space. */
#include "engine/mappings/memory_syscalls.h"

#include <sys/param.h>
#include <sys/shm.h>

#include "engine/mappings/data_maps.h"
#include "engine/mappings/vmas.h"
#include "engine/mappings/writers.h"

#define PROTECTION (PROT_READ | PROT_WRITE | PROT_EXEC)

static void finish_mmap(struct space *space, uint64_t start, const uint64_t *args)
{
	const struct mapping anonymous = { .start = start,
					   .end = start + roundup(args[1], PAGE_SIZE),
					   .prot = args[2] & PROTECTION,
					   .flags = MAP_PRIVATE,
					   .path = "" };

	vmas_retire(space, start, args[1]);
	if (!(args[2] & PROT_EXEC))
		return;
	if ((args[3] & (MAP_TYPE | MAP_ANONYMOUS | MAP_HUGETLB)) == (MAP_PRIVATE | MAP_ANONYMOUS)) {
		vmas_add(space, &anonymous, start, anonymous.end, true);
		return;
	}
	if (!(args[3] & MAP_ANONYMOUS))
		writers_note_mapping(space, (int)args[4]);
	vmas_scan(space, start, args[1], true);
}

static void retire_vma_at(struct space *space, uint64_t address)
{
	const struct vma *vma = vma_set_first(&space->vmas, address, address + 1);

	if (vma)
		vmas_retire(space, vma->mapping.start, vma->mapping.end - vma->mapping.start);
}

/* A call that fails may have done part of its work. Code that is still there is found again. */
void memory_syscalls_finish(struct space *space, const struct syscall *call)
{
	const uint64_t *args = call->args;
	bool failed = syscall_failed(call->result);

	data_maps_syscall(space, call);
	switch (call->number) {
	case SYS_mmap:
		if (!failed)
			finish_mmap(space, call->result, args);
		else if (args[3] & MAP_FIXED)
			vmas_retire(space, args[0], args[1]);
		break;
	case SYS_mprotect:
	case SYS_pkey_mprotect:
		if (call->result)
			vmas_retire(space, args[0], args[1]);
		else
			vmas_protect(space, args[0], args[1], (int)args[2] & PROTECTION);
		break;
	case SYS_mremap:
		vmas_retire(space, call->result, failed ? 0 : args[2]);
		/* fall through */
	case SYS_munmap:
		vmas_retire(space, args[0], args[1]);
		break;
	case SYS_madvise:
		vmas_discard(space, args[0], args[1]);
		break;
	case SYS_shmat:
		if (args[2] & SHM_REMAP)
			vmas_rescan(space);
		break;
	case SYS_shmdt:
		retire_vma_at(space, args[0]);
		break;
	default:
		break;
	}
}
