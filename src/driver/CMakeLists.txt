skidless_part(driver USES arch)
target_compile_options(skidless_driver PRIVATE -ffreestanding)
