skidless_part(driver SOURCES branches.c counter.c driver.c pebs.c schedule.c USES arch)
target_compile_options(skidless_driver PRIVATE -ffreestanding)
