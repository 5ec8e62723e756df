#include "measure/backends/perf_event/machine.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "measure/backends/perf_event/descriptors.h"

#define DEVICES	 "/sys/bus/event_source/devices"
#define NODES	 "/sys/devices/system/node"
#define MAX_CPUS 65536

/* Models whose cores are those of one that has a row. */
static const struct {
	uint8_t model, like;
} siblings[] = {
	{ 0x2d, 0x2a }, /* Sandy Bridge-EP */
	{ 0x85, 0x57 }, /* Knights Mill */
	{ 0x6c, 0x6a }, /* Ice Lake-D */
	{ 0xcf, 0x8f }, /* Emerald Rapids */
	{ 0xae, 0xad }, /* Granite Rapids-D */
};

struct host_path {
	char text[PATH_MAX];
};

struct host_line {
	char text[4096];
};

static __attribute__((format(printf, 1, 2))) struct host_path path_of(const char *format, ...)
{
	struct host_path path;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path.text, sizeof(path.text), format, arguments);
	va_end(arguments);
	return path;
}

/* The first line of a file in @folder, or "". */
static struct host_line read_line(const char *folder, const char *name)
{
	FILE *file = fopen(path_of("%s/%s", folder, name).text, "re");
	struct host_line line = { "" };

	if (!file)
		return line;
	if (fgets(line.text, sizeof(line.text), file))
		line.text[strcspn(line.text, "\n")] = '\0';
	fclose(file);
	return line;
}

static long read_number(const char *folder, const char *name)
{
	return strtol(read_line(folder, name).text, NULL, 10);
}

/* Reads "0-3,8", of CPUs or of bits. */
static struct cpu_numbers parse_numbers(const char *text)
{
	struct cpu_numbers numbers = { 0 };

	for (char *end; *text; text = end + 1) {
		long first = strtol(text, &end, 10);
		long last = *end == '-' ? strtol(end + 1, &end, 10) : first;

		for (; end != text && first <= last && last < MAX_CPUS; first++)
			VECTOR_PUSH(&numbers, (int)first);
		if (*end != ',')
			break;
	}
	return numbers;
}

/* Calls @take for each "name : value" up to the first empty line. */
static void read_fields(struct host *host, struct host_path path,
			void (*take)(struct host *, const char *, const char *))
{
	FILE *file = fopen(path.text, "re");
	char *line = NULL;
	size_t room;

	while (file && getline(&line, &room, file) > 1) {
		char *value = line + strcspn(line, ":");

		value += strspn(value, ": \t");
		value[strcspn(value, "\n")] = '\0';
		line[strcspn(line, ":\t")] = '\0';
		take(host, line, value);
	}
	free(line);
	if (file)
		fclose(file);
}

static void take_flags(struct host *host, const char *flags)
{
	host->is_virtual = strstr(flags, " hypervisor");
	host->has_amd_lbr = strstr(flags, " amd_lbr_v2");
}

static void take_field(struct host *host, const char *name, const char *value)
{
	unsigned number = strtoul(value, NULL, 10);

	if (!strcmp(name, "vendor_id"))
		snprintf(host->vendor, sizeof(host->vendor), "%s", value);
	else if (!strcmp(name, "model name"))
		snprintf(host->brand, sizeof(host->brand), "%s", value);
	else if (!strcmp(name, "cpu family"))
		host->family = number;
	else if (!strcmp(name, "model"))
		host->model = number;
	else if (!strcmp(name, "stepping"))
		host->stepping = number;
	else if (!strcmp(name, "flags"))
		take_flags(host, value);
	else if (!strcmp(name, "Seccomp"))
		host->has_seccomp = number;
}

