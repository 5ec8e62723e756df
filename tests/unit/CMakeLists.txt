pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# unit_test(NAME part...) builds NAME_test.c against those parts.
function(unit_test name)
	list(TRANSFORM ARGN PREPEND skidless_)
	add_executable(${name}_test ${name}_test.c)
	target_link_libraries(${name}_test PRIVATE ${ARGN} PkgConfig::CMOCKA)
	add_test(NAME unit.${name} COMMAND ${name}_test)
	set_tests_properties(unit.${name} PROPERTIES LABELS unit)
endfunction()

