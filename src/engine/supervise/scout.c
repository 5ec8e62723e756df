/* A ring of parcels with three cursors: sent, seen by the scout, and delivered. */
#include "engine/supervise/scout.h"

#include <linux/futex.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "engine/runtime/shared.h"

/* Waking an idle CPU of a VM takes about this long. */
#define PATIENCE (200 * MICROSECOND)

#define STACK_SIZE (1 << 20)

struct parcel {
	_Alignas(64) struct trace_batch batch;
	struct errands *errands; /* NULL tells the scout to end */
	void *observed;
	uint32_t chunk;
	struct trace_counts counts;
	struct trace_step steps[TRACE_MAX_BATCH];
	struct trace_return returns[TRACE_MAX_BATCH];
};

struct cursor {
	_Alignas(64) uint32_t at;
	_Alignas(64) uint32_t is_awaited;
};

struct scout {
	const struct engine_observer *observer;
	pthread_t thread;
	struct cursor sent, seen;
	_Alignas(64) uint32_t delivered;
	struct parcel parcels[TRACE_MAX_FORESEEN];
};

static void cursor_advance(struct cursor *cursor)
{
	STORE_FENCED(cursor->at, cursor->at + 1);
	if (LOAD(cursor->is_awaited) &&
	    __atomic_exchange_n(&cursor->is_awaited, 0, __ATOMIC_SEQ_CST))
		syscall(SYS_futex, &cursor->at, FUTEX_WAKE_PRIVATE, 1);
}

/* Two CPUs are shared by three threads, so it yields where it would spin. */
static void cursor_await(struct cursor *cursor, uint32_t from)
{
	uint64_t start = 0;

	while (LOAD(cursor->at) == from) {
		uint64_t now = clock_now();

		start = start ?: now;
		if (now - start < PATIENCE) {
			sched_yield();
			continue;
		}
		STORE_FENCED(cursor->is_awaited, true);
		syscall(SYS_futex, &cursor->at, FUTEX_WAIT_PRIVATE, from, NULL);
	}
}

static void *run(void *user)
{
	struct scout *scout = user;

	for (uint32_t next = 0;; next++) {
		const struct parcel *parcel = &scout->parcels[next % TRACE_MAX_FORESEEN];

		cursor_await(&scout->sent, next);
		if (!parcel->errands)
			return NULL;
		scout->observer->foreseen(parcel->observed, &parcel->batch);
		cursor_advance(&scout->seen);
	}
}

/* An arena and a stack of the usual sizes would take 72 MB of a limit on address space. */
static bool start(struct scout *scout)
{
	pthread_attr_t attributes;
	sigset_t all;
	bool started;

	mallopt(M_ARENA_MAX, 1);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	/* Signals are for the first thread, whose sleep they must end. */
	sigfillset(&all);
	pthread_attr_setsigmask_np(&attributes, &all);
	started = !pthread_create(&scout->thread, &attributes, run, scout);
	pthread_attr_destroy(&attributes);
	return started;
}

struct scout *scout_new(const struct engine_observer *observer)
{
	struct scout *scout;
	cpu_set_t cpus;

	if (!sched_getaffinity(0, sizeof(cpus), &cpus) && CPU_COUNT(&cpus) < 2)
		return NULL;
	scout = memory_aligned(_Alignof(struct scout), sizeof(*scout));
	memset(scout, 0, offsetof(struct scout, parcels));
	scout->observer = observer;
	if (start(scout))
		return scout;
	free(scout);
	return NULL;
}

void scout_free(struct scout *scout)
{
	if (!scout)
		return;
	scout_flush(scout);
	scout->parcels[scout->sent.at % TRACE_MAX_FORESEEN].errands = NULL;
	cursor_advance(&scout->sent);
	pthread_join(scout->thread, NULL);
	free(scout);
}

struct trace_step *scout_next_steps(struct scout *scout)
{
	if (scout->sent.at - scout->delivered == TRACE_MAX_FORESEEN)
		scout_await(scout);
	return scout->parcels[scout->sent.at % TRACE_MAX_FORESEEN].steps;
}

void scout_send(struct scout *scout, struct errands *errands, const struct trace_batch *batch,
		uint32_t chunk)
{
	struct parcel *parcel = &scout->parcels[scout->sent.at % TRACE_MAX_FORESEEN];

	if (!errands->count++)
		errands->oldest_chunk = chunk;
	parcel->errands = errands;
	parcel->observed = errands->observed;
	parcel->chunk = chunk;
	parcel->batch = *batch;
	parcel->batch.is_foreseen = true;
	if (batch->counts)
		parcel->batch.counts =
			memcpy(&parcel->counts, batch->counts, sizeof(*batch->counts));
	parcel->batch.returns = memcpy(parcel->returns, batch->returns,
				       batch->nr_returns * sizeof(*batch->returns));
	cursor_advance(&scout->sent);
}

static void deliver_oldest(struct scout *scout)
{
	const struct parcel *parcel = &scout->parcels[scout->delivered++ % TRACE_MAX_FORESEEN];

	scout->observer->accessed(parcel->observed, &parcel->batch);
	parcel->errands->count--;
	parcel->errands->oldest_chunk = parcel->chunk;
}

void scout_collect(struct scout *scout)
{
	for (uint32_t seen = LOAD(scout->seen.at); scout->delivered != seen;)
		deliver_oldest(scout);
}

void scout_await(struct scout *scout)
{
	cursor_await(&scout->seen, scout->delivered);
	deliver_oldest(scout);
}

void scout_flush(struct scout *scout)
{
	while (scout && scout->delivered != scout->sent.at)
		scout_await(scout);
}
