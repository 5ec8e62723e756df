pkg_check_modules(ELF REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

set(read deferred.c description.c event_name.c fields.c hybrid.c layout.c machine.c recording.c
	records.c source.c space.c timeline.c mapped_input.c)
list(TRANSFORM read PREPEND read/)

skidless_part(perfdata
	SOURCES build_cache.c build_ids.c bytes.c capture.c header.c model_header.c output.c
		sample_fields.c sideband.c writer.c ${read}
	USES base
	LIBRARIES PkgConfig::ELF PkgConfig::ZSTD pthread)
