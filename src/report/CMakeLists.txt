skidless_part(report
	SOURCES advice.c data_object.c data_source.c mem.c resolver.c sharing.c verdict.c
	USES base perfdata symbols
	LIBRARIES m)
