skidless_part(process
	SOURCES access.c deadlock.c launch.c map_files.c maps.c native.c procfs.c relay.c remote.c
		seccomp.c segment.c share.c spawn.c tracee.c
	USES base)
