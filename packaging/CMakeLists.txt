# Man pages, docs and completion. deb.sh makes the Debian package from what is installed.
include(GNUInstallDirs)

# An assertion names its file from the top of the checkout, so only debug information has its path.
target_compile_options(skidless_options INTERFACE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)

set(man ${PROJECT_BINARY_DIR}/man)
file(GLOB docs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT man_pages.stamp
	COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/man_pages.py $<TARGET_FILE:skidless>
		${PROJECT_SOURCE_DIR}/docs ${man}
	COMMAND ${CMAKE_COMMAND} -E touch man_pages.stamp
	DEPENDS man_pages.py skidless ${docs}
	COMMENT "Generating the man pages"
	VERBATIM)
add_custom_target(man_pages ALL DEPENDS man_pages.stamp)

install(DIRECTORY ${man}/ TYPE MAN)
# Laid out as in the checkout, so that their links hold.
install(FILES ../README.md ../CHANGELOG.md TYPE DOC)
install(DIRECTORY ../docs ../examples TYPE DOC)
install(FILES completion.bash RENAME skidless
	DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
