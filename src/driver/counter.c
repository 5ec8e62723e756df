/* Programs counters, and keeps 64-bit counts over registers that are narrower. */
#include "driver/internal.h"

static bool is_fixed(const struct driver_event *event)
{
	return event->counter >= FIRST_FIXED;
}

static uint32_t counter_msr(const struct driver_event *event)
{
	if (is_fixed(event))
		return MSR_FIXED_COUNTER0 + event->counter - FIRST_FIXED;
	return MSR_FULL_WIDTH_PMC0 + event->counter;
}

uint64_t counter_value_before(const struct driver *driver, uint64_t events)
{
	return -events & LOW_BITS(driver->counter_bits);
}

/*
 * A precise event interrupts only through the buffer's threshold. Without ADAPTIVE it gets the
 * basic record, whatever its neighbours need.
 */
static union event_select selector(const struct driver_event *event)
{
	union event_select select = { .raw = event->code };

	select.user = 1;
	select.enable = 1;
	select.interrupt = !event->precise;
	select.adaptive = event->precise && event->branch_filter;
	return select;
}

static uint64_t fixed_control_bits(const struct driver_event *event)
{
	union event_select select = selector(event);
	union fixed_control control = { .raw = 0 };

	control.user = select.user;
	control.interrupt = select.interrupt;
	control.adaptive = select.adaptive;
	return control.raw << FIXED_CONTROL_SHIFT(event->counter - FIRST_FIXED);
}

void counters_program(struct driver *driver)
{
	uint64_t fixed_control = 0;

	for (unsigned i = 0; i < driver->nr_events; i++) {
		const struct driver_event *event = &driver->events[i];

		write_msr(driver, counter_msr(event), counter_value_before(driver, event->armed));
		if (is_fixed(event))
			fixed_control |= fixed_control_bits(event);
		else
			write_msr(driver, MSR_EVENT_SELECT0 + event->counter, selector(event).raw);
	}
	if (fixed_control)
		write_msr(driver, MSR_FIXED_CONTROL, fixed_control);
}

uint64_t counter_elapsed(struct driver *driver, const struct driver_event *event)
{
	return (read_msr(driver, counter_msr(event)) + event->armed) &
	       LOW_BITS(driver->counter_bits);
}

uint64_t counter_finish_period(struct driver_event *event)
{
	uint64_t finished = event->armed;

	event->finished += finished;
	event->armed = event->period;
	return finished;
}

uint64_t counter_rearm(struct driver *driver, struct driver_event *event)
{
	uint64_t elapsed = counter_elapsed(driver, event);
	uint64_t excess;

	if (elapsed < event->armed)
		return 0;

	/* What was counted while the interrupt was on its way belongs to the following periods. */
	excess = elapsed - counter_finish_period(event);
	event->finished += excess - excess % event->period;
	write_msr(driver, counter_msr(event),
		  counter_value_before(driver, event->period - excess % event->period));
	return 1 + excess / event->period;
}
