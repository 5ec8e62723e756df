skidless_part(profile
	SOURCES annotate.c annotate_source.c comparison.c profile.c
		memory/advice.c memory/data_source.c memory/mem.c memory/sharing.c memory/verdict.c
	USES base arch events recorded
	LIBRARIES m)
