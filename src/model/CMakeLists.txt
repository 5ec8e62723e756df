skidless_part(model SOURCES counter.c cpuid.c lbr.c passage.c predictor.c records.c registers.c
	retire.c spans.c walk.c memory/cache.c memory/clerk.c memory/far.c memory/guesser.c
	memory/near.c memory/prefetcher.c memory/processor.c memory/sharing.c memory/shortcut.c
	memory/system.c
	USES arch base)
