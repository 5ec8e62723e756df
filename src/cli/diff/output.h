/* A comparison on standard output. */
#ifndef SKIDLESS_CLI_DIFF_OUTPUT_H
#define SKIDLESS_CLI_DIFF_OUTPUT_H

#include <jansson.h>

#include "profile/comparison.h"

struct change_text {
	char text[32];
};

/* Such as "+1.25%". A change is never rounded to nothing. */
struct change_text diff_change_text(uint64_t before, uint64_t after);

void diff_print(const struct comparison *comparison);
json_t *diff_to_json(const struct comparison *comparison);

#endif
