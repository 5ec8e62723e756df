/*
 * The memory of another process. /proc/PID/mem reads any page, and goes on working after the
 * process has denied access. It takes a descriptor, so process_vm_readv() serves where we have none
 * to spare, and in a user namespace whose /proc files we may not open.
 */
#ifndef SKIDLESS_PROCESS_REMOTE_H
#define SKIDLESS_PROCESS_REMOTE_H

#include "process/maps.h"

struct remote {
	pid_t tid; /* a thread that has this memory; the caller's to keep true */
	/* Unless it is 0, an address that an exec unmaps. It shows that @tid has not made one. */
	uint64_t witness;
	int mem, maps; /* files in /proc, or -1 */
};

/* Returns false if we may not read it. Otherwise @remote needs remote_close(). */
bool remote_open(struct remote *remote, pid_t tid);
void remote_close(struct remote *remote);
/* Opens now what could not be opened once the process has made itself undumpable. */
void remote_keep_access(struct remote *remote);

/* Returns how many bytes there were, up to @size. */
size_t remote_read_some(const struct remote *remote, uint64_t address, void *bytes, size_t size);
bool remote_read(const struct remote *remote, uint64_t address, void *bytes, size_t size);
bool remote_write(const struct remote *remote, uint64_t address, const void *bytes, size_t size);

/* As maps_read_range(). */
bool remote_maps(const struct remote *remote, uint64_t start, uint64_t end, struct maps *maps);

#endif