/* Calls @take for each entry of @folder, in order of name. */
static void for_each_file(struct host_path folder, void (*take)(void *, const char *, const char *),
			  void *user)
{
	struct dirent **entries = NULL;
	int count = scandir(folder.text, &entries, NULL, versionsort);

	for (int i = 0; i < count; i++) {
		if (!strchr(entries[i]->d_name, '.') && strlen(entries[i]->d_name) < REAL_NAME_SIZE)
			take(user, folder.text, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
}

/* "config:8-15,40-47". No event of ours sets the further configs. */
static void take_term(void *user, const char *folder, const char *name)
{
	struct host_line line = read_line(folder, name);
	struct real_term term = { .is_config1 =
					  !strncmp(line.text, "config1:", strlen("config1:")) };
	struct real_pmu *pmu = user;
	struct cpu_numbers bits;

	if (!term.is_config1 && strncmp(line.text, "config:", strlen("config:")) != 0)
		return;
	bits = parse_numbers(strchr(line.text, ':') + 1);
	for (size_t i = 0; i < bits.count; i++)
		term.mask |= 1ULL << bits.items[i] % 64;
	free(bits.items);
	snprintf(term.name, sizeof(term.name), "%s", name);
	if (term.mask)
		VECTOR_PUSH(&pmu->terms, term);
}

static const struct real_term *find_term(const struct real_pmu *pmu, const char *name)
{
	for (size_t i = 0; i < pmu->terms.count; i++)
		if (!strcmp(pmu->terms.items[i].name, name))
			return &pmu->terms.items[i];
	return NULL;
}

/* "event=0xcd,umask=0x1,ldlat=3" */
static void take_event(void *user, const char *folder, const char *name)
{
	struct host_line line = read_line(folder, name);
	struct real_event event = { 0 };
	struct real_pmu *pmu = user;

	for (char *rest = line.text, *value; (value = strsep(&rest, ","));) {
		const struct real_term *term = find_term(pmu, strsep(&value, "="));

		if (!term)
			return;
		*(term->is_config1 ? &event.config1 : &event.config) |=
			real_term_spread(term, value ? strtoull(value, NULL, 0) : 1);
	}
	snprintf(event.name, sizeof(event.name), "%s", name);
	VECTOR_PUSH(&pmu->events, event);
}

static bool is_intel(const struct host *host)
{
	return !strcmp(host->vendor, "GenuineIntel");
}

bool host_is_amd(const struct host *host)
{
	return !strcmp(host->vendor, "AuthenticAMD");
}

static unsigned read_precision(const char *root, const char *pmu)
{
	return read_number(path_of("%s" DEVICES "/%s", root, pmu).text, "caps/max_precise");
}

static const struct cpu *find_row(const struct host *host, enum core_type core_type)
{
	unsigned model = host->model;

	if (!is_intel(host))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(siblings); i++)
		if (siblings[i].model == model)
			model = siblings[i].like;
	return cpu_identify(host->family, model, core_type);
}

static void read_pmu(struct host *host, const char *root, const char *name,
		     enum core_type core_type)
{
	const struct host_path folder = path_of("%s" DEVICES "/%s", root, name);
	struct host_pmu pmu = { .type = read_number(folder.text, "type") };

	if (!pmu.type || host->nr_pmus == HOST_MAX_PMUS)
		return;
	snprintf(pmu.names.name, sizeof(pmu.names.name), "%s", name);
	pmu.names.cpu = find_row(host, core_type);
	pmu.cpus = parse_numbers(read_line(folder.text, "cpus").text);
	if (core_type != CORE_ONLY_TYPE && !pmu.cpus.count) /* all such cores are offline */
		return;
	pmu.max_precise = read_precision(root, name);
	pmu.lbr_depth = read_number(folder.text, "caps/branches");
	/* Not in sysfs. AMD's LBR has none; for an unknown Intel CPU, the kernel will decide. */
	pmu.has_call_stacks = pmu.lbr_depth &&
			      (pmu.names.cpu ? pmu.names.cpu->lbr_has_call_stack : is_intel(host));
	pmu.has_brs = pmu.lbr_depth && host_is_amd(host) && !host->has_amd_lbr;
	pmu.nr_branch_counters = read_number(folder.text, "caps/branch_counter_nr");
	for_each_file(path_of("%s/format", folder.text), take_term, &pmu.names);
	for_each_file(path_of("%s/events", folder.text), take_event, &pmu.names);
	host->pmus[host->nr_pmus++] = pmu;
}

static void take_node(void *user, const char *folder, const char *name)
{
	struct host *host = user;

	if (!strncmp(name, "node", strlen("node")))
		VECTOR_PUSH(
			&host->nodes,
			(struct host_node){
				strtoul(name + strlen("node"), NULL, 10),
				memory_copy_string(
					read_line(path_of("%s/%s", folder, name).text, "cpulist")
						.text) });
}

static void read_topology(struct host *host, const char *root)
{
	const struct host_line online = read_line(root, "sys/devices/system/cpu/online");

	host->online = parse_numbers(online.text);
	host->smt = read_number(root, "sys/devices/system/cpu/smt/active");
	for_each_file(path_of("%s" NODES, root), take_node, host);
	if (!host->nodes.count) /* a kernel without NUMA */
		VECTOR_PUSH(&host->nodes, (struct host_node){ 0, memory_copy_string(online.text) });
}

void host_read(struct host *host, const char *root)
{
	const struct host_line paranoid = read_line(root, "proc/sys/kernel/perf_event_paranoid");

	*host = (struct host){
		.has_perf_events = *paranoid.text,
		.paranoid = (int)strtol(paranoid.text, NULL, 10),
		.watchdog = read_number(root, "proc/sys/kernel/nmi_watchdog"),
		.max_frequency = read_number(root, "proc/sys/kernel/perf_event_max_sample_rate"),
	};
	read_fields(host, path_of("%s/proc/cpuinfo", root), take_field);
	read_fields(host, path_of("%s/proc/self/status", root), take_field);
	read_topology(host, root);
	read_pmu(host, root, "cpu", CORE_ONLY_TYPE);
	read_pmu(host, root, "cpu_core", CORE_PERFORMANCE);
	read_pmu(host, root, "cpu_atom", CORE_EFFICIENT);
	read_pmu(host, root, "cpu_lowpower", CORE_EFFICIENT);
}

static void find_precision(struct host_pmu *pmu, const char *root)
{
	struct perf_event_attr attr = host_idle_attr();
	int fd;

	attr.type = PERF_TYPE_HARDWARE;
	attr.config = PERF_COUNT_HW_CPU_CYCLES | host_pmu_generic_bits(pmu);
	fd = host_open_attr(&attr, 0, HOST_ANY_CPU, -1);
	pmu->hides_precision = fd < 0 && host_is_denial(errno);
	pmu->max_precise = read_precision(root, pmu->names.name);
	if (fd >= 0)
		close(fd);
}

void host_find_precision(struct host *host, const char *root)
{
	for (size_t i = 0; i < host->nr_pmus; i++)
		if (!host->pmus[i].max_precise)
			find_precision(&host->pmus[i], root);
}

void host_free(struct host *host)
{
	for (size_t i = 0; i < host->nr_pmus; i++) {
		free(host->pmus[i].names.terms.items);
		free(host->pmus[i].names.events.items);
		free(host->pmus[i].cpus.items);
	}
	for (size_t i = 0; i < host->nodes.count; i++)
		free(host->nodes.items[i].cpus);
	free(host->nodes.items);
	free(host->online.items);
}

bool host_pmu_serves(const struct host_pmu *pmu, int cpu)
{
	for (size_t i = 0; i < pmu->cpus.count; i++)
		if (pmu->cpus.items[i] == cpu)
			return true;
	return !pmu->cpus.count;
}

uint64_t host_pmu_generic_bits(const struct host_pmu *pmu)
{
	return pmu->cpus.count ? (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT : 0;
}
