skidless_part(measure
	SOURCES convert.c copied_text.c soft_pmu.c geometry.c heap.c jit_maps.c measure.c names.c native.c
		periods.c record.c sampler.c sampling.c core.c stat.c usage.c
		backends/perf_event/describe.c backends/perf_event/hardware.c backends/perf_event/record.c backends/perf_event/stat.c backends/perf_event/totals.c
		backends/perf_event/threads.c
	USES arch base driver engine events host model perfdata
	LIBRARIES m)
