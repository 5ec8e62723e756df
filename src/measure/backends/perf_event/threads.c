/* Counts each thread by itself. The kernel adds inherited counts up, so we trace the program. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "measure/backends/perf_event/hardware.h"
#include "measure/backends/perf_event/totals.h"
#include "process/procfs.h"

#define OPTIONS                                                                                \
	(PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | \
	 PTRACE_O_TRACEEXIT)

struct live_thread {
	pid_t tid;
	size_t row; /* in the result */
	struct host_descriptors descriptors;
};

struct thread_counting {
	const struct host_setup *setup;
	struct native *native;
	struct measure_result *result;
	VECTOR(struct live_thread) threads;
	struct error *error;
	bool has_failed;
};

static struct live_thread *find(const struct thread_counting *tracing, pid_t tid)
{
	for (size_t i = 0; i < tracing->threads.count; i++)
		if (tracing->threads.items[i].tid == tid)
			return &tracing->threads.items[i];
	return NULL;
}

static struct live_thread *add_thread(struct thread_counting *tracing, pid_t tid)
{
	struct live_thread thread = { .tid = tid, .row = tracing->result->threads.count };
	struct thread_counts row = {
		.task = { .pid = (pid_t)procfs_status(tid, "Tgid", 0, 10), .tid = tid },
		.counts = memory_new(MEASURE_MAX_EVENTS, sizeof(*row.counts))
	};

	procfs_name(tid, row.task.name);
	tracing->has_failed = tracing->has_failed || host_open(&thread.descriptors, tracing->setup,
							       tid, HOST_ANY_CPU, tracing->error);
	VECTOR_PUSH(&tracing->result->threads, row);
	VECTOR_PUSH(&tracing->threads, thread);
	return &tracing->threads.items[tracing->threads.count - 1];
}

static void end_thread(struct thread_counting *tracing, struct live_thread *thread)
{
	struct event_count *counts = tracing->result->threads.items[thread->row].counts;

	totals_add(counts, tracing->setup, thread->descriptors.items, thread->descriptors.count);
	for (size_t i = 0; i < MEASURE_MAX_EVENTS; i++)
		count_add(&tracing->result->totals[i], counts[i]);
	host_close(&thread->descriptors);
	*thread = tracing->threads.items[--tracing->threads.count];
}

static void take_name(const struct thread_counting *tracing, const struct live_thread *thread)
{
	procfs_name(thread->tid, tracing->result->threads.items[thread->row].task.name);
}

/* A thread that calls exec takes over its leader's id, and the leader ends with no wait status. */
static void follow_exec(struct thread_counting *tracing, pid_t tid)
{
	unsigned long former = 0;

	ptrace(PTRACE_GETEVENTMSG, tid, NULL, &former);
	if ((pid_t)former == tid || !find(tracing, (pid_t)former))
		return;
	if (find(tracing, tid))
		end_thread(tracing, find(tracing, tid));
	find(tracing, (pid_t)former)->tid = tid;
}

static void waited(void *user, pid_t tid, int status)
{
	struct thread_counting *tracing = user;
	int event = status >> 16, signal = WSTOPSIG(status);
	bool is_group_stop = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
	struct live_thread *thread;

	if (WIFSTOPPED(status) && event == PTRACE_EVENT_EXEC)
		follow_exec(tracing, tid);
	thread = find(tracing, tid);
	if (!WIFSTOPPED(status)) {
		if (thread)
			end_thread(tracing, thread);
		return;
	}
	if (!thread) {
		thread = add_thread(tracing, tid);
		host_enable(&thread->descriptors, tracing->setup);
	}
	if (event == PTRACE_EVENT_EXIT)
		take_name(tracing, thread);
	if (tid == tracing->native->child.pid)
		tracing->native->relay.program_is_stopped = is_group_stop;
	if (!event)
		relay_note_delivery(&tracing->native->relay, signal);
	ptrace(is_group_stop ? PTRACE_LISTEN : PTRACE_CONT, tid, NULL, event ? 0L : (long)signal);
}

int hardware_count_threads(const struct host_setup *setup, struct native *native,
			   struct measure_result *result, struct error *error)
{
	struct thread_counting tracing = { setup, native, result, .error = error };

	add_thread(&tracing, native->child.pid);
	if (!tracing.has_failed && ptrace(PTRACE_SEIZE, native->child.pid, NULL, (long)OPTIONS) < 0)
		tracing.has_failed = error_set(
			error,
			"--per-thread needs ptrace, which failed (%s); 'skidless doctor' says why",
			strerror(errno));
	if (tracing.has_failed) {
		native_abandon(native);
	} else {
		native->waited = waited;
		native->user = &tracing;
		native_start(native);
		tracing.has_failed |= backend_finish_native(native, result, error) != 0;
	}
	/* Threads that outlive the program are counted up to now, and resume when we exit. */
	while (tracing.threads.count) {
		take_name(&tracing, tracing.threads.items);
		end_thread(&tracing, tracing.threads.items);
	}
	free(tracing.threads.items);
	return tracing.has_failed ? -1 : 0;
}
