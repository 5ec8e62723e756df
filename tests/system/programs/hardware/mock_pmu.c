/*
 * Preloaded, it gives skidless a PMU whose every event is cpu-clock. What skidless reads of the
 * machine comes from the tree $MOCK_ROOT. A group opens with up to $MOCK_COUNTERS events, and runs
 * with up to $MOCK_FREE. The core of type 10 is CPU 1 and, if $MOCK_HYBRID is set, the other CPU 0.
 * With $MOCK_BRS it has the rules of Zen 3's branch sampling. No ring may have over
 * $MOCK_RING_PAGES. As after a boot, max_precise reads 0 until an event of the PMU has been opened.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))
#define MAX_FDS	   65536
#define ATOM_TYPE  10
#define LOADS_CODE 0x1cd

/* sp, ip, flags, cs, ss and r8. After their ABI, which is 2, they read as two branch records. */
#define BRANCH_REGISTERS 0x10f80

static struct {
	int leader;
	long size; /* of the group that it leads */
} events[MAX_FDS];

static bool has_been_used;

/* The measured program is left alone. */
static __attribute__((constructor)) void begin(void)
{
	unsetenv("LD_PRELOAD");
}

static long setting(const char *name)
{
	const char *text = getenv(name);

	return text ? strtol(text, NULL, 10) : LONG_MAX;
}

static const char *moved(const char *path, char *room)
{
	if (!strstr(path, "/sys/bus/event_source/") && !strstr(path, "/proc/cpuinfo") &&
	    !strstr(path, "/nmi_watchdog"))
		return path;
	snprintf(room, PATH_MAX, "%s%s", getenv("MOCK_ROOT"), path);
	return room;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
FILE *fopen(const char *path, const char *mode)
{
	char room[PATH_MAX];

	if (strstr(path, "/max_precise") && !has_been_used)
		return fmemopen((char *)"0\n", 2, "r");
	return REAL(fopen)(moved(path, room), mode);
}

int scandir(const char *path, struct dirent ***entries, int (*filter)(const struct dirent *),
	    int (*compare)(const struct dirent **, const struct dirent **))
{
	char room[PATH_MAX];

	return REAL(scandir)(moved(path, room), entries, filter, compare);
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	__u64 id;

	if (!ioctl(fd, PERF_EVENT_IOC_ID, &id) &&
	    (long)size / 4096 - 1 > setting("MOCK_RING_PAGES")) {
		errno = EPERM;
		return MAP_FAILED;
	}
	return REAL(mmap)(address, size, protection, flags, fd, offset);
}

static bool breaks_brs_rules(const struct perf_event_attr *attr)
{
	return attr->branch_sample_type &&
	       (attr->type != PERF_TYPE_RAW || attr->config != 0xc4 || attr->freq ||
		attr->sample_period <= 16 ||
		(attr->branch_sample_type & ~PERF_SAMPLE_BRANCH_PLM_ALL) != PERF_SAMPLE_BRANCH_ANY);
}

static void make_clock(struct perf_event_attr *attr)
{
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) {
		attr->sample_type ^= PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER;
		attr->sample_regs_user = BRANCH_REGISTERS;
	}
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	attr->config1 = attr->branch_sample_type = attr->precise_ip = 0;
}

static long open_event(struct perf_event_attr attr, pid_t tid, int cpu, int leader, long flags)
{
	int own_cpu = attr.type == ATOM_TYPE || attr.config >> PERF_PMU_TYPE_SHIFT == ATOM_TYPE;
	int fd;

	if (attr.type == PERF_TYPE_SOFTWARE || attr.type == PERF_TYPE_BREAKPOINT)
		return REAL(syscall)(SYS_perf_event_open, &attr, tid, cpu, leader, flags);
	has_been_used = true;
	errno = EINVAL;
	if ((leader >= 0 && events[leader].size >= setting("MOCK_COUNTERS")) ||
	    (attr.precise_ip && !attr.sample_period) ||
	    (getenv("MOCK_BRS") && breaks_brs_rules(&attr)) ||
	    (attr.precise_ip == 3 && attr.config == LOADS_CODE))
		return -1;
	errno = ENOENT;
	if (getenv("MOCK_HYBRID") && cpu >= 0 && cpu != own_cpu)
		return -1;
	make_clock(&attr);
	fd = (int)REAL(syscall)(SYS_perf_event_open, &attr, tid,
				getenv("MOCK_HYBRID") ? own_cpu : cpu, leader, flags);
	if (fd >= 0) {
		events[fd].leader = leader >= 0 ? leader : fd;
		events[events[fd].leader].size++;
	}
	return fd;
}

long syscall(long number, ...)
{
	va_list list;
	void *first;
	long rest[5];

	va_start(list, number);
	first = va_arg(list, void *);
	for (int i = 0; i < 5; i++)
		rest[i] = va_arg(list, long);
	va_end(list);
	if (number == SYS_perf_event_open)
		return open_event(*(struct perf_event_attr *)first, (pid_t)rest[0], (int)rest[1],
				  (int)rest[2], rest[3]);
	return REAL(syscall)(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
}

ssize_t read(int fd, void *to, size_t size)
{
	ssize_t got = REAL(read)(fd, to, size);
	__u64 *words = to; /* the count, and the times enabled and running */

	if (got > 0 && fd < MAX_FDS && events[events[fd].leader].size > setting("MOCK_FREE"))
		words[0] = words[2] = 0;
	return got;
}

int close(int fd)
{
	if (fd >= 0 && fd < MAX_FDS)
		memset(&events[fd], 0, sizeof(*events));
	return REAL(close)(fd);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
