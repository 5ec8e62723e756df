skidless_part(host SOURCES attrs.c descriptors.c machine.c probe.c ring.c setup.c
	USES arch base events plan)
