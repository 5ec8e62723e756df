pkg_check_modules(ELF REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

skidless_part(perfdata USES base LIBRARIES PkgConfig::ELF PkgConfig::ZSTD pthread)
