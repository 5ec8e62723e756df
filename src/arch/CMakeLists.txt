skidless_part(arch SOURCES cpu.c)
target_compile_options(skidless_arch PRIVATE -ffreestanding)
