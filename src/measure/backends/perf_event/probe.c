/* Asks the kernel whether it takes a setup, and explains its refusals. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "measure/backends/perf_event/attrs.h"
#include "measure/backends/perf_event/descriptors.h"

/* Above this, Debian's and Ubuntu's kernels refuse everything. */
#define PARANOID_USER_MODE 2

/* The kernel is running whenever these occur, so that user mode alone would show 0. */
static bool is_only_in_kernel(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		attr->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

static int explain_denial(const struct host *host, const struct host_event *opened, int cause,
			  struct error *error)
{
	const char *name = opened->event->name;
	int needed = opened->attr.exclude_kernel ? PARANOID_USER_MODE : 1;

	/* A filter fails the call with EPERM, where the setting gives EACCES. */
	if (host->has_seccomp && cause != EACCES)
		return error_set(
			error,
			"a seccomp filter denies perf_event_open; start the container with --cap-add=PERFMON, or use --pmu model");
	if (host->paranoid > needed)
		return error_set(
			error,
			"kernel.perf_event_paranoid is %d, which denies '%s'%s; as root, run 'sysctl kernel.perf_event_paranoid=%d'%s",
			host->paranoid, name, needed == 1 ? " in the kernel" : "", needed,
			is_only_in_kernel(&opened->attr) ? ", or leave that event out" : "");
	return error_set(
		error,
		"the kernel denies '%s' (%s); that takes CAP_PERFMON, or leave from a security module such as SELinux",
		name, strerror(cause));
}

static int explain_breakpoint(const struct host_event *opened, int cause, struct error *error)
{
	if (cause == ENOSPC)
		return error_set(error, "no debug register is left for '%s'; the CPU has four",
				 opened->event->name);
	return error_set(
		error,
		"the kernel refuses '%s' (%s); a breakpoint is w, rw or x, of 1, 2, 4 or 8 bytes and aligned to that",
		opened->event->name, strerror(cause));
}

static bool follows_users_event(const struct host_setup *setup, const struct host_event *opened)
{
	const struct host_event *leader = &setup->events.items[opened->leader];

	return opened > leader + (leader->index == HOST_OUR_EVENT);
}

/* The kernel does not say which part of an attr it refuses, so this lists the candidates. */
static int explain_other(const struct host_event *opened, int cause, struct error *error)
{
	const struct perf_event_attr *attr = &opened->attr;

	return error_set(
		error, "the kernel refuses '%s' (%s); try another event%s%s%s%s%s%s",
		opened->event->name, strerror(cause), attr->precise_ip ? ", or fewer p's" : "",
		attr->branch_sample_type ? ", or other branches" : "",
		attr->sample_regs_intr ? ", or fewer registers" : "",
		attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT ? ", or Linux 5.12 or later" : "",
		opened->pmu && attr->sample_period && !attr->freq ? ", or a longer period" : "",
		opened->pmu ? ", or --pmu model" : "");
}

int host_explain(const struct host_setup *setup, const struct host_event *opened, int cause,
		 struct error *error)
{
	const struct perf_event_attr *attr = &opened->attr;
	const char *name = opened->event->name;

	if (host_is_denial(cause) ||
	    (cause == ENOSYS && setup->host->has_perf_events && setup->host->has_seccomp))
		return explain_denial(setup->host, opened, cause, error);
	if (cause == ENOSYS)
		return error_set(error, "this kernel has no perf_event_open; use --pmu model");
	if (cause == EMFILE)
		return error_set(
			error,
			"too many open files for '%s', as each event takes one for each CPU or thread; raise 'ulimit -Hn'",
			name);
	if (cause == EBUSY)
		return error_set(
			error,
			"another program has the PMU to itself; end that, or use --pmu model");
	if (attr->type == PERF_TYPE_BREAKPOINT)
		return explain_breakpoint(opened, cause, error);
	if (cause == EINVAL && host_event_uses_brs(opened))
		return error_set(
			error,
			"this CPU records branches only for -b on " HOST_AMD_TAKEN_BRANCHES
			" with a fixed period above 16, and so refuses '%s'; leave out -e, -j and -F, or use --pmu model",
			name);
	if (setup->advice && opened->pmu)
		return error_set(error, "the kernel refuses '%s': %s", name, setup->advice);
	if (cause == ENOENT)
		return error_set(
			error,
			"this machine's PMU has no event for '%s'; choose another, or use --pmu model",
			name);
	if (cause == EINVAL && opened->pmu && follows_users_event(setup, opened))
		return error_set(
			error,
			"'%s' does not fit this machine's PMU beside the rest of its group; split the group",
			name);
	if (cause == EINVAL && attr->sample_type & PERF_SAMPLE_READ)
		return error_set(
			error,
			"the kernel refuses '%s'; S needs Linux 6.12, for threads and children",
			name);
	return explain_other(opened, cause, error);
}

/* Makes event @index the leader of the members after it. */
static void split_group(struct host_setup *setup, size_t index)
{
	struct host_event *events = setup->events.items;
	size_t leader = events[index].leader;

	for (size_t i = index; i < setup->events.count && events[i].leader == leader; i++)
		events[i].leader = index;
	events[index].attr.disabled = 1;
	events[index].attr.enable_on_exec = events[leader].attr.enable_on_exec;
	events[index].attr.pinned = events[leader].attr.pinned;
}

/* A sampled event must stay behind its helper event, and an unsampled one with its leader. */
static bool can_leave_group(const struct host_setup *setup, size_t index)
{
	const struct host_event *opened = &setup->events.items[index];

	if (!opened->event->weak || opened->leader == index || setup->is_packed)
		return false;
	return !opened->attr.sample_type ||
	       (opened->attr.sample_period && opened[-1].attr.sample_period);
}

/* Relaxes one setting that the user left open. Returns false if there is none. */
static bool relax(struct host_setup *setup, size_t index, int cause)
{
	struct host_event *opened = &setup->events.items[index];
	struct perf_event_attr *attr = &opened->attr;

	if (host_is_denial(cause)) {
		if (opened->event->names_rings || attr->exclude_kernel || is_only_in_kernel(attr))
			return false;
		attrs_exclude_kernel(attr);
		return true;
	}
	if (cause != EINVAL && cause != EOPNOTSUPP)
		return false;
	if (can_leave_group(setup, index)) {
		split_group(setup, index);
		return true;
	}
	if (!opened->event->most_precise ||
	    attr->precise_ip <= !!(attr->sample_type & PERF_SAMPLE_DATA_SRC))
		return false;
	attr->precise_ip--;
	return true;
}

/* Since Linux 6.0. It is probed separately, as EINVAL has many other causes. */
static bool kernel_tells_losses(void)
{
	struct perf_event_attr attr = host_idle_attr();
	int fd;

	attr.read_format = PERF_FORMAT_LOST;
	fd = host_open_attr(&attr, 0, HOST_ANY_CPU, -1);
	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

/* Whether the group gets counters at once. The kernel accepts one that would fit an empty PMU. */
static bool runs(const struct host_setup *setup, size_t leader, int fd)
{
	const struct host_descriptor descriptor = { .fd = fd, .event = leader };
	uint64_t before = host_read_event(&descriptor, setup).running;

	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	return host_read_event(&descriptor, setup).running > before;
}

static int open_relaxing(struct host_setup *setup, size_t index, int *fds, struct error *error)
{
	struct host_event *opened = &setup->events.items[index];

	if (is_only_in_kernel(&opened->attr) && opened->attr.exclude_kernel)
		return error_set(
			error,
			"'%s' would always be 0, as it occurs in the kernel; leave out the u",
			opened->event->name);
	for (;;) {
		int cause;

		fds[index] = host_open_attr(&opened->attr, 0, HOST_ANY_CPU,
					    opened->leader == index ? -1 : fds[opened->leader]);
		if (fds[index] >= 0)
			return 0;
		cause = errno;
		if (!relax(setup, index, cause))
			return host_explain(setup, opened, cause, error);
	}
}

/* Whether it is the last of a packed group, or the first; the others need no trial. */
static bool is_worth_running(const struct host_setup *setup, size_t index)
{
	const struct host_event *opened = &setup->events.items[index];
	bool has_next = index + 1 < setup->events.count && opened[1].leader == opened->leader;

	return setup->is_packed && has_next == (opened->leader == index);
}

/* @fds is all -1 at first. */
static int probe(struct host_setup *setup, int *fds, struct error *error)
{
	bool leader_runs = false; /* alone; it does not if we are on another type of core */

	for (size_t i = 0; i < setup->events.count; i++) {
		const struct host_event *opened = &setup->events.items[i];

		if (open_relaxing(setup, i, fds, error))
			return -1;
		if (!is_worth_running(setup, i))
			continue;
		if (opened->leader == i)
			leader_runs = runs(setup, i, fds[i]);
		else if (leader_runs && !runs(setup, opened->leader, fds[opened->leader]))
			return error_set(error, "no counter is free for '%s'", opened->event->name);
	}
	return 0;
}

int host_setup_probe(struct host_setup *setup, struct error *error)
{
	int *fds = memory_new(setup->events.count, sizeof(*fds));
	bool lacks_losses =
		setup->events.items->attr.read_format & PERF_FORMAT_LOST && !kernel_tells_losses();
	int failed;

	for (size_t i = 0; i < setup->events.count; i++) {
		fds[i] = -1;
		if (lacks_losses)
			setup->events.items[i].attr.read_format &= ~PERF_FORMAT_LOST;
	}
	failed = probe(setup, fds, error);
	for (size_t i = setup->events.count; i--;)
		if (fds[i] >= 0)
			close(fds[i]);
	free(fds);
	return failed;
}
