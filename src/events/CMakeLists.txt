skidless_part(events SOURCES filter.c names.c parse.c words.c USES arch base driver)
