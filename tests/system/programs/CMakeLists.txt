# The programs that the system tests profile. They never get the product's sanitizer options.
enable_language(CXX)
find_package(Threads REQUIRED)

add_custom_target(system_programs)

# system_program(FOLDER/NAME SOURCE [OPTIONS option...] [LIBRARIES library...])
# Builds what support.program("FOLDER/NAME") finds. OPTIONS go to the compiler and the linker.
# A NAME that ends in .so is a library for dlopen(); an assembly source stands alone, with no libc.
function(system_program path source)
	cmake_parse_arguments(PROGRAM "" "" "OPTIONS;LIBRARIES" ${ARGN})
	string(MAKE_C_IDENTIFIER program_${path} target)
	cmake_path(GET path PARENT_PATH folder)
	cmake_path(GET path FILENAME name)

	if(name MATCHES "\\.so$")
		add_library(${target} MODULE ${source})
	else()
		add_executable(${target} ${source})
	endif()
	set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} PREFIX "" SUFFIX ""
		RUNTIME_OUTPUT_DIRECTORY ${folder} LIBRARY_OUTPUT_DIRECTORY ${folder}
		C_VISIBILITY_PRESET default)
	add_dependencies(system_programs ${target})

	target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
	if(source MATCHES "\\.S$")
		target_link_options(${target} PRIVATE -nostdlib -static)
	else()
		set(warnings ${SKIDLESS_WARNINGS})
		if(source MATCHES "\\.cpp$")
			list(FILTER warnings EXCLUDE REGEX "prototypes")
		endif()
		target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
		target_compile_options(${target} PRIVATE -O2 -g ${warnings})
		target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
	endif()
	target_compile_options(${target} PRIVATE ${PROGRAM_OPTIONS})
	target_link_options(${target} PRIVATE ${PROGRAM_OPTIONS})
	target_link_libraries(${target} PRIVATE ${PROGRAM_LIBRARIES})
endfunction()

# Every source is a program of the same name, unless it has been given one above.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.c */*.cpp */*.S)
foreach(source ${sources})
	cmake_path(REMOVE_EXTENSION source OUTPUT_VARIABLE path)
	string(MAKE_C_IDENTIFIER program_${path} target)
	if(NOT TARGET ${target} AND NOT TARGET ${target}_so)
		system_program(${path} ${source})
	endif()
endforeach()
