skidless_part(cli
	SOURCES list.c option_table.c options.c process.c text.c text_file.c
		decode/decode.c decode/output.c
		diff/diff.c
		doctor/doctor.c doctor/facts.c
		plan/output.c plan/plan.c
		reading/filter.c reading/input.c reading/progress.c
		record/guardian.c record/memory.c record/record.c record/recorded.c
		record/registers.c
		report/c2c.c report/mem.c report/report.c
		running/taps.c
		script/fields.c script/json.c script/lines.c script/places.c script/script.c
		script/sink.c script/spelling.c
		stat/counts.c stat/fallbacks.c stat/rates.c stat/series.c stat/stat.c
	USES base arch driver events engine perfdata plan views measure
	LIBRARIES m)

add_executable(skidless main.c)
target_link_libraries(skidless PRIVATE skidless_cli)
set_target_properties(skidless PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS skidless)
