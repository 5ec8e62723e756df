/* Asks the kernel whether it takes a setup, and words its refusals. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/descriptors.h"

/* Above this, Debian's and Ubuntu's kernels refuse everything. */
#define PARANOID_USER_MODE 2

static bool is_denial(int cause)
{
	return cause == EACCES || cause == EPERM;
}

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
			"kernel.perf_event_paranoid is %d, which denies '%s'%s; as root, run 'sysctl kernel.perf_event_paranoid=%d'",
			host->paranoid, name, needed == 1 ? " in the kernel" : "", needed);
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

int host_explain(const struct host_setup *setup, const struct host_event *opened, int cause,
		 struct error *error)
{
	const struct perf_event_attr *attr = &opened->attr;
	const char *name = opened->event->name;

	if (is_denial(cause) ||
	    (cause == ENOSYS && setup->host->has_perf_events && setup->host->has_seccomp))
		return explain_denial(setup->host, opened, cause, error);
	if (cause == ENOSYS)
		return error_set(error, "this kernel has no perf_event_open; use --pmu model");
	if (cause == EMFILE)
		return error_set(
			error,
			"too many open files for '%s', as each event takes one for each CPU and thread; raise 'ulimit -Hn'",
			name);
	if (cause == EBUSY)
		return error_set(
			error,
			"another program has the PMU to itself; end that, or use --pmu model");
	if (attr->type == PERF_TYPE_BREAKPOINT)
		return explain_breakpoint(opened, cause, error);
	if (setup->advice)
		return error_set(error, "the kernel refuses '%s': %s", name, setup->advice);
	if (cause == ENOENT)
		return error_set(
			error,
			"this machine's PMU has no event for '%s'; choose another, or use --pmu model",
			name);
	if (cause == EINVAL && opened != &setup->events.items[opened->leader])
		return error_set(
			error,
			"'%s' does not fit this machine's PMU beside the rest of its group; split the group",
			name);
	if (cause == EINVAL && attr->sample_type & PERF_SAMPLE_READ)
		return error_set(
			error,
			"the kernel refuses '%s'; S needs Linux 6.12, for threads and children",
			name);
	return error_set(error,
			 "the kernel refuses '%s' (%s); use --pmu model, or ask for less%s%s%s%s",
			 name, strerror(cause), attr->precise_ip ? ": no p" : "",
			 attr->branch_sample_type ? ", other branches" : "",
			 attr->sample_regs_intr ? ", fewer registers" : "",
			 attr->sample_period && !attr->freq ? ", a longer period" : "");
}

/* It leads the members that follow it from now on. */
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

/* Gives up one thing that the user has not asked for. Returns false if there is none. */
static bool concede(struct host_setup *setup, size_t index, int cause)
{
	struct host_event *opened = &setup->events.items[index];
	struct perf_event_attr *attr = &opened->attr;

	if (is_denial(cause)) {
		if (opened->event->names_rings || attr->exclude_kernel || is_only_in_kernel(attr))
			return false;
		attr->exclude_kernel = attr->exclude_hv = 1;
	} else if (cause != EINVAL && cause != EOPNOTSUPP) {
		return false;
	} else if (attr->read_format & PERF_FORMAT_LOST) { /* since Linux 6.0 */
		attr->read_format &= ~PERF_FORMAT_LOST;
	} else if (opened->is_loose && opened->leader != index) {
		split_group(setup, index);
	} else if (opened->event->most_precise &&
		   attr->precise_ip > !!(attr->sample_type & PERF_SAMPLE_DATA_SRC)) {
		attr->precise_ip--;
	} else {
		return false;
	}
	return true;
}

static int probe(struct host_setup *setup, size_t index, int *fds, struct error *error)
{
	struct host_event *opened = &setup->events.items[index];

	if (is_only_in_kernel(&opened->attr) && opened->attr.exclude_kernel)
		return error_set(
			error,
			"'%s' would always be 0, as it occurs in the kernel; leave out the u",
			opened->event->name);
	for (;;) {
		int cause;

		fds[index] = host_open_attr(&opened->attr, 0, -1,
					    opened->leader == index ? -1 : fds[opened->leader]);
		if (fds[index] >= 0)
			return 0;
		cause = errno;
		if (!concede(setup, index, cause))
			return host_explain(setup, opened, cause, error);
	}
}

int host_setup_probe(struct host_setup *setup, struct error *error)
{
	int *fds = memory_new(setup->events.count, sizeof(*fds));
	size_t opened = 0;
	int failed;

	while (opened < setup->events.count && !probe(setup, opened, fds, error))
		opened++;
	failed = opened < setup->events.count ? -1 : 0;
	while (opened--)
		close(fds[opened]);
	free(fds);
	return failed;
}
