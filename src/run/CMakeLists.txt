skidless_part(run SOURCES convert.c core.c geometry.c heap.c periods.c record.c sampler.c
		sampling.c seat.c stat.c
	USES arch base driver engine events model perfdata LIBRARIES m)
