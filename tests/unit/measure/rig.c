/* The wires between the driver and the model, for tests. */
#include "rig.h"

#include <inttypes.h>

struct rig rig;

static void note(char kind, uint32_t msr, uint64_t value)
{
	if (rig.nr_accesses < RIG_KEPT)
		rig.accesses[rig.nr_accesses] = (struct rig_access){ kind, msr, value };
	rig.nr_accesses++;
}

uint64_t rig_msr(uint32_t msr)
{
	uint64_t value = 0;

	if (!model_read_msr(rig.model, msr, &value))
		fail_msg("%s faults on reading %#x", rig.cpu.name, msr);
	return value;
}

static uint64_t read_msr(void *user, uint32_t msr)
{
	uint64_t value = rig_msr(msr);

	(void)user;
	note('R', msr, value);
	return value;
}

/* A write to the depth clears the LBR, and the hardware may have left a counter at any value. */
static bool is_control(uint32_t msr)
{
	return msr != 0x14cf && (msr < 0x1900 || msr % 4);
}

static void write_msr(void *user, uint32_t msr, uint64_t value)
{
	(void)user;
	note('W', msr, value);
	rig.idle_writes += is_control(msr) && rig_msr(msr) == value;
	if (!model_write_msr(rig.model, msr, value))
		fail_msg("%s faults on writing %#" PRIx64 " to %#x", rig.cpu.name, value, msr);
}

static union cpuid cpuid(void *user, uint32_t leaf, uint32_t subleaf)
{
	union cpuid value = model_cpuid(rig.model, leaf, subleaf);

	(void)user;
	if (rig.edit_cpuid)
		rig.edit_cpuid(leaf, subleaf, &value);
	return value;
}

static void take_sample(void *user, const struct driver_sample *sample)
{
	(void)user;
	if (rig.nr_samples < RIG_KEPT)
		rig.samples[rig.nr_samples] = *sample;
	rig.nr_samples++;
	if (rig.check_sample)
		rig.check_sample(sample);
}

static uint64_t next_period(void *user, const struct driver_event *event)
{
	(void)user;
	return event->request.period + rig_draw(50);
}

static uint64_t instruction_before(void *user, uint64_t ip)
{
	(void)user;
	return model_instruction_before(rig.model, ip);
}

static void interrupt(void *user, uint64_t ip, const struct pebs_registers *registers)
{
	(void)user;
	if (!rig.masked)
		driver_handle_pmi(&rig.task->driver, ip, registers);
}

void rig_probe(void)
{
	static const struct driver_hooks hooks = {
		read_msr, write_msr, cpuid, take_sample, next_period, NULL, instruction_before,
	};

	for (rig.task = rig.tasks + 2; rig.task > rig.tasks;) {
		struct driver_memory *memory = &(--rig.task)->memory;
		const struct driver_config config = {
			&hooks, NULL, memory, (uintptr_t)memory, MODEL_TSC_PER_SECOND,
		};

		assert_int_equal(driver_init(&rig.task->driver, &config), DRIVER_OK);
		rig.task->nr_groups = 0;
	}
	driver_switch_in(&rig.task->driver);
}

void rig_start(const char *cpu)
{
	if (rig.model)
		model_free(rig.model);
	rig.cpu = *cpu_find(cpu);
	rig.model = model_new(&(struct model_config){ &rig.cpu, .interrupt = interrupt });
	rig.masked = false;
	rig.check_sample = NULL;
	rig.edit_cpuid = NULL;
	rig_probe();
	rig.nr_samples = rig.nr_accesses = rig.idle_writes = 0;
}

void rig_switch(void)
{
	driver_switch_out(&rig.task->driver);
	rig.task = &rig.tasks[rig.task == rig.tasks];
	driver_switch_in(&rig.task->driver);
}

enum driver_status rig_open(const struct driver_request *requests, unsigned count)
{
	struct rig_group *group = &rig.task->groups[rig.task->nr_groups];
	enum driver_status status;
	unsigned refused;

	assert_true(rig.task->nr_groups < RIG_GROUPS && count <= RIG_MEMBERS);
	group->group = (struct driver_group){ group->events, group->demands, .count = count };
	for (unsigned i = 0; i < count; i++)
		group->events[i].request = requests[i];
	status = driver_open(&rig.task->driver, &group->group, &refused);
	rig.task->nr_groups += status == DRIVER_OK;
	return status;
}

struct rig_group *rig_add(const struct driver_request *requests, unsigned count)
{
	struct rig_group *group = &rig.task->groups[rig.task->nr_groups];

	assert_int_equal(rig_open(requests, count), DRIVER_OK);
	driver_enable(&rig.task->driver, &group->group);
	return group;
}

void rig_run(uint64_t start, const char *code, uint64_t target)
{
	struct test_path path;

	model_execute(rig.model, &(struct trace_step){ make_path(&path, start, code), target }, 1);
}

unsigned rig_count(char kind, uint32_t msr)
{
	unsigned count = 0;

	assert_in_range(rig.nr_accesses, 0, RIG_KEPT);
	for (unsigned i = 0; i < rig.nr_accesses; i++)
		count += rig.accesses[i].kind == kind && rig.accesses[i].msr == msr;
	return count;
}

uint64_t rig_draw(uint64_t limit)
{
	rig.draws = rig.draws * 6364136223846793005 + 1442695040888963407;
	return (rig.draws >> 33) % limit;
}
