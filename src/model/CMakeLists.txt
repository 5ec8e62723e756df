skidless_part(model SOURCES counter.c cpuid.c lbr.c simulated.c predictor.c records.c registers.c
	retire.c step_ranges.c walk.c memory/cache.c memory/accounting.c memory/outer.c memory/coarse_predictor.c
	memory/l1.c memory/prefetcher.c memory/processor.c memory/sharing.c memory/hit_filter.c
	memory/system.c
	USES arch base)
