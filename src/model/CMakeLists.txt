skidless_part(model SOURCES predictor.c registers.c retire.c USES arch base)
