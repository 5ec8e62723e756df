/* What /proc says about a thread. */
#ifndef SKIDLESS_ENGINE_PROCESS_PROCFS_H
#define SKIDLESS_ENGINE_PROCESS_PROCFS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct procfs_path {
	char text[PATH_MAX + 64];
};

/* "/proc/TID/" and the rest. */
struct procfs_path procfs_path(pid_t tid, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* The number in @base after "@field:" and @skip others in its status, or 0. */
uint64_t procfs_status(pid_t tid, const char *field, int skip, int base);
/* Leaves @name alone if the thread has gone. */
void procfs_name(pid_t tid, char name[16]);
/* The letter that ps shows, or 0 if the thread has gone. */
char procfs_state(pid_t tid);

bool procfs_ignores(pid_t tid, int signal);
/* False only if it is known to have System V segments of its own. */
bool procfs_shares_ipc(pid_t tid);

/* Whether running @path gives privileges that the kernel withholds from a traced process. */
bool file_is_privileged(const char *path);

#endif
