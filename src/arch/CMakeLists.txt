skidless_part(arch SOURCES constraints.c cpu.c cpus.c geometries.c meanings.c memory_meanings.c
  offcore.c source.c)
target_compile_options(skidless_arch PRIVATE -ffreestanding)
