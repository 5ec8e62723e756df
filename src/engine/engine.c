/* The supervisor's main loop. It sleeps on the doorbell. */
#include "engine/engine.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "engine/damage.h"
#include "engine/supervise/supervisor.h"
#include "process/access.h"
#include "process/deadlock.h"
#include "process/launch.h"
#include "process/procfs.h"

#define SIGNAL_BELL (1U << NR_BELLS)
#define TICK	    (100 * MILLISECOND)
/* Requests come in bursts, and being woken for each would cost far more than serving it. */
#define SPIN_TIME (100 * MICROSECOND)
/* For threads that cannot wake us. We sleep for a quarter of the time that they have been quiet. */
#define SHORTEST_POLL (20 * MICROSECOND)
#define LONGEST_POLL  (2 * MILLISECOND)
/* What a parked thread waits for may happen with no stop, as when sigwait() takes a signal. */
#define PARKED_POLL (200 * MICROSECOND)

struct loop {
	struct supervisor *supervisor;
	int cpu;
	uint64_t last_rung, ending_since;
	uint64_t next_tick, next_relay;
	uint64_t spin_until;
	uint64_t next_window; /* UINT64_MAX if windows have nothing more to do */
	bool has_released;
};

static void release_all(struct supervisor *supervisor, enum fallback_cause cause)
{
	struct thread *thread;

	supervisor->is_ending = true;
	FOR_EACH_THREAD(thread, supervisor)
		thread_release(thread, cause);
}

/* Returns whether a thread on another CPU was waiting for us. */
static bool answer_bells(const struct loop *loop, uint32_t rung)
{
	bool awaited = false;

	for (; rung; rung &= rung - 1) {
		struct thread *thread;

		LIST_FOREACH(thread, &loop->supervisor->bells[__builtin_ctz(rung)], in_bell)
			if (mailbox_serve(thread))
				awaited |= thread->stream.context->mailbox.cpu != loop->cpu;
	}
	return awaited;
}

static void sound_alarms(struct supervisor *supervisor, uint64_t now)
{
	struct thread *thread;

	supervisor->next_alarm = UINT64_MAX;
	FOR_EACH_THREAD(thread, supervisor) {
		if (thread->alarm && thread->alarm <= now) {
			thread->alarm = 0;
			tracee_interrupt(&thread->tracee);
		}
		thread_set_alarm(thread, thread->alarm);
	}
}

static void end_delay(struct supervisor *supervisor)
{
	struct thread *thread;

	supervisor->measuring = true;
	FOR_EACH_THREAD(thread, supervisor)
		if (!thread->parked)
			tracee_interrupt(&thread->tracee);
}

/*
 * A thread's exec takes over its leader's id. The leader then leaves no word, and neither does that
 * thread if it is killed meanwhile.
 */
static void forget_the_vanished(struct supervisor *supervisor)
{
	for (struct thread *thread = LIST_FIRST(&supervisor->threads), *next; thread;
	     thread = next) {
		next = LIST_NEXT(thread, in_all);
		if (!tracee_is_ours(thread->task.tid) && !tracee_is_ours(thread->task.pid))
			thread_end(thread);
	}
}

static void tick(struct loop *loop)
{
	struct supervisor *supervisor = loop->supervisor;
	const struct engine_config *config = supervisor->config;
	struct thread *thread;

	if (config->pid && !procfs_is_running(config->pid))
		supervisor->program_ended = true;
	forget_the_vanished(supervisor);
	if (!loop->has_released)
		integrity_check_all(supervisor);
	/* The program may have wiped out a ring. */
	__atomic_fetch_or(&doorbell_at(&supervisor->doorbells, 0)->rung, ~0U, __ATOMIC_SEQ_CST);
	FOR_EACH_THREAD(thread, supervisor)
		stream_drain(&thread->stream);
	if (!loop->has_released && config->observer->tick && !config->observer->tick(config->user))
		release_all(supervisor, NO_FALLBACK);
}

static bool is_spoilt(const struct supervisor *supervisor)
{
	return supervisor->has_failed || supervisor->result->damage.what;
}

