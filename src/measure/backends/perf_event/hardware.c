/* Reads events for each of this machine's PMUs, and has them tried out. */
#include "measure/backends/perf_event/hardware.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "host/descriptors.h"
#include "process/procfs.h"

/* A PMU's samples are long and come in bursts. With less room, the model is the better choice. */
#define LEAST_PMU_RING_PAGES 8

#define SPARE_DESCRIPTORS 4 /* for the output, the program's start and files of /proc */

/* Without a PMU, names are still read, so that a wrong one is told from one that cannot be had. */
static struct catalogue *open_catalogue(const struct host *host, size_t pmu, const char *lists,
					struct error *error)
{
	struct catalogue *catalogue;

	if (host->nr_pmus)
		return catalogue_open_real(&host->pmus[pmu].names, host->smt, lists, error);
	catalogue = catalogue_open(cpu_find(CPU_DEFAULT), true, NULL, error);
	catalogue_admit_software(catalogue);
	return catalogue;
}

struct hardware *hardware_new(const char *root, const char *lists, struct error *error)
{
	struct hardware *hardware = memory_new(1, sizeof(*hardware));

	host_read(&hardware->host, root);
	host_find_precision(&hardware->host, root);
	hardware->nr_lists = MAX(hardware->host.nr_pmus, 1);
	for (size_t i = 0; i < hardware->nr_lists; i++) {
		hardware->catalogues[i] = open_catalogue(&hardware->host, i, lists, error);
		if (!hardware->catalogues[i]) {
			hardware_free(hardware);
			return NULL;
		}
	}
	return hardware;
}

void hardware_free(struct hardware *hardware)
{
	if (!hardware)
		return;
	rings_close(&hardware->rings);
	host_setup_free(&hardware->setup);
	for (size_t i = 0; i < hardware->nr_lists; i++) {
		events_free(&hardware->lists[i]);
		catalogue_close(hardware->catalogues[i]);
	}
	host_free(&hardware->host);
	free(hardware);
}

static int parse(const struct hardware *hardware, struct event_list *lists, const char *text,
		 struct error *error)
{
	for (size_t i = 0; i < hardware->nr_lists; i++)
		if (events_parse(&lists[i], hardware->catalogues[i], text, error))
			return -1;
	return run_check_event_count(lists, error);
}

int hardware_add_events(struct hardware *hardware, const char *text, struct error *error)
{
	return parse(hardware, hardware->lists, text, error);
}

static int try_once(struct host_setup *setup, const struct host_request *request,
		    struct error *error)
{
	host_setup_free(setup);
	return host_setup_make(setup, request, error) ?: host_setup_probe(setup, error);
}

/* A virtual machine may have fewer counters than its CPU's row, and others may hold some. */
static int try_out(struct host_setup *setup, const struct host_request *request,
		   struct error *error)
{
	const struct rlimit files = host_raise_file_limit();
	struct host_request as_typed = *request;
	int failure = try_once(setup, request, error);

	as_typed.keeps_groups = true;
	if (failure && setup->is_packed)
		failure = try_once(setup, &as_typed, error);
	setrlimit(RLIMIT_NOFILE, &files);
	return failure;
}

bool hardware_can_count(const struct hardware *hardware, const char *name)
{
	struct event_list lists[HOST_MAX_PMUS] = { 0 };
	struct host_setup setup = { 0 };
	struct error absent;
	bool can =
		!parse(hardware, lists, name, &absent) &&
		!try_out(&setup, &(struct host_request){ .host = &hardware->host, .lists = lists },
			 &absent);

	host_setup_free(&setup);
	for (size_t i = 0; i < hardware->nr_lists; i++)
		events_free(&lists[i]);
	return can;
}

static bool all_pmus_have(const struct hardware *hardware, struct word name)
{
	for (size_t i = 0; i < hardware->nr_lists; i++)
		if (!catalogue_is_generic(hardware->catalogues[i], name) &&
		    !catalogue_has(hardware->catalogues[i], name))
			return false;
	return true;
}

