/*
 * Opens windows on a program that runs natively and untraced. At random moments one of the threads
 * that are on a CPU is chosen, and runs in the cache for a fixed time. So each window shows the
 * rate and the mix of events at a fair sample of the program's CPU time.
 */
#include <errno.h>
#include <linux/kcmp.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "engine/supervise/process_table.h"
#include "engine/supervise/supervisor.h"
#include "engine/supervise/timeouts.h"

/* Times are in nanoseconds. */
#define LENGTH	      8e5
#define WARM_UP	      1.2e5
#define MOST_WAIT     6e6 /* for translations and for room, in one window */
#define LONGEST_STINT 3e5
#define LONGEST_LIFE  (100 * MILLISECOND) /* of one whose thread sleeps */

#define WATCH_TIME (2 * MILLISECOND)
#define STOPS	   2e5 /* what a thread loses as its window opens and closes */
#define COOLING	   5e5 /* and afterwards, as the CPU learns its native code again */

/* Costs are spread over this many gaps, so that windows stand for nearly equal times. */
#define INSTALMENTS 32
#define LEAST_COST  (STOPS + COOLING + LENGTH / 4)

#define MAX_SWEEPS  16
#define SWEEP_TIME  MILLISECOND
#define FORKED_ONLY 0x40 /* PF_FORKNOEXEC */

struct windows {
	struct supervisor *supervisor;
	struct process_table process_table;
	uint64_t next; /* moment */
	double gap;    /* before it, on average */
	double debt;   /* costs that no gap has paid for */
	double stalls; /* times that the program has waited for us, and that are not in the debt */
	uint64_t slot; /* the time from which the next moment was drawn */
	uint64_t cpu_time; /* ours, as far as it is in the debt */
	unsigned nr_cpus;
	bool has_spare_cpu;
	uint64_t watch_until; /* the latest window is likely to be over by then */

	pid_t previewed; /* the thread whose mappings were read just before its stop, or 0 */
	struct maps preview;

	double place; /* from 0 to 1, among the threads */
	unsigned short random[3];
};

/* ---- A window ---- */

/* The child of a vfork. */
static bool borrows_memory(pid_t pid)
{
	struct procfs_stat stat = procfs_stat(pid);

	return stat.flags & FORKED_ONLY && !syscall(SYS_kcmp, pid, stat.parent, KCMP_VM, 0, 0);
}

/* Code that verifies itself is slower, and would get less than its share of the samples. */
static void review_code(struct thread *thread)
{
	struct space *space = thread->space;

	space->is_alone = procfs_count_threads(thread->task.pid) == 1;
	for (struct vma *vma = LIST_FIRST(&space->vmas.all), *next; vma; vma = next) {
		next = LIST_NEXT(vma, in_all);
		if (vma->is_provisional && vma->module &&
		    !(space->is_alone && module_is_current(vma->module, &space->memory)))
			vmas_retire(thread, vma->mapping.start,
				    vma->mapping.end - vma->mapping.start);
	}
}

static enum fallback_cause take_space(struct thread *thread, struct process *process,
				      const struct maps *maps)
{
	const struct supervisor *supervisor = thread->supervisor;
	enum fallback_cause cause;

	if (process->space && install_is_in(process->space, maps)) {
		thread->space = space_get(process->space);
		thread->space->memory.tid = thread->task.tid;
		if (!supervisor->is_ending) {
			review_code(thread);
			vmas_update(thread, maps, false);
		}
		return NO_FALLBACK;
	}
	if (process->space)
		supervisor->config->observer->named(thread->stream.observed, &thread->task, true);
	space_put(process->space);
	process->space = NULL;
	if (supervisor->is_ending || borrows_memory(process->pid))
		return NO_FALLBACK;
	cause = family_make_space(thread, maps);
	if (!thread->space)
		return cause;
	process->space = space_get(thread->space);
	review_code(thread);
	return NO_FALLBACK;
}

