find_package(zydis 4 REQUIRED)

skidless_part(decoder
	SOURCES decoder.c encoding.c proxies.c
	LIBRARIES Zydis::Zydis)
