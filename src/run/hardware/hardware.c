/* Reads events for each of this machine's PMUs, and has them tried out. */
#include "run/hardware/hardware.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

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
	struct host_request as_typed = *request;
	int failure = try_once(setup, request, error);

	as_typed.keeps_groups = true;
	return failure && setup->is_packed ? try_once(setup, &as_typed, error) : failure;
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

struct event_text hardware_default_event(const struct hardware *hardware, uint64_t branch_filter,
					 bool may_skid)
{
	const struct cpu *cpu = catalogue_cpu(hardware->catalogues[0]);
	struct event_text event =
		run_record_default_event(cpu ?: cpu_find(CPU_DEFAULT), branch_filter);
	char *modifiers = strchr(event.text, ':');

	if (!may_skid)
		return event;
	/* Of a CPU that has no row, only perf's names are known. */
	if (!cpu && strchr(event.text, '.'))
		modifiers = stpcpy(event.text, "branches");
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

	return try_out(&hardware->setup, &request, error);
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
