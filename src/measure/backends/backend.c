/* Steps that several back ends take. */
#include "measure/backends/backend.h"

#include "base/clock.h"

int backend_check_event_count(const struct event_list *events, struct error *error)
{
	if (events->count > MEASURE_MAX_EVENTS)
		return error_set(error, "there are more than %d events", MEASURE_MAX_EVENTS);
	return 0;
}

bool backend_tick(const struct measure_request *request, uint64_t samples, uint64_t bytes)
{
	if (request->progress)
		request->progress(request->user, samples, bytes);
	return !(request->pid && request->interrupted && request->interrupted());
}

int backend_finish_native(struct native *native, struct measure_result *result, struct error *error)
{
	int failed = native_finish(native, error);

	result->engine = (struct engine_result){ .status = native->status,
						 .interrupted = native->relay.interrupted,
						 .wall_ns = clock_now() - native->started };
	return failed;
}
