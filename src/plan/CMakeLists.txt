skidless_part(plan USES arch base driver events)
