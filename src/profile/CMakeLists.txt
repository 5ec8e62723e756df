pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

skidless_part(profile USES base arch events symbols LIBRARIES PkgConfig::JANSSON m)
