skidless_part(run
	SOURCES convert.c copied_text.c soft_pmu.c geometry.c heap.c jit_maps.c measure.c names.c native.c
		periods.c record.c sampler.c sampling.c core.c stat.c usage.c
		hardware/describe.c hardware/hardware.c hardware/record.c hardware/stat.c hardware/totals.c
		hardware/threads.c
	USES arch base driver engine events host model perfdata
	LIBRARIES m)
