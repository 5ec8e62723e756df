pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

skidless_part(events USES arch base driver LIBRARIES PkgConfig::JANSSON ${CMAKE_DL_LIBS})
