set(model backend.c convert.c core.c heap.c periods.c record.c sampler.c sampling.c soft_pmu.c
	stat.c usage.c)
list(TRANSFORM model PREPEND backends/model/)
set(perf_event attrs.c describe.c descriptors.c hardware.c machine.c probe.c record.c ring.c setup.c
	stat.c threads.c totals.c)
list(TRANSFORM perf_event PREPEND backends/perf_event/)

skidless_part(measure
	SOURCES measure.c request/geometry.c request/names.c request/request.c backends/backend.c
		backends/copied_text.c backends/defaults.c backends/jit_maps.c ${model} ${perf_event}
	USES arch base driver engine events model perfdata plan process
	LIBRARIES m)
