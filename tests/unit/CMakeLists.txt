pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# PART/NAME_test.c is the test unit.PART.NAME. It is linked with that part and with the other
# C files of its folder.
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.c)
foreach(source ${tests})
	string(REGEX MATCH "^(.+)/(.+)_test.c$" _ ${source})
	set(part ${CMAKE_MATCH_1})
	set(name ${CMAKE_MATCH_2})
	file(GLOB helpers CONFIGURE_DEPENDS ${part}/*.c)
	list(FILTER helpers EXCLUDE REGEX "_test.c$")

	add_executable(${part}_${name}_test ${source} ${helpers})
	target_link_libraries(${part}_${name}_test PRIVATE skidless_${part} PkgConfig::CMOCKA)
	target_compile_definitions(${part}_${name}_test PRIVATE CHECKOUT="${PROJECT_SOURCE_DIR}")
	add_test(NAME unit.${part}.${name} COMMAND ${part}_${name}_test)
	set_tests_properties(unit.${part}.${name} PROPERTIES LABELS unit)
endforeach()

# It reads its own debug information.
target_compile_options(symbols_symbols_test PRIVATE -g)
