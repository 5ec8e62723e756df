/* The wires between a model PMU and its driver. */
#include "run/core.h"

#include <assert.h>
#include <stdlib.h>

#include "base/memory.h"

static uint64_t read_msr(void *user, uint32_t msr)
{
	struct core *core = user;
	uint64_t value = 0;
	bool exists = model_read_msr(core->model, msr, &value);

	assert(exists);
	return value;
}

static void write_msr(void *user, uint32_t msr, uint64_t value)
{
	struct core *core = user;
	bool accepted = model_write_msr(core->model, msr, value);

	assert(accepted);
}

static union cpuid cpuid(void *user, uint32_t leaf)
{
	const struct core *core = user;

	return model_cpuid(core->model, leaf);
}

static void take_sample(void *user, const struct driver_sample *sample)
{
	const struct core *core = user;

	core->config.sample(core->config.user, sample);
}

static void interrupt(void *user, uint64_t ip)
{
	struct core *core = user;

	driver_handle_pmi(&core->driver, ip);
	if (core->config.interrupted)
		core->config.interrupted(core->config.user);
}

struct core *core_new(const struct core_config *config)
{
	static const struct driver_hooks hooks = { read_msr, write_msr, cpuid, take_sample };
	struct core *core = memory_new(1, sizeof(*core));
	enum driver_status status;
	size_t capacity = 0;

	core->config = *config;
	core->model = model_new(&(struct model_config){
		.cpu = config->cpu,
		.no_lbr_mispredict = config->no_lbr_mispredict,
		.interrupt = interrupt,
		.user = core,
	});
	/* Not zeroed, so that a thread with few samples touches few of its pages. */
	if (config->sample)
		core->memory = memory_reserve(NULL, &capacity, sizeof(*core->memory), 1);
	status = driver_init(&core->driver, &hooks, core, core->memory);
	assert(status == DRIVER_OK);
	return core;
}

void core_free(struct core *core)
{
	model_free(core->model);
	free(core->memory);
	free(core);
}