static void drop_preview(struct windows *windows)
{
	if (windows->previewed)
		maps_free(&windows->preview);
	windows->previewed = 0;
}

/*
 * Does the slow part of opening while the thread still runs. Mappings may change meanwhile, but so
 * they may in any window, by another thread; what review_code() vouches for is checked at the stop.
 */
static void preview(struct thread *thread, const struct process *process)
{
	struct windows *windows = thread->supervisor->windows;

	drop_preview(windows);
	thread_check_name(thread);
	if (process->space && !thread->supervisor->is_ending &&
	    maps_read(&windows->preview, thread->task.tid))
		windows->previewed = thread->task.tid;
}

/* Our memory is put only where the present mappings leave room. */
static bool find_maps(struct thread *thread, const struct process *process)
{
	struct windows *windows = thread->supervisor->windows;

	/* An exec since the preview has left nothing at the cache's address. */
	if (windows->previewed == thread->task.tid && process->space &&
	    install_is_in(process->space, &windows->preview) &&
	    tracee_read(&thread->tracee, process->space->cache->base, &(char){ 0 }, 1))
		return true;
	drop_preview(windows);
	if (maps_read(&windows->preview, thread->task.tid))
		windows->previewed = thread->task.tid;
	return windows->previewed;
}

/*
 * LeakSanitizer traces a process from a child in its memory, and dies if we are there first. So we
 * look for such a child right before a thread is seized, and again when it has stopped.
 */
static bool may_be_traced_soon(const struct thread *thread)
{
	const struct supervisor *supervisor = thread->supervisor;

	return !supervisor->is_ending &&
	       process_table_has_vm_child(&supervisor->windows->process_table, thread->task.pid);
}

void windows_prepare(struct thread *thread)
{
	struct supervisor *supervisor = thread->supervisor;
	struct process *process =
		process_table_find(&supervisor->windows->process_table, thread->task.pid);
	/* Then the moment has fallen on the kernel's time. */
	bool is_in_syscall = (int)thread->tracee.regs.orig_rax >= 0 || thread->blocking.continuing;
	enum fallback_cause cause = NO_FALLBACK;

	thread->window.is_opening = false;
	if (process && (supervisor->is_ending ||
			!(is_in_syscall || thread->released || may_be_traced_soon(thread)))) {
		cause = tracee_has_shadow_stack(&thread->tracee) ? FALLBACK_SHADOW_STACK
								 : NO_FALLBACK;
		if (cause == NO_FALLBACK && find_maps(thread, process))
			cause = take_space(thread, process, &supervisor->windows->preview);
	}
	drop_preview(supervisor->windows);
	if (!thread->space || supervisor->is_ending)
		thread_release_stopped(thread, cause);
}

/* Of a window whose work would have taken @time natively. */
static double scale_of(const struct thread *thread, double time)
{
	return fmax(1, thread->window.weight / time);
}

void windows_open(struct thread *thread)
{
	struct supervisor *supervisor = thread->supervisor;
	double tick = tick_length(supervisor);
	uint64_t now = clock_now();

	thread->stream.context->window = (struct window_clock){
		.most_work = (uint64_t)(LENGTH / tick),
		.most_wait = (uint64_t)(MOST_WAIT / tick),
		.warm_up = (uint64_t)(WARM_UP / tick),
		.traces_all = supervisor->config->mode != ENGINE_SAMPLE,
		.longest_stint = (uint64_t)(LONGEST_STINT / tick),
	};
	thread->stream.survey = (struct code_survey){ 0 };
	thread->window.is_open = true;
	thread->window.deadline = now + LONGEST_LIFE;
	supervisor->result->nr_windows++;
	supervisor->config->observer->opened(thread->stream.observed, now - supervisor->started,
					     scale_of(thread, LENGTH / TRACE_SLOWDOWN));
}

