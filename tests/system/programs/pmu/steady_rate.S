/* Five modelled seconds with a branch in every 20 instructions. */
#include "check.inc"
#include "pmu/rate.inc"

_start:	phase	only, 20, 5000
	exit	0
