#include "measure/backends/perf_event/threads.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "measure/backends/perf_event/totals.h"
#include "process/procfs.h"

#define OPTIONS                                                                                \
	(PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | \
	 PTRACE_O_TRACEEXIT)

struct living {
	pid_t tid;
	size_t row; /* in the result */
	struct host_descriptors descriptors;
};

struct tracing {
	const struct host_setup *setup;
	struct native *native;
	struct stat_result *result;
	VECTOR(struct living) threads;
	struct error *error;
	bool has_failed;
};

static struct living *find(const struct tracing *tracing, pid_t tid)
{
	for (size_t i = 0; i < tracing->threads.count; i++)
		if (tracing->threads.items[i].tid == tid)
			return &tracing->threads.items[i];
	return NULL;
}

static struct living *meet(struct tracing *tracing, pid_t tid)
{
	struct living thread = { .tid = tid, .row = tracing->result->threads.count };
	struct stat_thread row = { .task = { .pid = (pid_t)procfs_status(tid, "Tgid", 0, 10),
					     .tid = tid },
				   .counts = memory_new(RUN_MAX_EVENTS, sizeof(*row.counts)) };

	procfs_name(tid, row.task.name);
	tracing->has_failed = tracing->has_failed || host_open(&thread.descriptors, tracing->setup,
							       tid, HOST_ANY_CPU, tracing->error);
	VECTOR_PUSH(&tracing->result->threads, row);
	VECTOR_PUSH(&tracing->threads, thread);
	return &tracing->threads.items[tracing->threads.count - 1];
}

static void part(struct tracing *tracing, struct living *thread)
{
	struct stat_count *counts = tracing->result->threads.items[thread->row].counts;

	totals_add(counts, tracing->setup, thread->descriptors.items, thread->descriptors.count);
	for (size_t i = 0; i < RUN_MAX_EVENTS; i++) {
		tracing->result->totals[i].count += counts[i].count;
		tracing->result->totals[i].enabled += counts[i].enabled;
		tracing->result->totals[i].running += counts[i].running;
	}
	host_close(&thread->descriptors);
	*thread = tracing->threads.items[--tracing->threads.count];
}

static void take_name(const struct tracing *tracing, const struct living *thread)
{
	procfs_name(thread->tid, tracing->result->threads.items[thread->row].task.name);
}

/* A thread that calls exec takes over its leader's id, and the leader ends without a word. */
static void follow_exec(struct tracing *tracing, pid_t tid)
{
	unsigned long former = 0;

	ptrace(PTRACE_GETEVENTMSG, tid, NULL, &former);
	if ((pid_t)former == tid || !find(tracing, (pid_t)former))
		return;
	if (find(tracing, tid))
		part(tracing, find(tracing, tid));
	find(tracing, (pid_t)former)->tid = tid;
}

static void waited(void *user, pid_t tid, int status)
{
	struct tracing *tracing = user;
	int event = status >> 16, signal = WSTOPSIG(status);
	bool is_group_stop = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
	struct living *thread;

	if (WIFSTOPPED(status) && event == PTRACE_EVENT_EXEC)
		follow_exec(tracing, tid);
	thread = find(tracing, tid);
	if (!WIFSTOPPED(status)) {
		if (thread)
			part(tracing, thread);
		return;
	}
	if (!thread) {
		thread = meet(tracing, tid);
		host_enable(&thread->descriptors, tracing->setup);
	}
	if (event == PTRACE_EVENT_EXIT)
		take_name(tracing, thread);
	if (tid == tracing->native->pid)
		tracing->native->relay.program_is_stopped = is_group_stop;
	if (!event)
		relay_note_delivery(&tracing->native->relay, signal);
	ptrace(is_group_stop ? PTRACE_LISTEN : PTRACE_CONT, tid, NULL, event ? 0L : (long)signal);
}

int threads_count(const struct host_setup *setup, struct native *native, struct stat_result *result,
		  struct error *error)
{
	struct tracing tracing = { setup, native, result, .error = error };

	meet(&tracing, native->pid);
	if (!tracing.has_failed && ptrace(PTRACE_SEIZE, native->pid, NULL, (long)OPTIONS) < 0)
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
		tracing.has_failed |= native_finish(native, &result->engine, error) != 0;
	}
	/* Those that outlive the program run on, once we have gone. */
	while (tracing.threads.count) {
		take_name(&tracing, tracing.threads.items);
		part(&tracing, tracing.threads.items);
	}
	free(tracing.threads.items);
	return tracing.has_failed ? -1 : 0;
}
