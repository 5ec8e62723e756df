#include "host/ring.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "host/descriptors.h"

#define PAGE 4096

/* It belongs to an idle event on ourselves, so it outlives any thread that writes to it. */
int ring_open(struct ring *ring, int cpu, size_t pages, const struct perf_event_attr *writer,
	      struct error *error)
{
	struct perf_event_attr attr = host_idle_attr();
	int cause;

	attr.use_clockid = writer->use_clockid;
	attr.clockid = writer->clockid;
	attr.watermark = 1;
	attr.wakeup_watermark = pages * PAGE / 4;
	*ring = (struct ring){ .fd = host_open_attr(&attr, 0, cpu, -1), .size = pages * PAGE };
	if (ring->fd < 0)
		return error_set(error, "cannot make a buffer for CPU %d: %s", cpu,
				 strerror(errno));
	/* Only if it is writable does the kernel keep from overwriting what we have not read. */
	ring->page = mmap(NULL, PAGE + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	if (ring->page != MAP_FAILED) {
		ring->data = (uint8_t *)ring->page + PAGE;
		return 0;
	}
	cause = errno;
	close(ring->fd);
	return error_set(
		error,
		"cannot lock a buffer of %zu KiB for CPU %d (%s); lower -m, or raise kernel.perf_event_mlock_kb",
		ring->size >> 10, cpu, strerror(cause));
}

void ring_close(struct ring *ring)
{
	munmap(ring->page, PAGE + ring->size);
	close(ring->fd);
}

int ring_adopt(const struct ring *ring, int fd, struct error *error)
{
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0)
		return error_set(error, "cannot give an event its buffer: %s", strerror(errno));
	return 0;
}

size_t ring_take(const struct ring *ring, void *to)
{
	/* These pair with the kernel's: it writes the data before the head, and reads the tail
	 * before it reuses room. */
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	size_t size = head - ring->page->data_tail, start = ring->page->data_tail % ring->size;
	size_t first = MIN(size, ring->size - start);

	memcpy(to, ring->data + start, first);
	memcpy((uint8_t *)to + first, ring->data, size - first);
	__atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
	return size;
}
