skidless_part(arch SOURCES constraints.c cpu.c cpus.c meanings.c)
target_compile_options(skidless_arch PRIVATE -ffreestanding)
