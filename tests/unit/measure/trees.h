/* Made-up /proc and /sys trees, with the files that Linux has on a few CPUs. */
#ifndef SKIDLESS_TESTS_MEASURE_TREES_H
#define SKIDLESS_TESTS_MEASURE_TREES_H

#include "measure/backends/perf_event/machine.h"

/* "skx", "spr", "lnl", "knl"; "vm", an skx without PEBS and LBR; "zen", which has no row; "bare".
 */
void tree_read(struct host *host, const char *name);

#endif
