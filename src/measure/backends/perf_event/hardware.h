/* Measurements by the kernel's perf events: on this machine's PMU, in software, or by breakpoints.
 */
#ifndef SKIDLESS_MEASURE_BACKENDS_PERF_EVENT_HARDWARE_H
#define SKIDLESS_MEASURE_BACKENDS_PERF_EVENT_HARDWARE_H

#include "host/ring.h"
#include "host/setup.h"
#include "measure/run.h"

struct hardware {
	struct host host;
	size_t nr_lists; /* one for each PMU, or one if there is none */
	struct catalogue *catalogues[HOST_MAX_PMUS];
	struct event_list
		lists[HOST_MAX_PMUS]; /* the first stands for all in options and results */
	struct host_setup setup;      /* once it has been prepared */
	struct rings rings;	      /* likewise, for a recording: one for each online CPU */
};

/* @root is as for host_read(), and @lists as for catalogue_open(). Returns NULL on failure. */
struct hardware *hardware_new(const char *root, const char *lists, struct error *error);
/* Takes NULL too. */
void hardware_free(struct hardware *hardware);

/* As events_parse(). */
int hardware_add_events(struct hardware *hardware, const char *text, struct error *error);
/* Whether the kernel would count that one event. */
bool hardware_can_count(const struct hardware *hardware, const char *name);
/* What to sample when the user names nothing. Unless it @may_skid, that needs PEBS or branch
 * stacks. */
struct event_text hardware_default_event(const struct hardware *hardware, uint64_t branch_filter,
					 bool may_skid);

/* For call stacks in whatever way there is. Unless it @is_asked_for, only its LBR is as good as the
 * model. */
bool hardware_needs_frame_pointers(const struct hardware *hardware, bool is_asked_for);

/*
 * Each tries the events out, and returns 0, -1 or HOST_NO_PMU. One comes before any run. The second
 * also takes the rings and checks for descriptors, so that a lack of either shows while the model
 * can still be chosen.
 */
int hardware_prepare_stat(struct hardware *hardware, const struct stat_options *options,
			  struct error *error);
int hardware_prepare_record(struct hardware *hardware, const struct record_options *options,
			    struct error *error);

/* "user", "kernel" or "user and kernel": what event @index has come to count. */
const char *hardware_rings(const struct hardware *hardware, size_t index);

/* What to do about event @index, if it never got a counter. */
const char *hardware_starvation_advice(const struct hardware *hardware, size_t index);

/* As run_stat() and run_record(). The program runs natively, with random addresses. */
int hardware_stat(const struct stat_options *options, struct stat_result *result,
		  struct error *error);
int hardware_record(const struct record_options *options, struct record_result *result,
		    struct error *error);

#endif
