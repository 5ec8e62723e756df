/* Six modelled seconds, in which the rate of branches falls tenfold and rises again. */
#include "check.inc"
#include "pmu/rate.inc"

_start:	phase	early, 10, 2000
	phase	middle, 100, 2000
	phase	late, 10, 2000
	exit	0
