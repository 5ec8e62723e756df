/* What the engine reports, and through which callbacks of struct engine_observer. */
#ifndef SKIDLESS_ENGINE_MODE_H
#define SKIDLESS_ENGINE_MODE_H

enum engine_mode {
	ENGINE_COUNT,  /* totals only, through counted() */
	ENGINE_SAMPLE, /* executed() inside the bursts that plan() asks for, skipped() between */
	ENGINE_TRACE,  /* every instruction, through executed() */
	ENGINE_MEMORY, /* every instruction and its accesses, through accessed() */
};

#endif
