pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

skidless_part(events
	SOURCES catalogue.c explain.c expression.c filter.c generic.c kernel_names.c kind.c list_files.c lists.c lookup.c modelled.c
		modifiers.c named.c parse.c pfm.c scanner.c terms.c vocabulary.c words.c
	USES arch base driver
	LIBRARIES PkgConfig::JANSSON ${CMAKE_DL_LIBS})
