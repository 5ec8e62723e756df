skidless_part(recorded
	SOURCES code.c data_object.c jit_mappings.c mapped_file.c resolver.c stack.c
	USES base perfdata symbols)
