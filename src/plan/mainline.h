/* What Linux 6.12 does with the same events. Its search is greedy, and its tables are its own. */
#ifndef SKIDLESS_PLAN_MAINLINE_H
#define SKIDLESS_PLAN_MAINLINE_H

#include "plan/planner.h"

#define NO_COUNTER 64

/* What Linux remembers of an event from one turn to the next. */
struct mainline_event {
	struct member *member;
	unsigned variant; /* of the member's mainline demand */
	unsigned counter; /* or NO_COUNTER */
};

/* To start, zero it. */
struct mainline_pmu {
	struct mainline_event *events[MAX_COUNTERS];
	unsigned count;
	struct register_claim registers[NR_SHARED];
};

enum mainline_verdict {
	MAINLINE_FITS,
	MAINLINE_NO_REGISTER,
	MAINLINE_NO_COUNTER,
};

/* Sets the mainline fields of a member that has its event. */
void mainline_init(struct member *member, const struct planner *planner);
/* Fills @events for the members that Linux can open, and returns their number. */
unsigned mainline_events(const struct event_group *group, struct mainline_event *events);

/* Places all of a group or none. */
enum mainline_verdict mainline_add(struct mainline_pmu *pmu, struct mainline_event *events,
				   unsigned count);
/* The check that Linux makes when the last member of @group is opened. */
enum mainline_verdict mainline_validate(const struct event_group *group);
/* Whether a placed event is on a general counter that Intel does not give it. */
bool mainline_is_misplaced(const struct mainline_event *event);

/*
 * Orders a group that fits so that Linux opens and runs it, on the right counters if possible.
 * Returns false if it finds no such order. Members that Linux refuses in any case are passed over.
 */
bool mainline_order(const struct planner *planner, struct event_group *group);

/* mainline_notes.c. Adds @member to @opened if Linux would; remarks if that is not @accepted. */
void mainline_note_open(const struct planner *planner, struct event_group *opened,
			struct member *member, bool accepted);
/* Rotates what Linux opened, and remarks on wrong counters and broken TakenAlone rules. */
void mainline_note_running(const struct planner *planner, const struct event_groups *opened);

#endif
