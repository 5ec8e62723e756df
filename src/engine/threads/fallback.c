/*
 * Keeps account of what ran natively. A thread that stays traced is timed from stop to stop. A
 * process that we have detached from can only be polled, and what it does after the last poll is
 * never seen, so its time is a lower bound.
 */
#include "engine/threads/fallback.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "process/procfs.h"

/* The gap between polls is this fraction of a watch's age, which bounds the time that is lost. */
#define POLLS_PER_AGE 32
#define LONGEST_GAP   (100 * MILLISECOND)
/* Each watch adds this to the shortest gap, so that polling takes little of our time. */
#define GAP_PER_WATCH (MILLISECOND / 2)

struct fallback_watch {
	struct engine_fallback fallback;
	uint64_t born;	      /* tells it from a later process with its pid; 0 if unknown */
	uint64_t began;	      /* wall time */
	uint64_t baseline;    /* its CPU time then */
	bool has_own_subtree; /* it had no child then, so all its descendants run natively */
};

static struct engine_fallback describe(const struct thread *thread, enum fallback_cause cause)
{
	struct engine_fallback fallback = { .pid = thread->task.pid,
					    .cause = cause,
					    .call = thread->tracee.blamed };

	memcpy(fallback.name, thread->task.name, sizeof(fallback.name));
	if (thread->task.tid != thread->task.pid)
		procfs_name(fallback.pid, fallback.name);
	return fallback;
}

/* ---- Threads that stay traced ---- */

void fallback_flush(struct thread *thread)
{
	struct engine_fallback *pending = &thread->fallback;

	if (pending->times)
		engine_fallbacks_add(&thread->run->result->fallbacks, pending);
	pending->times = 0;
}

static void account_thread(struct thread *thread, enum fallback_cause cause)
{
	struct engine_fallback *pending = &thread->fallback;
	uint64_t before = thread->state == THREAD_NATIVE ? thread->native.run_time : 0;
	uint64_t after = before ? procfs_times(thread->task.tid).run : 0;

	if (pending->cause != cause)
		fallback_flush(thread);
	if (!pending->times)
		*pending = describe(thread, cause);
	pending->times++;
	if (!engine_is_continuous(thread->run->config)) {
		pending->cpu_ns += (uint64_t)thread->weight;
		pending->bound = ENGINE_TIME_ABOUT;
	} else if (before && after >= before) {
		pending->cpu_ns += after - before;
	} else {
		pending->bound = ENGINE_TIME_AT_LEAST;
	}
}

/* ---- Processes that we have detached from ---- */

/* Needs no descriptor. Returns false if there is no such process. */
static bool read_cpu_clock(pid_t pid, uint64_t *cpu_ns)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		return false;
	*cpu_ns = clock_ns(time);
	return true;
}

/* A parent is read before its children, so that one that is reaped meanwhile is not added twice. */
static uint64_t descendants_time(pid_t pid)
{
	struct pids tree = { 0 };
	uint64_t sum = procfs_stat(pid).reaped_ns;

	procfs_add_children(pid, &tree);
	for (size_t i = 0; i < tree.count; i++) {
		uint64_t own;

		if (!read_cpu_clock(tree.items[i], &own))
			continue;
		sum += own + procfs_stat(tree.items[i]).reaped_ns;
		procfs_add_children(tree.items[i], &tree);
	}
	free(tree.items);
	return sum;
}

/* Returns false once the process has gone. */
static bool read_watched_time(const struct fallback_watch *watch, uint64_t *cpu_ns)
{
	pid_t pid = watch->fallback.pid;
	uint64_t born;

	if (!read_cpu_clock(pid, cpu_ns))
		return false;
	born = procfs_stat(pid).born;
	if (born && watch->born && born != watch->born)
		return false;
	if (watch->has_own_subtree)
		*cpu_ns += descendants_time(pid);
	return true;
}

static bool has_children(pid_t pid)
{
	struct pids children = { 0 };
	bool is_known = procfs_add_children(pid, &children);

	free(children.items);
	return !is_known || children.count;
}

static void watch_process(const struct thread *thread, enum fallback_cause cause)
{
	struct fallback_watches *watches = &thread->run->watches;
	struct fallback_watch watch = { .fallback = describe(thread, cause) };
	pid_t pid = thread->task.pid;

	watch.born = procfs_stat(pid).born;
	for (size_t i = watches->all.count; i--;) {
		struct fallback_watch *known = &watches->all.items[i];

		if (known->fallback.pid == pid && known->born == watch.born) {
			known->fallback.times++;
			known->fallback.call = known->fallback.call ?: watch.fallback.call;
			return;
		}
	}
	watch.fallback.times = 1;
	watch.fallback.bound = ENGINE_TIME_AT_LEAST;
	watch.began = clock_now();
	watch.has_own_subtree = !has_children(pid);
	if (!read_watched_time(&watch, &watch.baseline))
		watch.baseline = UINT64_MAX;
	VECTOR_PUSH(&watches->all, watch);
	watches->next_poll =
		MIN(watches->next_poll, watch.began + watches->all.count * GAP_PER_WATCH);
}

/* Returns false once the process has gone. */
static bool update_watch(struct fallback_watch *watch, bool is_measured)
{
	struct engine_fallback *fallback = &watch->fallback;
	uint64_t cpu_ns;

	if (!read_watched_time(watch, &cpu_ns))
		return false;
	if (!is_measured)
		watch->baseline = MAX(watch->baseline, cpu_ns);
	else if (cpu_ns > watch->baseline)
		fallback->cpu_ns = MAX(fallback->cpu_ns, cpu_ns - watch->baseline);
	/* We often leave just before an exec, and the user knows the process by the new name. */
	procfs_name(fallback->pid, fallback->name);
	return true;
}

/* Returns the age of the youngest watch that is left. */
static uint64_t update_watches(struct run *run, bool is_measured, bool is_last)
{
	struct fallback_watches *watches = &run->watches;
	uint64_t latest = 0;

	for (size_t i = watches->all.count; i--;) {
		struct fallback_watch *watch = &watches->all.items[i];

		if (update_watch(watch, is_measured) && !is_last) {
			latest = MAX(latest, watch->began);
			continue;
		}
		engine_fallbacks_add(&run->result->fallbacks, &watch->fallback);
		*watch = watches->all.items[--watches->all.count];
	}
	return clock_now() - latest;
}

uint64_t fallback_poll(struct run *run, uint64_t now)
{
	struct fallback_watches *watches = &run->watches;
	/* The first poll after the delay still moves the baselines. */
	bool is_measured = watches->is_past_delay;

	watches->is_past_delay = run->measuring;
	if (!watches->all.count)
		return watches->next_poll = UINT64_MAX;
	if (now >= watches->next_poll || is_measured != watches->is_past_delay || run->is_ending) {
		uint64_t age = update_watches(run, is_measured, run->is_ending);
		uint64_t gap = MIN(age / POLLS_PER_AGE, LONGEST_GAP);

		watches->next_poll = clock_now() + MAX(gap, watches->all.count * GAP_PER_WATCH);
	}
	return watches->next_poll;
}

/* ---- Both ---- */

void fallback_note(struct thread *thread, enum fallback_cause cause)
{
	if (cause == NO_FALLBACK)
		return;
	if (thread->release && thread->state != THREAD_NATIVE &&
	    engine_is_continuous(thread->run->config))
		watch_process(thread, cause);
	else
		account_thread(thread, cause);
	stream_break(&thread->stream);
}

void fallback_finish(struct run *run)
{
	update_watches(run, run->watches.is_past_delay, true);
	free(run->watches.all.items);
}
