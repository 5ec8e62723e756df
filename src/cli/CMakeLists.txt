include(GNUInstallDirs)

skidless_part(cli
	SOURCES backend.c c2c_report.c counts.c decode.c decode_output.c mem_report.c filter.c guardian.c input.c
		list.c mem_record.c options.c plan.c plan_output.c process.c progress.c rates.c record.c recorded.c
		registers.c series.c stat.c taps.c text.c text_file.c
		report.c report_html.c report_sort.c report_text.c
		annotate.c annotate_choice.c diff.c diff_counts.c diff_output.c diff_recording.c
		doctor.c doctor_facts.c
		script/fields.c script/json.c script/lines.c script/places.c script/script.c
		script/sink.c script/spelling.c
	USES base arch driver events engine html perfdata plan report run
	LIBRARIES m)

add_executable(skidless main.c)
target_link_libraries(skidless PRIVATE skidless_cli)
set_target_properties(skidless PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS skidless)
