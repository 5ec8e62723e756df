skidless_part(model SOURCES counter.c cpuid.c lbr.c predictor.c records.c registers.c retire.c
	USES arch base)