/* Releases the program if its time has come. Returns when that will be, or UINT64_MAX. */
static uint64_t check_end(struct supervisor *supervisor, uint64_t now)
{
	const struct engine_config *config = supervisor->config;
	uint64_t end = supervisor->started + config->delay_ms * MILLISECOND + config->duration;

	if (supervisor->program_ended && orphans_keep_us(supervisor, now) && !is_spoilt(supervisor))
		return supervisor->orphans.next_look;
	if (supervisor->program_ended)
		release_all(supervisor,
			    engine_is_attached(config) ? NO_FALLBACK : FALLBACK_OUTLIVED);
	else if (supervisor->is_ending || is_spoilt(supervisor) ||
		 (config->duration && now >= end) || (config->pid && supervisor->relay.interrupted))
		release_all(supervisor, NO_FALLBACK);
	return config->duration && !supervisor->is_ending ? end : UINT64_MAX;
}

/*
 * A thread may not stop for a long time: in vfork(), in a frozen cgroup, or in a write that we are
 * finishing for it. Those that can are let go as they are, and our exit detaches the others.
 */
static void check_patience(struct loop *loop, uint64_t now)
{
	struct supervisor *supervisor = loop->supervisor;
	struct thread *thread;

	if (!supervisor->is_ending || !loop->ending_since)
		loop->ending_since = now;
	if (supervisor->gives_up && now - loop->ending_since > TICK)
		while ((thread = LIST_FIRST(&supervisor->threads)))
			thread_end(thread);
	if (supervisor->gives_up || !deadlock_is_overdue(loop->ending_since))
		return;
	supervisor->gives_up = true;
	loop->ending_since = now;
	FOR_EACH_THREAD(thread, supervisor)
		if (!thread->parked)
			tracee_interrupt(&thread->tracee);
	threads_resume_parked(supervisor);
}

static bool is_idle(const struct loop *loop)
{
	return LIST_EMPTY(&loop->supervisor->threads) &&
	       LIST_EMPTY(&loop->supervisor->interleavers) && loop->next_window == UINT64_MAX;
}

static bool is_over(const struct loop *loop)
{
	const struct supervisor *supervisor = loop->supervisor;

	return (supervisor->config->pid ? supervisor->is_ending : supervisor->program_ended) &&
	       is_idle(loop);
}

/* Once no thread is left. */
static void check_results(const struct loop *loop)
{
	integrity_check_all(loop->supervisor);
	loop->supervisor->result->saw_region = doorbells_saw_region(&loop->supervisor->doorbells);
}

static void announce_release(struct loop *loop)
{
	const struct engine_config *config = loop->supervisor->config;

	loop->has_released = true;
	check_results(loop);
	if (config->observer->released && !is_spoilt(loop->supervisor))
		config->observer->released(config->user);
}

/* Does what is due, and returns when something next will be. */
static uint64_t keep_time(struct loop *loop, uint64_t now)
{
	struct supervisor *supervisor = loop->supervisor;
	uint64_t delay_end = supervisor->started + supervisor->config->delay_ms * MILLISECOND;
	uint64_t next_advance = interleavers_advance(supervisor, now);
	uint64_t next, next_watch;

	if (now >= loop->next_relay)
		loop->next_relay = relay_run(&supervisor->relay, now);
	if (now >= supervisor->next_alarm)
		sound_alarms(supervisor, now);
	if (!supervisor->measuring && now >= delay_end)
		end_delay(supervisor);
	if (now >= loop->next_tick) {
		loop->next_tick = now + TICK;
		tick(loop);
	}
	next = check_end(supervisor, now);
	check_patience(loop, now);
	next = MIN(next, next_advance);
	next_watch = fallback_poll(supervisor, now);
	next = MIN(next, next_watch);
	loop->next_window =
		supervisor->windows ? windows_run(supervisor->windows, now) : UINT64_MAX;
	next = MIN(MIN(next, loop->next_window), MIN(loop->next_tick, loop->next_relay));
	next = MIN(next, supervisor->next_alarm);
	return supervisor->measuring ? next : MIN(next, delay_end);
}

/* When to look again at what cannot ring. */
static uint64_t next_poll(const struct loop *loop, uint64_t now)
{
	const struct supervisor *supervisor = loop->supervisor;
	uint64_t gap = MIN(MAX((now - loop->last_rung) / 4, SHORTEST_POLL), LONGEST_POLL);

	if (supervisor->nr_polled)
		return now + gap;
	return supervisor->nr_parked ? now + MAX(gap, PARKED_POLL) : UINT64_MAX;
}

