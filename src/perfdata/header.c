/* The header, the table of events and the features of a perf.data file. */
#include "perfdata/header.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "perfdata/bytes.h"
#include "perfdata/format.h"

#define ATTR_SIZE	     PERF_ATTR_SIZE_VER7 /* perf 6.1 refuses a longer one */
#define BRANCH_COUNTER_WIDTH 2
#define ATTR_ENTRY_SIZE	     (ATTR_SIZE + sizeof(struct perfdata_section))

/* The features so far, which are added in the order of their bits. */
struct features {
	uint64_t bits;
	size_t count;
	size_t starts[64]; /* in @bodies */
	struct bytes bodies;
};

static void add_attr(struct bytes *bytes, const struct perfdata_info *info, size_t index)
{
	const struct perfdata_event *event = &info->events[index];
	struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.size = ATTR_SIZE,
		.config = event->config,
		.config1 = event->config1,
		.sample_period = event->frequency ? event->frequency : event->period,
		.freq = event->frequency != 0,
		.sample_type = header_sample_type(info, index),
		.sample_regs_intr = info->registers,
		.inherit = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.precise_ip = event->precise,
		.sample_id_all = 1,
	};

	if (index == 0) /* it owns the records that are not samples */
		attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
	attr.mmap_data = attr.mmap && info->fields & PERF_SAMPLE_ADDR;
	if (event->branch_filter)
		attr.branch_sample_type = event->branch_filter | PERF_SAMPLE_BRANCH_USER;
	/* perf wants one read format throughout a file. */
	for (size_t i = 0; i < info->nr_events; i++)
		if (info->events[i].reads_group)
			attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	bytes_add(bytes, &attr, ATTR_SIZE);
}

static void add_section(struct bytes *bytes, uint64_t offset, uint64_t size)
{
	bytes_add_u64(bytes, offset);
	bytes_add_u64(bytes, size);
}

static void add_string(struct bytes *bytes, const char *text)
{
	bytes_add_u32(bytes, bytes_name_size(text));
	bytes_add_name(bytes, text);
}

/* Returns where the feature's body is to be added. */
static struct bytes *begin(struct features *features, enum perfdata_feature feature)
{
	features->bits |= 1ULL << feature;
	features->starts[features->count++] = features->bodies.size;
	return &features->bodies;
}

/* The CPUs of samples are modelled ones. */
static unsigned count_cpus(const struct perfdata_info *info, int of_host)
{
	return info->fields & PERF_SAMPLE_CPU ? MAX(info->nr_cpus, 1) : sysconf(of_host);
}

/* perf c2c needs a node for each CPU. The model has one, and no limit to its memory. */
static void add_node(struct bytes *bytes, const struct perfdata_info *info)
{
	char cpus[32];

	bytes_add_u32(bytes, 1); /* nodes */
	bytes_add_u32(bytes, 0); /* its number */
	bytes_add_u64(bytes, 0); /* its memory, and how much of that is free */
	bytes_add_u64(bytes, 0);
	snprintf(cpus, sizeof(cpus), "0-%u", MAX(info->nr_cpus, 1) - 1);
	add_string(bytes, cpus);
}

static void describe_machine(struct features *features, const struct perfdata_info *info)
{
	struct utsname host;
	char text[512];

	uname(&host);
	add_string(begin(features, PERFDATA_HOSTNAME), host.nodename);
	add_string(begin(features, PERFDATA_OSRELEASE), host.release);
	add_string(begin(features, PERFDATA_VERSION),
		   "skidless " SKIDLESS_VERSION " (software model)");
	add_string(begin(features, PERFDATA_ARCH), "x86_64");
	begin(features, PERFDATA_NRCPUS);
	bytes_add_u32(&features->bodies, count_cpus(info, _SC_NPROCESSORS_CONF));
	bytes_add_u32(&features->bodies, count_cpus(info, _SC_NPROCESSORS_ONLN));
	snprintf(text, sizeof(text), "%s" PERFDATA_MODELLED "%s%s%s%s%s", info->cpu_name,
		 info->caches ? " " : "", info->caches ?: "", info->isa ? PERFDATA_ISA : "",
		 info->isa ?: "", info->is_estimated ? PERFDATA_ESTIMATED : "");
	add_string(begin(features, PERFDATA_CPUDESC), text);
	snprintf(text, sizeof(text), "GenuineIntel,%u,%u,0", info->family, info->model);
	add_string(begin(features, PERFDATA_CPUID), text);
}

static void add_command_line(struct bytes *bytes, char *const *words)
{
	size_t count = 0;

	while (words[count])
		count++;
	bytes_add_u32(bytes, count);
	for (size_t i = 0; i < count; i++)
		add_string(bytes, words[i]);
}

static void add_event_names(struct bytes *bytes, const struct perfdata_info *info)
{
	bytes_add_u32(bytes, info->nr_events);
	bytes_add_u32(bytes, ATTR_SIZE);
	for (size_t i = 0; i < info->nr_events; i++) {
		add_attr(bytes, info, i);
		bytes_add_u32(bytes, 1); /* IDs */
		add_string(bytes, info->events[i].name);
		bytes_add_u64(bytes, header_event_id(i));
	}
}

size_t header_group_size(const struct perfdata_info *info, size_t leader)
{
	size_t size = 0;

	for (size_t i = leader; i < info->nr_events; i++)
		size += info->events[i].leader == leader;
	return size;
}

