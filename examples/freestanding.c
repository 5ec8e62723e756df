/*
 * The driver with no C library, as a hypervisor or a small kernel would hold it. Build it with
 * -ffreestanding -nostdlib -Isrc, together with the sources in src/arch and src/driver.
 *
 * In a kernel the hooks are RDMSR, WRMSR and CPUID. Those need ring 0, so here they lead to a toy
 * Sapphire Rapids with one counter and basic PEBS records.
 */
#include "driver/driver.h"

#define PERIOD	    1000
#define NR_BRANCHES 3000500

/* ---- What a compiler may call even in freestanding code ---- */

void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);

void *memcpy(void *to, const void *from, size_t size)
{
	void *next = to;

	__asm__ volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(size) : : "memory");
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	void *next = to;

	__asm__ volatile("rep stosb" : "+D"(next), "+c"(size) : "a"(byte) : "memory");
	return to;
}

/* ---- The toy CPU ---- */

#define COUNTER_BITS 48

struct machine {
	uint64_t msrs[MSR_FIXED_BLOCK0];
	uint64_t samples, last_ip;
};

/* Returns whether that raised the interrupt. */
static bool retire_branch(struct machine *machine, uint64_t ip)
{
	uint64_t *msrs = machine->msrs;
	struct ds_area *ds = (struct ds_area *)msrs[MSR_DS_AREA];

	msrs[MSR_TSC]++;
	if (!(msrs[MSR_GLOBAL_CONTROL] & msrs[MSR_PEBS_ENABLE] & BIT(0)) ||
	    ++msrs[MSR_FULL_WIDTH_PMC0] < BIT(COUNTER_BITS))
		return false;
	*(struct pebs_basic *)ds->pebs.index =
		(struct pebs_basic){ .size = sizeof(struct pebs_basic),
				     .ip = ip,
				     .counters = BIT(0),
				     .tsc = msrs[MSR_TSC] };
	ds->pebs.index += sizeof(struct pebs_basic);
	msrs[MSR_FULL_WIDTH_PMC0] = ds->reset[0];
	if (ds->pebs.index >= ds->pebs.threshold)
		msrs[MSR_GLOBAL_STATUS] |= STATUS_PEBS_THRESHOLD;
	return msrs[MSR_GLOBAL_STATUS];
}

/* ---- The hooks ---- */

static uint64_t read_msr(void *user, uint32_t msr)
{
	const union perf_capabilities capabilities = { .pebs_format = PEBS_FORMAT_ADAPTIVE,
						       .full_width_write = 1 };
	const struct machine *machine = user;

	return msr == MSR_PERF_CAPABILITIES ? capabilities.raw : machine->msrs[msr];
}

static void write_msr(void *user, uint32_t msr, uint64_t value)
{
	struct machine *machine = user;

	if (msr == MSR_GLOBAL_STATUS_RESET)
		machine->msrs[MSR_GLOBAL_STATUS] &= ~value;
	else
		machine->msrs[msr] = value;
}

static union cpuid cpuid(void *user, uint32_t leaf, uint32_t subleaf)
{
	union cpuid answer = { .eax = 0 };

	(void)user;
	(void)subleaf;
	if (leaf == CPUID_SIGNATURE) {
		answer.eax = 0x806f8;
		answer.signature.perf_capabilities = 1;
		answer.signature.debug_store = 1;
	} else if (leaf == CPUID_PERFMON) {
		answer.perfmon.version = 5;
		answer.perfmon.nr_general = 1;
		answer.perfmon.general_bits = COUNTER_BITS;
	}
	return answer;
}

static void take_sample(void *user, const struct driver_sample *sample)
{
	struct machine *machine = user;

	machine->samples++;
	machine->last_ip = sample->ip;
}

/* ---- The console, for which two Linux system calls stand in ---- */

enum {
	CALL_WRITE = 1,
	CALL_EXIT = 60
};

static void call_linux(long number, long first, const void *second, size_t third)
{
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(third)
			 : "rcx", "r11", "memory");
}

static void print(const char *name, uint64_t number)
{
	char text[sizeof(" 18446744073709551615")], *end = text + sizeof(text), *start = end;

	while (*name)
		call_linux(CALL_WRITE, 1, name++, 1);
	*--start = '\n';
	do
		*--start = '0' + number % 10;
	while (number /= 10);
	*--start = ' ';
	call_linux(CALL_WRITE, 1, start, end - start);
}

/* ---- The kernel's part ---- */

static enum driver_status sample_a_task(void)
{
	static const struct driver_hooks hooks = {
		.read_msr = read_msr, .write_msr = write_msr, .cpuid = cpuid, .sample = take_sample
	};
	static struct driver_memory memory;
	static struct machine machine;
	static struct driver driver;
	const struct driver_config config = {
		.hooks = &hooks, .user = &machine, .memory = &memory, .tsc_per_second = 1000000000
	};
	struct driver_event branches = { .request = { .spec = { .config = 0xc4, .precise = 2 },
						      .period = PERIOD } };
	struct demand demand;
	struct driver_group group = { .events = &branches, .demands = &demand, .count = 1 };
	enum driver_status status = driver_init(&driver, &config);
	unsigned refused;

	if (status == DRIVER_OK)
		status = driver_open(&driver, &group, &refused);
	if (status != DRIVER_OK)
		return status;
	driver_enable(&driver, &group);

	driver_switch_in(&driver);
	for (uint64_t ip = 1; ip <= NR_BRANCHES; ip++)
		if (retire_branch(&machine, ip))
			driver_handle_pmi(&driver, ip + 1, NULL);
	driver_switch_out(&driver);

	print("branches", driver_read(&driver, &branches).count);
	print("samples", machine.samples);
	print("last", machine.last_ip);
	print("interrupts", driver.stats.pmis);
	driver_disable(&driver, &group);
	return DRIVER_OK;
}

void _start(void);

/* Nothing has called it, so the stack is not aligned as a function expects. */
__attribute__((force_align_arg_pointer)) void _start(void)
{
	call_linux(CALL_EXIT, sample_a_task(), NULL, 0);
}
