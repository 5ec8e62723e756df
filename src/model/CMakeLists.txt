skidless_part(model
	SOURCES branch/coarse_predictor.c branch/predictor.c cache/cache.c cache/coherence.c
		cache/hierarchy.c cache/hit_filter.c cache/l1.c cache/outer.c cache/prefetcher.c
		cache/run.c pmu/counter.c pmu/cpuid.c pmu/lbr.c pmu/records.c pmu/registers.c pmu/retire.c
		pmu/step_ranges.c pmu/walk.c timing/accounting.c timing/processor.c timing/simulated.c
	USES arch base)
