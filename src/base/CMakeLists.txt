skidless_part(base)
