skidless_part(run SOURCES core.c periods.c record.c sampler.c stat.c
	USES arch base driver engine events model perfdata LIBRARIES m)
