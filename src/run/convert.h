/* From the driver's terms to those of perf.data. */
#ifndef SKIDLESS_RUN_CONVERT_H
#define SKIDLESS_RUN_CONVERT_H

#include "run/sampling.h"

/* The result points at @events, which has room for all of them. */
struct perfdata_info convert_info(const struct sampling *sampling, struct perfdata_event *events);

/* Writes @sample. @out has its thread, its event, its heap block and the period that it stands for.
 */
void convert_sample(const struct sampling *sampling, const struct driver_sample *sample,
		    struct perfdata_sample out);

#endif
