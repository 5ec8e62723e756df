skidless_part(measure
	SOURCES measure.c
		request/geometry.c request/names.c request/request.c
		backends/backend.c backends/copied_text.c backends/defaults.c backends/jit_maps.c
		backends/model/backend.c backends/model/convert.c backends/model/core.c
		backends/model/periods.c backends/model/record.c backends/model/sampler.c
		backends/model/sampling.c backends/model/soft_pmu.c backends/model/stat.c
		backends/model/heap.c backends/model/usage.c
		backends/perf_event/describe.c backends/perf_event/hardware.c
		backends/perf_event/record.c backends/perf_event/stat.c
		backends/perf_event/threads.c backends/perf_event/totals.c
	USES arch base driver engine events host model perfdata process
	LIBRARIES m)
