/* Gives threads their processors, and processes their memory systems. */
#include "run/seat.h"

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

struct seat seat_take(const struct machine *machine, const struct seat *sibling)
{
	struct seat seat = { 0 };

	if (!machine->geometry)
		return seat;
	seat.system = sibling ? sibling->system : memory_system_new(machine->geometry);
	seat.processor = processor_new(seat.system, machine->timing);
	if (!sibling)
		memory_system_put(seat.system);
	return seat;
}

const struct passage *seat_run(const struct seat *seat, const struct trace_batch *batch, pid_t pid,
			       struct engine_result *result)
{
	const struct passage *passage = processor_run(seat->processor, batch);

	if (passage->is_malformed)
		engine_note_damage(result, &(struct engine_task){ .pid = pid },
				   "a thread's accesses");
	return passage;
}

void seat_leave(struct seat *seat)
{
	if (seat->processor)
		processor_free(seat->processor);
}

void seat_renew(struct seat *seat, const struct machine *machine)
{
	seat_leave(seat);
	*seat = seat_take(machine, NULL);
}
