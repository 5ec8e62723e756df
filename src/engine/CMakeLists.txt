pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)

add_subdirectory(runtime)
add_custom_command(OUTPUT runtime.bin DEPENDS runtime
	COMMAND ${CMAKE_OBJCOPY} -O binary $<TARGET_FILE:runtime> runtime.bin)
set_source_files_properties(translate/runtime_image.S PROPERTIES
	OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/runtime.bin
	COMPILE_OPTIONS -Wa,-I${CMAKE_CURRENT_BINARY_DIR})

set(supervise auxv.c blocking.c syscalls.c contexts.c interleavers.c data_maps.c descriptors.c doorbell.c fallback.c
	family.c fatal.c attach.c install.c integrity.c interleave.c mailbox.c object.c orphans.c
	proxy.c raw_memrefs.c vma_set.c vma_table.c vmas.c remainder.c process_table.c signals.c
	slowdown.c space.c stops.c stream.c stream_plan.c stream_counters.c stream_memrefs.c thread.c
	timeouts.c entry_exit.c modules.c windows.c writers.c)
set(translate branch.c code_cache.c increment.c decode.c emit.c footprint.c identity.c log.c marks.c
	meter.c open_calls.c operand.c recover.c runtime_image.S sequence.c shapes.c translate.c
	module.c verify.c)
foreach(folder supervise translate)
	list(TRANSFORM ${folder} PREPEND ${folder}/)
endforeach()

skidless_part(engine
	SOURCES damage.c engine.c fallbacks.c isa.c cause.c
		 ${supervise} ${translate}
	USES base decoder process
	LIBRARIES PkgConfig::LIBELF m)
