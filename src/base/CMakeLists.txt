skidless_part(base SOURCES error.c memory.c table.c)
