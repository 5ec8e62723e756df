#include "trees.h"

#include <assert.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A tree is lines of "path text". A line that ends in a slash names the folder of those after it.
 */
#define PMU(name) "sys/bus/event_source/devices/" name "/\n"
#define FORMATS(umask)                                                                       \
	"format/event config:0-7\nformat/umask config:" umask                                \
	"\nformat/edge config:18\nformat/pc config:19\n"                                     \
	"format/inv config:23\nformat/cmask config:24-31\nformat/offcore_rsp config1:0-63\n" \
	"events/instructions event=0xc0\nevents/cpu-cycles event=0x3c\n"
#define MEMORY(loads, stores)                                                                      \
	"format/ldlat config1:0-15\nevents/mem-loads " loads ",ldlat=3\nevents/mem-stores " stores \
	"\n"
#define CAPS(precise, depth) "caps/max_precise " precise "\ncaps/branches " depth "\n"
#define COUNTERS \
	"caps/branch_counter_nr 4\ncaps/branch_counter_width 2\nformat/eq config:36\nformat/acr_mask config2:0-63\n"
#define SKYLAKE    \
	PMU("cpu") \
	"type 4\n" FORMATS("8-15") MEMORY("event=0xcd,umask=0x1", "event=0xd0,umask=0x82")

static const struct tree {
	const char *name, *vendor;
	unsigned family, model;
	const char *files;
} trees[] = {
	{ "skx", "GenuineIntel", 6, 0x55, SKYLAKE CAPS("3", "32") },
	{ "vm", "GenuineIntel", 6, 0x55, SKYLAKE "caps/max_precise 0\n" },
	{ "spr", "GenuineIntel", 6, 0x8f,
	  PMU("cpu") "type 4\n" FORMATS("8-15")
		  MEMORY("event=0xcd,umask=0x1", "event=0xcd,umask=0x2")
			  CAPS("3", "32") "events/mem-loads-aux event=0x03,umask=0x82\n" },
	{ "lnl", "GenuineIntel", 6, 0xbd,
	  PMU("cpu_core") "type 4\ncpus 0-3\n" FORMATS("8-15,40-47")
		  MEMORY("event=0xcd,umask=0x1", "event=0xcd,umask=0x2") CAPS("3", "32")
			  COUNTERS PMU("cpu_atom") "type 10\ncpus 4-7\n" FORMATS("8-15,40-47")
				  MEMORY("event=0xd0,umask=0x5", "event=0xd0,umask=0x6")
					  CAPS("3", "32") COUNTERS },
	{ "knl", "GenuineIntel", 6, 0x57, PMU("cpu") "type 4\n" FORMATS("8-15") CAPS("2", "8") },
	{ "zen", "AuthenticAMD", 25, 0x55,
	  PMU("cpu") "type 4\nformat/event config:0-7,32-35\nformat/umask config:8-15\ncaps/max_precise 0\n" },
	{ "bare", "GenuineIntel", 6, 0x8f, "" },
};

static const char common[] =
	"proc/sys/kernel/perf_event_paranoid 2\nproc/sys/kernel/perf_event_max_sample_rate 100000\n"
	"sys/devices/system/cpu/online 0-7\nsys/devices/system/cpu/smt/active 1\n";

static void put(const char *root, const char *folder, const char *name, const char *text)
{
	char path[256];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s%s", root, folder, name);
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	file = fopen(path, "w");
	assert(file);
	fprintf(file, "%s\n", text);
	fclose(file);
}

static void put_all(const char *root, const char *files)
{
	char *copy = strdup(files), *rest = copy;
	const char *folder = "";

	for (char *text; (text = strsep(&rest, "\n")) && *text;) {
		const char *name = strsep(&text, " ");

		if (text)
			put(root, folder, name, text);
		else
			folder = name;
	}
	free(copy);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

void tree_read(struct host *host, const char *name)
{
	char root[] = "/tmp/skidless-tree-XXXXXX", cpu[256];
	const struct tree *tree = trees;

	while (strcmp(tree->name, name) != 0)
		tree++;
	assert(mkdtemp(root));
	snprintf(
		cpu, sizeof(cpu),
		"processor\t: 0\nvendor_id\t: %s\ncpu family\t: %u\nmodel\t\t: %u\nmodel name\t: A %s\n"
		"power management:\n\nprocessor\t: 1\nmodel\t\t: 1",
		tree->vendor, tree->family, tree->model, name);
	put(root, "proc/", "cpuinfo", cpu);
	put_all(root, common);
	put_all(root, tree->files);
	host_read(host, root);
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
