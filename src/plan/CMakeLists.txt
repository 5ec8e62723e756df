skidless_part(plan
	SOURCES bound.c conflict.c mainline.c mainline_notes.c pack.c perf_list.c phrase.c plan.c
		share.c
	USES arch base driver events)
