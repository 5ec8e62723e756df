/* Prints PEBS records as they come, as text or as the parts of one JSON object. */
#ifndef SKIDLESS_CLI_DECODE_OUTPUT_H
#define SKIDLESS_CLI_DECODE_OUTPUT_H

#include "driver/record.h"

struct decode_output {
	enum pebs_format format;
	bool json;
	uint64_t count; /* of records so far */
};

void decode_output_begin(const struct decode_output *output);
void decode_output_record(struct decode_output *output, const struct record *record,
			  uint64_t offset);
/* Unless @cause is NULL, it is why nothing from @offset on was printed. */
void decode_output_end(const struct decode_output *output, uint64_t offset, const char *cause);

#endif
