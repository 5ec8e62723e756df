skidless_part(run SOURCES convert.c core.c periods.c record.c sampler.c sampling.c stat.c
	USES arch base driver engine events model perfdata LIBRARIES m)
