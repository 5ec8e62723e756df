/* The caller's side of a call that has a worker. Nothing in here may assert or print. */
#ifndef SKIDLESS_LIBRARY_CALL_H
#define SKIDLESS_LIBRARY_CALL_H

#include "library/worker.h"

struct worker_call {
	worker_job *job;
	const void *request;
	skidless_sample_fn *on_sample; /* needed if the job sends samples */
	void *user;
};

/* Returns the job's answer, which free() releases, or NULL. Either way the worker is gone. */
void *call_run(const struct worker_call *call, struct skidless_error *error);

#endif
