skidless_part(process USES base)