void windows_close(struct thread *thread)
{
	struct supervisor *supervisor = thread->supervisor;
	const struct window_clock *clock = &thread->stream.context->window;
	double tick = tick_length(supervisor);
	double worked = fmin((double)clock->worked.time * tick, LENGTH + LONGEST_STINT);
	double native =
		native_time(clock, tick, &thread->stream.survey, supervisor->config->budgeted);

	thread->window.is_open = false;
	supervisor->windows->stalls += fmin((double)clock->waited * tick, MOST_WAIT);
	supervisor->windows->debt += fmax(worked - native, 0);
	stream_break(&thread->stream);
	supervisor->config->observer->closed(thread->stream.observed, scale_of(thread, native));
}

/* ---- Choosing a thread ---- */

static struct thread *summon(struct supervisor *supervisor, const struct process *process,
			     pid_t tid)
{
	struct thread *thread = thread_find_known(supervisor, process->pid, tid), *sibling;
	const struct vma *vma;

	if (thread) {
		thread_wake(thread);
		return thread;
	}
	sibling = thread_find_known(supervisor, process->pid, 0);
	thread = thread_meet(supervisor, process->pid, tid, sibling);
	if (!sibling && process->space)
		FOR_EACH_VMA(vma, &process->space->vmas)
			thread_announce(thread, &vma->mapping);
	return thread;
}

/*
 * Returns -EPERM only for a refusal that lasts. The kernel also refuses a thread that is on its way
 * out, whose id another's exec may have taken by the time we look.
 */
static int try_to_seize(pid_t tid)
{
	for (int tries = 0; tries < 2; tries++) {
		int failure = tracee_seize(tid, TRACE_THREAD);

		if (failure != -EPERM)
			return failure;
		if (procfs_is_leaving(tid) || tracee_is_ours(tid))
			return -ESRCH;
	}
	return -EPERM;
}

static void seize(struct supervisor *supervisor, const struct process *process, pid_t tid,
		  double weight)
{
	struct thread *thread = summon(supervisor, process, tid);
	bool is_hidden = filter_is_hidden(tid);
	int failure;

	preview(thread, process);
	/* A stop alone can make the kernel call restart_syscall(), which a filter may punish. */
	if (is_hidden && !supervisor->is_ending)
		thread_note_fallback(thread, FALLBACK_HIDDEN_FILTER);
	if (is_hidden || may_be_traced_soon(thread)) {
		thread_rest(thread);
		return;
	}
	thread->window.weight = weight;
	failure = try_to_seize(tid);
	if (!failure) {
		attach_stop(thread);
		supervisor->windows->watch_until = clock_now() + WATCH_TIME;
		supervisor->windows->stalls += STOPS + COOLING;
		thread->window.is_opening = true;
		return;
	}
	if (failure == -EPERM)
		thread_note_fallback(thread, procfs_status(tid, "TracerPid", 0, 10)
						     ? FALLBACK_PTRACE
						     : FALLBACK_NO_ACCESS);
	thread_rest(thread);
}

static void end_resting(struct windows *windows, bool all)
{
	for (struct thread *thread = LIST_FIRST(&windows->supervisor->resting), *next; thread;
	     thread = next) {
		next = LIST_NEXT(thread, in_all);
		if (!all && process_table_has_thread(&windows->process_table, thread->task.pid,
						     thread->task.tid))
			continue;
		thread_wake(thread);
		thread_end(thread);
	}
}

static void take_moment(struct windows *windows, double range)
{
	struct supervisor *supervisor = windows->supervisor;
	double presence = process_table_update(&windows->process_table);
	const struct process *process;
	pid_t tid;

	end_resting(windows, false);
	/* Steps of the golden ratio share windows out more evenly than chance would. */
	windows->place = fmod(windows->place + (sqrt(5) - 1) / 2, 1);
	process = process_table_pick(&windows->process_table, windows->place * presence, &tid);
	if (process && !thread_find(supervisor, tid))
		seize(supervisor, process, tid, presence * range);
}

/* ---- The budget ---- */

static uint64_t our_cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return clock_ns(time);
}

