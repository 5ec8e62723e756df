/* Gives threads their processors, and processes their memory systems. */
#include "measure/backends/model/core.h"

struct machine machine_for(const struct cpu *cpu, const struct memory_geometry *geometry,
			   const struct event_list *events)
{
	struct machine machine = { 0 };

	for (size_t i = 0; i < events->count; i++) {
		if (meaning_needs_memory(events->items[i].meaning))
			machine.geometry = geometry;
		if (events->items[i].meaning->source == EVENT_CYCLES)
			machine.timing = &cpu->timing;
	}
	return machine;
}

struct core core_take(const struct machine *machine, const struct core *sibling)
{
	struct core core = { 0 };

	if (!machine->geometry)
		return core;
	core.system = sibling ? sibling->system : memory_system_new(machine->geometry);
	core.processor = processor_new(core.system, machine->timing);
	if (!sibling)
		memory_system_put(core.system);
	return core;
}

const struct simulated_batch *core_run(const struct core *core, const struct trace_batch *batch,
				       pid_t pid, struct engine_result *result)
{
	const struct simulated_batch *simulated = processor_run(core->processor, batch);

	if (simulated->is_malformed)
		engine_note_damage(result, &(struct engine_task){ .pid = pid },
				   "a thread's accesses");
	return simulated;
}

void core_leave(struct core *core)
{
	if (core->processor)
		processor_free(core->processor);
}

void core_renew(struct core *core, const struct machine *machine)
{
	core_leave(core);
	*core = core_take(machine, NULL);
}
