find_package(zydis 4 REQUIRED)
find_library(IBERTY iberty REQUIRED)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)

skidless_part(symbols
	SOURCES binary.c debug_info.c demangle.c frames.c instruction.c listing.c plt.c spans.c symbol_table.c
		variable.c
		disassembly.c
	USES base
	LIBRARIES PkgConfig::LIBDW Zydis::Zydis ${IBERTY})
