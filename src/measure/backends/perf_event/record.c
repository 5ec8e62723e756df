/* Has the kernel sample a program, and moves its records from each CPU's ring into the file. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "measure/backends/jit_maps.h"
#include "measure/backends/perf_event/describe.h"
#include "measure/backends/perf_event/hardware.h"
#include "measure/backends/perf_event/ring.h"
#include "measure/backends/perf_event/totals.h"
#include "process/access.h"
#include "process/map_files.h"
#include "process/procfs.h"

#define TICK (100 * MILLISECOND)

struct kernel_session {
	const struct measure_request *request;
	const struct host_setup *setup;
	struct native native;
	const struct rings *rings;
	struct pollfd *polls;
	void *chunk;			     /* has room for a ring's records */
	struct host_descriptors descriptors; /* each thread's lie together */
	struct header *header;
	struct capture capture;
	struct jit_maps jits;
};

static void watch_rings(struct kernel_session *session)
{
	const struct rings *rings = session->rings;

	session->polls = memory_new(rings->count, sizeof(*session->polls));
	for (size_t i = 0; i < rings->count; i++)
		session->polls[i] = (struct pollfd){ .fd = rings->items[i].fd, .events = POLLIN };
	session->chunk = memory_new(rings->items[0].size, 1);
}

/* The kernel lets inherited events have a ring only if each is for one CPU. */
static int open_thread(struct kernel_session *session, pid_t tid, struct error *error)
{
	struct host_descriptors *descriptors = &session->descriptors;

	for (size_t cpu = 0; cpu < session->rings->count; cpu++) {
		size_t first = descriptors->count;

		if (host_open(descriptors, session->setup, tid,
			      session->setup->host->online.items[cpu], error))
			return -1;
		for (size_t i = first; i < descriptors->count; i++)
			if (ring_adopt(&session->rings->items[cpu], descriptors->items[i].fd,
				       error))
				return -1;
	}
	return 0;
}

static int open_events(struct kernel_session *session, struct error *error)
{
	pid_t pid = session->request->pid ?: session->native.child.pid;
	struct pids tids = { 0 };
	int failed = 0;

	procfs_list_threads(pid, &tids);
	for (size_t i = 0; !failed && i < tids.count; i++)
		failed = open_thread(session, tids.items[i], error);
	free(tids.items);
	if (!failed && !session->descriptors.count)
		return error_set(error, "process %d has exited", pid);
	return failed;
}

static int open_mapped(void *user, const struct perfdata_stamp *stamp, struct mapping *mapping)
{
	struct kernel_session *session = user;
	int fd = map_files_open((pid_t)stamp->tid, mapping);

	if (fd < 0 && stamp->tid != stamp->pid) /* the thread that mapped it may have ended since */
		fd = map_files_open((pid_t)stamp->pid, mapping);
	jit_maps_note(&session->jits, (pid_t)stamp->pid, mapping, fd);
	return fd;
}

static void drain(struct kernel_session *session)
{
	for (size_t i = 0; i < session->rings->count; i++)
		capture_add(&session->capture, session->chunk,
			    ring_take(&session->rings->items[i], session->chunk));
	capture_end_round(&session->capture);
}

/* Returns whether to go on. */
static bool tick(const struct kernel_session *session)
{
	const struct measure_request *request = session->request;

	if (!backend_tick(request, session->capture.samples, session->capture.end) ||
	    (request->pid && !procfs_is_running(request->pid)))
		return false;
	return !output_failed(session->capture.output);
}

static void follow(struct kernel_session *session)
{
	const struct measure_request *request = session->request;
	struct native *native = &session->native;
	uint64_t start = native->started + request->delay_ms * MILLISECOND;
	uint64_t end = request->duration ? start + request->duration : UINT64_MAX;
	uint64_t now = clock_now(), next_tick = now + TICK;

	if (!request->pid && !request->delay_ms) /* the exec enables them */
		start = UINT64_MAX;
	for (; !native->has_ended && now < end && !(request->pid && native->relay.interrupted);
	     now = clock_now()) {
		if (now >= start) {
			host_enable(&session->descriptors, session->setup);
			start = UINT64_MAX;
		}
		if (now >= next_tick) {
			if (!tick(session))
				break;
			next_tick = now + TICK;
		}
		native_wait(native, session->polls, session->rings->count,
			    MIN(MIN(start, end), next_tick));
		drain(session);
	}
	host_disable(&session->descriptors);
	drain(session);
}

