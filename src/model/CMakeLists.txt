skidless_part(model USES arch base)
