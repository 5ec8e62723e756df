skidless_part(driver
	SOURCES access.c branch_filter.c counter.c demand.c driver.c lbr.c matching.c open.c pebs.c
		pebs_arch.c pebs_ds.c period.c probe.c record.c rotation.c sample.c schedule.c
	USES arch)
target_compile_options(skidless_driver PRIVATE -ffreestanding)
