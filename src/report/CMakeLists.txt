pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

skidless_part(report
	SOURCES advice.c data_object.c data_source.c jit_mappings.c mapped_file.c mem.c resolver.c sharing.c verdict.c
		code.c profile.c stack.c text.c view_branches.c view_calls.c view_rows.c view_summary.c
		annotate.c annotate_source.c comparison.c
	USES base arch events perfdata symbols
	LIBRARIES PkgConfig::JANSSON m)
