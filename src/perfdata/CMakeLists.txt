pkg_check_modules(ELF REQUIRED IMPORTED_TARGET libdw libelf)

skidless_part(perfdata
	SOURCES build_ids.c bytes.c header.c output.c sample_fields.c writer.c
	USES base
	LIBRARIES PkgConfig::ELF)
