/* The wires between a model PMU and its driver. */
#include "run/core.h"

#include <assert.h>
#include <stdlib.h>

#include "base/memory.h"

static void tap(const struct core *core, bool is_write, uint32_t msr, uint64_t value)
{
	const struct run_taps *taps = core->config.taps;

	if (taps && taps->accessed)
		taps->accessed(taps->user, is_write, msr, value);
}

static uint64_t read_msr(void *user, uint32_t msr)
{
	struct core *core = user;
	uint64_t value = 0;
	bool exists = model_read_msr(core->model, msr, &value);

	assert(exists);
	tap(core, false, msr, value);
	return value;
}

static void write_msr(void *user, uint32_t msr, uint64_t value)
{
	struct core *core = user;
	bool accepted = model_write_msr(core->model, msr, value);

	tap(core, true, msr, value);
	assert(accepted);
}

static union cpuid cpuid(void *user, uint32_t leaf, uint32_t subleaf)
{
	const struct core *core = user;

	return model_cpuid(core->model, leaf, subleaf);
}

static void take_sample(void *user, const struct driver_sample *sample)
{
	const struct core *core = user;

	core->config.sample(core->config.user, sample);
}

static uint64_t next_period(void *user, const struct driver_event *event)
{
	const struct core *core = user;

	return core->config.next_period(core->config.user, event);
}

static void drained(void *user, const void *bytes, size_t size)
{
	const struct run_taps *taps = ((struct core *)user)->config.taps;

	if (taps->drained)
		taps->drained(taps->user, bytes, size);
}

static uint64_t instruction_before(void *user, uint64_t ip)
{
	const struct core *core = user;

	return model_instruction_before(core->model, ip);
}

static void interrupt(void *user, uint64_t ip, const struct pebs_registers *registers)
{
	struct core *core = user;

	driver_handle_pmi(&core->driver, ip, registers);
}

static void tick(void *user)
{
	struct core *core = user;

	driver_tick(&core->driver);
}

static void init_driver(struct core *core)
{
	static const struct driver_hooks hooks = {
		.read_msr = read_msr,
		.write_msr = write_msr,
		.cpuid = cpuid,
		.sample = take_sample,
		.next_period = next_period,
		.drained = drained,
		.instruction_before = instruction_before,
	};
	struct driver_config config = { &hooks, core, .tsc_per_second = MODEL_TSC_PER_SECOND };
	enum driver_status status;

	/* Not zeroed, so that a thread with few samples touches few of its pages. */
	if (core->config.samples)
		config.memory =
			memory_aligned(_Alignof(struct driver_memory), sizeof(*config.memory));
	config.physical_address = (uintptr_t)config.memory;
	status = driver_init(&core->driver, &config);
	assert(status == DRIVER_OK);
}

struct core *core_new(const struct core_config *config)
{
	struct core *core = memory_new(1, sizeof(*core));

	core->config = *config;
	core->events = memory_new(config->max_events, sizeof(*core->events));
	core->demands = memory_new(config->max_events, sizeof(*core->demands));
	core->groups = memory_new(config->max_events, sizeof(*core->groups));
	core->model = model_new(&(struct model_config){
		.cpu = config->cpu,
		.no_lbr_mispredict = config->no_lbr_mispredict,
		.has_memory = config->machine.geometry,
		.timing = config->machine.timing,
		.interrupt = interrupt,
		.tick = config->rotates ? tick : NULL,
		.user = core,
	});
	init_driver(core);
	return core;
}

static void add_stats(struct driver_stats *sum, const struct driver_stats *own)
{
	sum->pmis += own->pmis;
	sum->pebs_records += own->pebs_records;
	sum->pebs_bytes += own->pebs_bytes;
	sum->drains += own->drains;
	sum->msr_reads += own->msr_reads;
	sum->msr_writes += own->msr_writes;
	sum->lost += own->lost;
}

void core_free(struct core *core)
{
	if (core->config.taps)
		add_stats(&core->config.taps->stats, &core->driver.stats);
	model_free(core->model);
	free(core->driver.config.memory);
	free(core->events);
	free(core->demands);
	free(core->groups);
	free(core);
}

int core_add_group(struct core *core, const struct event *leader,
		   const struct driver_request *requests, size_t count, struct error *error)
{
	struct driver_group *group = &core->groups[core->nr_groups];
	enum driver_status status;
	unsigned refused;

	assert(count <= core->config.max_events - core->nr_events);
	*group = (struct driver_group){
		.events = core->events + core->nr_events,
		.demands = core->demands + core->nr_events,
		.count = count,
		.pinned = core->config.rotates && leader->pinned,
		.exclusive = core->config.rotates && leader->exclusive,
	};
	for (size_t i = 0; i < count; i++)
		group->events[i].request = requests[i];
	status = driver_open(&core->driver, group, &refused);
	if (status != DRIVER_OK) {
		struct event asked = leader[refused];

		asked.spec = requests[refused].spec;
		return events_explain(&asked, core->config.cpu, status, error);
	}
	core->nr_groups++;
	core->nr_events += count;
	driver_enable(&core->driver, group);
	return 0;
}

size_t core_group_size(const struct event_list *list, size_t leader)
{
	size_t end = leader;

	while (end < list->count && list->items[end].leader == leader)
		end++;
	return end - leader;
}
