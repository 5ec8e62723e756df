pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

skidless_part(profile
	SOURCES annotate.c annotate_choice.c comparison.c profile.c source_file.c
		memory/advice.c memory/data_source.c memory/mem.c memory/sharing.c memory/verdict.c
		read/counts.c read/recording.c read/result.c
	USES base arch events recorded
	LIBRARIES PkgConfig::JANSSON m)
