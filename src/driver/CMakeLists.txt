skidless_part(driver
	SOURCES branch_filter.c branches.c counter.c demand.c driver.c matching.c pebs.c rotation.c
		schedule.c
	USES arch)
target_compile_options(skidless_driver PRIVATE -ffreestanding)