struct event_text hardware_default_event(const struct hardware *hardware, uint64_t branch_filter,
					 bool may_skid)
{
	const struct cpu *cpu = catalogue_cpu(hardware->catalogues[0]);
	struct event_text event =
		run_record_default_event(cpu ?: cpu_find(CPU_DEFAULT), branch_filter);
	char *modifiers = strchr(event.text, ':');

	/*
	 * Intel's code for taken branches differs between cores, and so does whether PEBS takes
	 * the generic event. A branch stack is exact without PEBS.
	 */
	if (!all_pmus_have(hardware, word_between(event.text, modifiers)))
		return host_is_amd(&hardware->host)
			       ? (struct event_text){ HOST_AMD_TAKEN_BRANCHES "u" }
			       : (struct event_text){ "branches:u" };
	if (may_skid)
		snprintf(modifiers, event.text + sizeof(event.text) - modifiers, ":uP");
	return event;
}

bool hardware_needs_frame_pointers(const struct hardware *hardware, bool is_asked_for)
{
	for (size_t i = 0; i < hardware->lists->count; i++)
		if (!event_needs_pmu(&hardware->lists->items[i]))
			return true;
	return is_asked_for && !hardware->host.pmus->has_call_stacks;
}

int hardware_prepare_stat(struct hardware *hardware, const struct stat_options *options,
			  struct error *error)
{
	const struct host_request request = { .host = &hardware->host,
					      .lists = hardware->lists,
					      .inherits = !options->per_thread };

	return try_out(&hardware->setup, &request, error);
}

static int check_descriptors(const struct hardware *hardware, pid_t pid, struct error *error)
{
	struct pids tids = { 0 };
	size_t needed;

	if (pid)
		procfs_list_threads(pid, &tids);
	free(tids.items);
	needed = MAX(tids.count, 1) * host_descriptors_per_thread(&hardware->setup) +
		 hardware->host.online.count + SPARE_DESCRIPTORS;
	if (host_has_descriptors(needed))
		return 0;
	return error_set(
		error,
		"the kernel's events need %zu more open files, and the limit is %d; raise 'ulimit -Hn'",
		needed, getdtablesize());
}

static size_t least_ring_pages(const struct host_setup *setup)
{
	for (size_t i = 0; i < setup->events.count; i++)
		if (setup->events.items[i].pmu)
			return LEAST_PMU_RING_PAGES;
	return 1;
}

static int reserve(struct hardware *hardware, const struct record_options *options,
		   struct error *error)
{
	const struct rlimit files = host_raise_file_limit();
	const int failed =
		check_descriptors(hardware, options->pid, error)
			?: rings_open(&hardware->rings, &hardware->setup,
				      options->ring_pages ?: RING_DEFAULT_PAGES,
				      options->ring_pages ?: least_ring_pages(&hardware->setup),
				      error);

	setrlimit(RLIMIT_NOFILE, &files);
	return failed;
}

int hardware_prepare_record(struct hardware *hardware, const struct record_options *options,
			    struct error *error)
{
	const struct host_sampling sampling = {
		.period = options->period,
		.frequency = options->frequency,
		.branch_filter = options->branch_filter,
		.registers = options->registers,
		.addresses = options->addresses,
		.weights = options->weights,
		.frame_pointers = options->frame_pointers,
		.has_clock = options->has_clock,
		.clock = options->clock,
	};
	const struct host_request request = { &hardware->host, hardware->lists, &sampling,
					      .starts_late = options->pid || options->delay_ms,
					      .inherits = true };

	return try_out(&hardware->setup, &request, error) ?: reserve(hardware, options, error);
}

const char *hardware_rings(const struct hardware *hardware, size_t index)
{
	const struct host_event *opened = hardware->setup.events.items;

	while (opened->index != index)
		opened++;
	/* A clock heeds the rings only in its samples. */
	if (kernel_event_is_clock(&opened->event->known_as) && !opened->attr.sample_period)
		return "user and kernel";
	if (opened->attr.exclude_kernel)
		return "user";
	return opened->attr.exclude_user ? "kernel" : "user and kernel";
}

const char *hardware_starvation_advice(const struct hardware *hardware, size_t index)
{
	if (host_setup_is_partial(&hardware->setup, index))
		return "keep the program on that type of core with taskset";
	if (hardware->host.watchdog)
		return "use smaller groups, or free a counter with 'sysctl kernel.nmi_watchdog=0'";
	return "use smaller groups, or end what else holds counters";
}
