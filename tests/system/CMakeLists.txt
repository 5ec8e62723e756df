find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

add_subdirectory(programs)

# test_NAME.py is the test system.NAME. To run a part of one:
#   SKIDLESS_BUILD=build python3 tests/system/test_NAME.py -k WORD
set(skips ${CMAKE_CURRENT_BINARY_DIR}/skipped.txt)
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(source ${tests})
	string(REGEX REPLACE "^test_(.+)\\.py$" "system.\\1" name ${source})
	add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${source})
	set_tests_properties(${name} PROPERTIES LABELS system SKIP_RETURN_CODE 77 TIMEOUT 900
		ENVIRONMENT "SKIDLESS_BUILD=${PROJECT_BINARY_DIR};SKIDLESS_SKIPS=${skips}")
endforeach()

# CTest hides the output of a test that passes, so it lists the skipped cases at the end.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/CTestCustom.cmake CONTENT [[
file(WRITE "@skips@" "")
set(CTEST_CUSTOM_POST_TEST "\"@CMAKE_COMMAND@\" -E cat \"@skips@\"")
]] @ONLY)
