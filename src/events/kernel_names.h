/* Events that Linux names itself: software ones, breakpoints, and generic ones for any PMU. */
#ifndef SKIDLESS_EVENTS_KERNEL_NAMES_H
#define SKIDLESS_EVENTS_KERNEL_NAMES_H

#include <linux/perf_event.h>

#include "events/named.h"
#include "events/scanner.h"

/* As in perf_event_attr. */
struct kernel_event {
	uint32_t type;	 /* PERF_TYPE_RAW for an event that is known only by its code */
	uint32_t access; /* of a breakpoint, as are the last two */
	uint64_t config;
	uint64_t address, length;
};

#define KERNEL_EVENT_RAW ((struct kernel_event){ .type = PERF_TYPE_RAW })

static inline bool kernel_event_needs_pmu(const struct kernel_event *event)
{
	return event->type != PERF_TYPE_SOFTWARE && event->type != PERF_TYPE_BREAKPOINT;
}

/* Whether it counts nanoseconds. */
static inline bool kernel_event_is_clock(const struct kernel_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE && (event->config == PERF_COUNT_SW_CPU_CLOCK ||
						     event->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* KERNEL_EVENT_RAW if Linux has no such name. */
struct kernel_event kernel_event_named(struct word name);

/* Calls @visit for each name of a software event. */
void kernel_events_visit(void (*visit)(void *user, const char *name, const char *description),
			 void *user);

/* Reads what follows "mem:": ADDRESS[/LENGTH][:ACCESS]. Returns 0 or -1. */
int kernel_event_read_breakpoint(struct kernel_event *event, struct scanner *scanner);

#endif
