#include "measure/backends/perf_event/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int host_open_attr(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader)
{
	struct perf_event_attr copy = *attr; /* the kernel may write its own size into it */

	return (int)syscall(SYS_perf_event_open, &copy, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

static bool group_runs_on(const struct host_setup *setup, size_t leader, int cpu)
{
	const struct host_event *events = setup->events.items;

	for (size_t i = leader;
	     cpu != HOST_ANY_CPU && i < setup->events.count && events[i].leader == leader; i++)
		if (events[i].pmu && !host_pmu_serves(events[i].pmu, cpu))
			return false;
	return true;
}

size_t host_descriptors_per_thread(const struct host_setup *setup)
{
	const struct cpu_numbers *online = &setup->host->online;
	size_t count = 0;

	for (size_t cpu = 0; cpu < online->count; cpu++)
		for (size_t i = 0; i < setup->events.count; i++)
			count += group_runs_on(setup, setup->events.items[i].leader,
					       online->items[cpu]);
	return count;
}

bool host_has_descriptors(size_t wanted)
{
	const int limit = getdtablesize();

	for (int fd = 0; wanted && fd < limit; fd++)
		wanted -= fcntl(fd, F_GETFD) < 0;
	return !wanted;
}

static void close_from(struct host_descriptors *descriptors, size_t first)
{
	while (descriptors->count > first)
		close(descriptors->items[--descriptors->count].fd);
}

int host_open(struct host_descriptors *descriptors, const struct host_setup *setup, pid_t tid,
	      int cpu, struct error *error)
{
	size_t first = descriptors->count;
	int leader = -1;

	for (size_t i = 0; i < setup->events.count; i++) {
		const struct host_event *opened = &setup->events.items[i];
		int fd, cause;

		if (!group_runs_on(setup, opened->leader, cpu))
			continue;
		fd = host_open_attr(&opened->attr, tid, cpu, opened->leader == i ? -1 : leader);
		if (fd < 0) {
			cause = errno;
			close_from(descriptors, first);
			return cause == ESRCH ? 0 : host_explain(setup, opened, cause, error);
		}
		if (opened->leader == i)
			leader = fd;
		VECTOR_PUSH(descriptors, (struct host_descriptor){ fd, cpu, tid, i });
	}
	return 0;
}

void host_close(struct host_descriptors *descriptors)
{
	close_from(descriptors, 0);
	free(descriptors->items);
	*descriptors = (struct host_descriptors){ 0 };
}

void host_enable(const struct host_descriptors *descriptors, const struct host_setup *setup)
{
	for (size_t i = 0; i < descriptors->count; i++)
		if (setup->events.items[descriptors->items[i].event].attr.disabled)
			ioctl(descriptors->items[i].fd, PERF_EVENT_IOC_ENABLE, 0);
}

void host_disable(const struct host_descriptors *descriptors)
{
	for (size_t i = 0; i < descriptors->count; i++)
		ioctl(descriptors->items[i].fd, PERF_EVENT_IOC_DISABLE, 0);
}

struct host_reading host_read_event(const struct host_descriptor *descriptor,
				    const struct host_setup *setup)
{
	struct host_reading reading = { 0 }; /* in the order of the read format */

	if (setup->events.items[descriptor->event].attr.read_format & PERF_FORMAT_GROUP ||
	    read(descriptor->fd, &reading, sizeof(reading)) <= 0)
		return (struct host_reading){ 0 };
	return reading;
}

uint64_t host_event_id(const struct host_descriptor *descriptor)
{
	uint64_t id = 0;

	ioctl(descriptor->fd, PERF_EVENT_IOC_ID, &id);
	return id;
}
