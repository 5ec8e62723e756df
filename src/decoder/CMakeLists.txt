find_package(zydis 4 REQUIRED)

skidless_part(decoder LIBRARIES Zydis::Zydis)