/* A ring reports a loss only before its next record, so the last must be read from the events. */
static void add_last_loss(struct kernel_session *session)
{
	struct capture *capture = &session->capture;
	struct sideband_trailer trailer =
		capture_trailer(capture, (struct perfdata_stamp){ .time = capture->last_time });
	struct bytes bytes = { 0 };
	uint64_t lost = 0;

	for (size_t i = 0; i < session->descriptors.count; i++)
		lost += host_read_event(&session->descriptors.items[i], session->setup).lost;
	if (lost <= capture->overflowed)
		return;
	sideband_add_lost(&bytes, &trailer, lost - capture->overflowed);
	describe_add(capture, &bytes);
}

static void summarise(const struct kernel_session *session, struct measure_result *result)
{
	const struct host_descriptors *descriptors = &session->descriptors;

	for (size_t first = 0, end = 0; first < descriptors->count; first = end) {
		while (end < descriptors->count &&
		       descriptors->items[end].tid == descriptors->items[first].tid)
			end++;
		totals_add(result->totals, session->setup, descriptors->items + first, end - first);
	}
	for (size_t i = 0; i < session->setup->events.count; i++) {
		const struct host_event *opened = &session->setup->events.items[i];

		if (opened->index == HOST_OUR_EVENT)
			continue;
		if (opened->attr.freq)
			result->rates[opened->index].frequency = opened->attr.sample_freq;
		else
			result->rates[opened->index].period = opened->attr.sample_period;
	}
	result->samples = session->capture.samples;
	result->overflowed = session->capture.overflowed;
	result->dropped = session->capture.dropped;
	result->throttles = session->capture.throttles;
}

/* A program that outlives the recording does not hold up the file. */
static int finish(struct kernel_session *session, struct measure_result *result,
		  struct error *error)
{
	const struct measure_request *request = session->request;
	const bool has_ended = session->native.has_ended;
	int failed;

	if (has_ended && backend_finish_native(&session->native, result, error)) {
		capture_discard(&session->capture);
		return -1;
	}
	failed = capture_commit(&session->capture, &result->bytes, error);
	if (!failed && request->written)
		request->written(request->user, result);
	return (has_ended ? 0 : backend_finish_native(&session->native, result, error)) ?: failed;
}

static int run(struct kernel_session *session, struct output *output, struct measure_result *result,
	       struct error *error)
{
	const struct measure_request *request = session->request;

	session->header =
		describe_header(session->setup, &session->descriptors, request->command_line);
	capture_begin(&session->capture, output, session->header);
	session->capture.open_mapped = open_mapped;
	session->capture.user = session;
	describe_kernel(&session->capture);
	if (request->pid)
		describe_process(&session->capture, request->pid);
	native_start(&session->native);
	follow(session);
	jit_maps_finish(&session->jits);
	add_last_loss(session);
	summarise(session, result);
	return finish(session, result, error);
}

int hardware_sample(const struct measurement *measurement, struct measure_result *result,
		    struct error *error)
{
	const struct measure_request *request = &measurement->request;
	const struct hardware *hardware = measurement->state;
	struct kernel_session session = { .request = request,
					  .setup = &hardware->setup,
					  .rings = &hardware->rings };
	struct output *output;
	int failed;

	if (request->pid && access_check_watching(request->pid, error))
		return -1;
	output = output_create(request->output, OUTPUT_RECORDING, error);
	if (!output || native_prepare(&session.native, request->pid ? NULL : request->argv,
				      &hardware->files, error)) {
		output_discard(output);
		return -1;
	}
	watch_rings(&session);
	failed = open_events(&session, error);
	if (failed) {
		native_abandon(&session.native);
		output_discard(output);
	} else {
		failed = run(&session, output, result, error);
		describe_free(session.header);
	}
	host_close(&session.descriptors);
	free(session.polls);
	free(session.chunk);
	return failed;
}
