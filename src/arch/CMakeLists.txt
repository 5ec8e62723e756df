skidless_part(arch)
target_compile_options(skidless_arch PRIVATE -ffreestanding)
