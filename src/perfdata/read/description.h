/* What a recording says about itself: its events, and its features. */
#ifndef SKIDLESS_PERFDATA_READ_DESCRIPTION_H
#define SKIDLESS_PERFDATA_READ_DESCRIPTION_H

#include "base/memory.h"
#include "base/table.h"
#include "perfdata/read/recording.h"
#include "perfdata/read/source.h"

struct file_description {
	struct recording_info info; /* complete after description_finish() */
	VECTOR(struct recorded_event) events;
	VECTOR(const char *) words, gaps;
	struct table ids, build_ids;
	struct strings names;
	bool has_counts; /* as 'perf stat record' writes them */
};

void description_init(struct file_description *description);
void description_free(struct file_description *description);

/* Each of these leaves an overrun on its cursor if the bytes make no sense. */
void description_add_event(struct file_description *description, struct cursor *attr,
			   struct cursor *ids);
/* Passes over a feature that it does not know. */
void description_add_feature(struct file_description *description, uint64_t feature,
			     struct cursor *body);
void description_add_build_id(struct file_description *description, uint16_t misc,
			      struct cursor *body);
void description_update_event(struct file_description *description, struct cursor *body);
void description_finish(struct file_description *description);

/* NULL if no event has that ID. */
const struct recorded_event *description_event(const struct file_description *description,
					       uint64_t id);
/* NULL if there is none. @path is one of @names. */
const struct recorded_build_id *description_build_id(const struct file_description *description,
						     const char *path);

#endif