/*
 * Time is cut into slots, and each has a moment near its middle. That shares the moments out among
 * a program's phases better than chance would, and cannot fall in step with them.
 */
static void plan_moment(struct windows *windows, uint64_t now)
{
	uint64_t cpu_time = our_cpu_time();
	/* Where no CPU is idle, we take our time from the program even while it does not wait. */
	double taken = windows->has_spare_cpu ? 0 : (double)(cpu_time - windows->cpu_time);
	double instalment;

	windows->debt =
		fmax(windows->debt + fmax(windows->stalls, taken), LEAST_COST * INSTALMENTS);
	windows->cpu_time = cpu_time;
	windows->stalls = 0;
	instalment = windows->debt / INSTALMENTS;
	windows->debt -= instalment;
	windows->slot = MAX(windows->slot + (uint64_t)windows->gap, now);
	windows->gap = instalment / windows->supervisor->config->overhead;
	windows->next =
		windows->slot + (uint64_t)(windows->gap * (0.25 + erand48(windows->random) / 2));
}

/* ---- The end ---- */

/* One that is running, or else asleep in a call that a stop does not disturb. */
static pid_t choose_sweeper(const struct process *process)
{
	pid_t best = process->members.items[0].tid;

	for (size_t i = 0; i < process->members.count; i++) {
		const struct process_thread *member = &process->members.items[i];

		if (member->presence > 0)
			return member->tid;
		if (!timeouts_is_fragile(procfs_syscall(member->tid)))
			best = member->tid;
	}
	return best;
}

/* Takes our memory out of each process. Returns whether that is done. */
static bool sweep(struct windows *windows)
{
	struct supervisor *supervisor = windows->supervisor;
	struct process_table *process_table = &windows->process_table;

	if (!LIST_EMPTY(&supervisor->threads))
		return false;
	if (supervisor->result->damage.what)
		return true;
	process_table_update(process_table);
	for (size_t i = 0; i < process_table->processes.count; i++) {
		struct process *process = &process_table->processes.items[i];

		if (process->space && !process->space->unmapped && process->members.count &&
		    process->sweeps++ < MAX_SWEEPS) {
			seize(supervisor, process, choose_sweeper(process), 0);
			return false;
		}
	}
	return true;
}

/* ---- The whole ---- */

uint64_t windows_run(struct windows *windows, uint64_t now)
{
	struct supervisor *supervisor = windows->supervisor;
	double range = fmax(windows->gap, (double)(now - windows->slot)); /* we may be late */
	struct thread *thread;

	if (supervisor->is_ending)
		return supervisor->gives_up || sweep(windows) ? UINT64_MAX : now + SWEEP_TIME;
	if (now < windows->next)
		return windows->next;
	FOR_EACH_THREAD(thread, supervisor)
		if (thread->window.is_open && now > thread->window.deadline)
			thread_release(thread, NO_FALLBACK);
	windows->has_spare_cpu = procfs_load().running <= windows->nr_cpus;
	plan_moment(windows, now);
	if (supervisor->measuring)
		take_moment(windows, range);
	return windows->next;
}

uint64_t windows_watch_until(const struct windows *windows)
{
	return windows->has_spare_cpu && !LIST_EMPTY(&windows->supervisor->threads)
		       ? windows->watch_until
		       : 0;
}

struct windows *windows_new(struct supervisor *supervisor, pid_t pid)
{
	struct windows *windows = memory_new(1, sizeof(*windows));
	uint64_t now = clock_now();

	*windows = (struct windows){ .supervisor = supervisor,
				     .cpu_time = our_cpu_time(),
				     .random = { now, now >> 16, pid } };
	windows->nr_cpus = get_nprocs();
	process_table_init(&windows->process_table, pid, !supervisor->config->pid);
	windows->place = erand48(windows->random);
	plan_moment(windows, now);
	return windows;
}

void windows_free(struct windows *windows)
{
	end_resting(windows, true);
	drop_preview(windows);
	process_table_release(&windows->process_table);
	free(windows);
}