static void describe_groups(struct features *features, const struct perfdata_info *info)
{
	struct bytes *bytes;
	size_t groups = 0;

	for (size_t i = 0; i < info->nr_events; i++)
		groups += header_group_size(info, i) > 1;
	if (!groups)
		return;
	bytes = begin(features, PERFDATA_GROUP_DESC);
	bytes_add_u32(bytes, groups);
	for (size_t i = 0; i < info->nr_events; i++) {
		if (header_group_size(info, i) < 2)
			continue;
		add_string(bytes, "{anon_group}");
		bytes_add_u32(bytes, i);
		bytes_add_u32(bytes, header_group_size(info, i));
	}
}

static void add_capability(struct bytes *bytes, const char *name, unsigned value)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", value);
	add_string(bytes, name);
	add_string(bytes, text);
}

static void describe_pmu(struct features *features, const struct perfdata_info *info)
{
	struct bytes *bytes = begin(features, PERFDATA_CPU_PMU_CAPS);

	bytes_add_u32(bytes, info->nr_branch_counters ? 3 : 1);
	add_capability(bytes, "branches", info->lbr_depth);
	if (!info->nr_branch_counters)
		return;
	add_capability(bytes, "branch_counter_nr", info->nr_branch_counters);
	add_capability(bytes, "branch_counter_width", BRANCH_COUNTER_WIDTH);
}

static void describe(struct features *features, const struct perfdata_info *info,
		     const struct build_ids *build_ids)
{
	build_ids_encode(build_ids, begin(features, PERFDATA_BUILD_ID));
	describe_machine(features, info);
	add_command_line(begin(features, PERFDATA_CMDLINE), info->command_line);
	add_event_names(begin(features, PERFDATA_EVENT_DESC), info);
	if (info->fields & PERF_SAMPLE_CPU)
		add_node(begin(features, PERFDATA_NUMA_TOPOLOGY), info);
	/* That feature turns perf to its view of branches, which would hide call stacks and data.
	 */
	if ((info->fields & (PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_CALLCHAIN |
			     PERF_SAMPLE_ADDR)) == PERF_SAMPLE_BRANCH_STACK)
		begin(features, PERFDATA_BRANCH_STACK);
	describe_groups(features, info);
	describe_pmu(features, info);
}

/* Returns where they end. */
static uint64_t write_features(struct output *output, const struct features *features,
			       uint64_t offset)
{
	uint64_t bodies = offset + features->count * sizeof(struct perfdata_section);
	struct bytes table = { 0 };

	for (size_t i = 0; i < features->count; i++) {
		size_t end =
			i + 1 < features->count ? features->starts[i + 1] : features->bodies.size;

		add_section(&table, bodies + features->starts[i], end - features->starts[i]);
	}
	output_write(output, offset, table.data, table.size);
	output_write(output, bodies, features->bodies.data, features->bodies.size);
	free(table.data);
	return bodies + features->bodies.size;
}

/* Returns where they are. After the header there is room for one series; more go at @end. */
static struct perfdata_section write_ids(struct output *output, const struct perfdata_info *info,
					 uint64_t nr_series, uint64_t end)
{
	uint64_t offset = nr_series > 1 ? end : sizeof(struct perfdata_header);
	struct bytes bytes = { 0 };

	for (size_t i = 0; i < info->nr_events; i++)
		for (uint64_t series = 0; series < nr_series; series++)
			bytes_add_u64(&bytes, header_count_id(info, i, series));
	output_write(output, offset, bytes.data, bytes.size);
	free(bytes.data);
	return (struct perfdata_section){ offset, bytes.size };
}

/* The header and the table of events. */
static void write_start(struct output *output, const struct perfdata_info *info, uint64_t features,
			struct perfdata_section ids, uint64_t data_end)
{
	const struct perfdata_header header = {
		.magic = PERFDATA_MAGIC,
		.size = sizeof(header),
		.attr_entry_size = ATTR_ENTRY_SIZE,
		.attrs = { sizeof(header) + info->nr_events * sizeof(uint64_t),
			   info->nr_events * ATTR_ENTRY_SIZE },
		.data = { header_size(info), data_end - header_size(info) },
		.features = { features },
	};
	uint64_t each = ids.size / info->nr_events;
	struct bytes bytes = { 0 };

	for (size_t i = 0; i < info->nr_events; i++) {
		add_attr(&bytes, info, i);
		add_section(&bytes, ids.offset + i * each, each);
	}
	output_write(output, 0, &header, sizeof(header));
	output_write(output, header.attrs.offset, bytes.data, bytes.size);
	free(bytes.data);
}

uint64_t header_size(const struct perfdata_info *info)
{
	return sizeof(struct perfdata_header) +
	       info->nr_events * (sizeof(uint64_t) + ATTR_ENTRY_SIZE);
}

uint64_t header_write(struct output *output, const struct perfdata_info *info,
		      const struct build_ids *build_ids, uint64_t nr_series, uint64_t data_end)
{
	struct features features = { 0 };
	struct perfdata_section ids;
	uint64_t size;

	describe(&features, info, build_ids);
	size = write_features(output, &features, data_end);
	ids = write_ids(output, info, nr_series, size);
	write_start(output, info, features.bits, ids, data_end);
	free(features.bodies.data);
	return MAX(size, ids.offset + ids.size);
}
