find_library(IBERTY iberty REQUIRED)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf libzstd)

skidless_part(symbols
	SOURCES binary.c debug_file.c debug_info.c demangle.c disassembly.c frames.c instruction.c
		jitdump.c listing.c plt.c sections.c ranges.c split_dwarf.c symbol_table.c variable.c
	USES base decoder
	LIBRARIES PkgConfig::LIBDW ${IBERTY})