static void supervise(struct supervisor *supervisor)
{
	struct loop loop = { .supervisor = supervisor };
	uint32_t rung = SIGNAL_BELL;

	loop.next_tick = supervisor->started + TICK;
	for (;;) {
		bool awaited;
		uint64_t now, next;

		loop.cpu = sched_getcpu();
		doorbells_set_cpu(&supervisor->doorbells, loop.cpu);
		awaited = answer_bells(&loop, rung & ~SIGNAL_BELL);
		if (rung & SIGNAL_BELL) {
			stops_collect(supervisor);
			loop.next_relay = 0;
		} else if (!rung) {
			threads_resume_parked(supervisor);
		}
		now = clock_now();
		loop.last_rung = rung ? now : loop.last_rung;
		next = keep_time(&loop, now);
		if (is_over(&loop))
			break;
		if (!loop.has_released && supervisor->is_ending && is_idle(&loop))
			announce_release(&loop);
		if (supervisor->windows)
			loop.spin_until = windows_watch_until(supervisor->windows);
		if (awaited && loop.spin_until < now + SPIN_TIME)
			loop.spin_until = now + SPIN_TIME;
		rung = doorbells_wait(&supervisor->doorbells, loop.spin_until,
				      MIN(next, next_poll(&loop, now)));
	}
	if (!loop.has_released)
		check_results(&loop);
	supervisor->result->wall_ns =
		(supervisor->orphans.since ?: clock_now()) - supervisor->started;
}

static void take_over(struct supervisor *supervisor, pid_t pid)
{
	if (supervisor->config->overhead > 0)
		supervisor->windows = windows_new(supervisor, pid);
	else if (supervisor->config->pid)
		attach_process(supervisor, pid);
	else
		thread_new(supervisor, &(struct engine_task){ .pid = pid, .tid = pid }, NULL);
}

static void run_program(struct supervisor *supervisor, pid_t pid)
{
	struct deadlock_pulse pulse = deadlock_pulse_start();
	struct rlimit files;

	/* We keep a descriptor for each process, while they last. The program has the old limit
	 * already. */
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	supervisor->relay.program = supervisor->config->pid ? 0 : pid;
	supervisor->started_tsc = __builtin_ia32_rdtsc();
	supervisor->started = clock_now();
	take_over(supervisor, pid);
	supervise(supervisor);
	if (supervisor->windows)
		windows_free(supervisor->windows);
	fallback_finish(supervisor);
	supervisor->result->interrupted = supervisor->relay.interrupted;
	setrlimit(RLIMIT_NOFILE, &files);
	deadlock_pulse_stop(pulse);
}

int engine_run(const struct engine_config *config, struct engine_result *result,
	       struct error *error)
{
	struct supervisor supervisor = {
		.config = config,
		.result = result,
		.error = error,
		.measuring = !config->delay_ms,
		.next_alarm = UINT64_MAX,
		.code_files = TABLE_OF(struct inode_row),
	};
	pid_t pid;

	*result = (struct engine_result){ 0 };
	if (config->pid &&
	    (access_check(config->pid, error) || attach_check_room(config->pid, error)))
		return -1;
	if (!doorbells_open(&supervisor.doorbells))
		return error_set(error,
				 "cannot make shared memory, by System V or by memfd_create: %s",
				 strerror(errno));
	relay_open(&supervisor.relay, &doorbell_at(&supervisor.doorbells, 0)->rung, SIGNAL_BELL);
	pid = config->pid
		      ?: launch(config->argv, !engine_is_attached(config), &supervisor.relay,
				&result->randomised, error);
	if (pid > 0)
		run_program(&supervisor, pid);
	relay_close(&supervisor.relay);

	free(supervisor.early_stops.items);
	for (enum segment_kind kind = 0; kind < NR_SEGMENT_KINDS; kind++) {
		code_cache_put(supervisor.caches[kind]);
		code_cache_put(supervisor.odd_caches[kind]);
	}
	table_free(&supervisor.code_files);
	doorbells_close(&supervisor.doorbells);
	if (result->damage.what)
		return damage_explain(&result->damage, error);
	return pid > 0 && !supervisor.has_failed ? 0 : -1;
}
