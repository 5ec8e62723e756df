/* The driver's life: probing the PMU, admitting events, starting, the interrupt, stopping. */
#include "driver/internal.h"

static void probe_lbr(struct driver *driver)
{
	union cpuid leaf;
	unsigned depths;

	if (!driver->hooks->cpuid(driver->user, CPUID_FEATURES).features.architectural_lbr)
		return;
	leaf = driver->hooks->cpuid(driver->user, CPUID_LBR);
	depths = leaf.lbr.depths & LOW_BITS(LBR_MAX_DEPTH / LBR_DEPTH_UNIT);
	if (!depths || !leaf.lbr.ring_filter || !leaf.lbr.class_filter || !leaf.lbr.type)
		return;
	driver->lbr_depth = LBR_DEPTH_UNIT * (32 - __builtin_clz(depths));
	driver->lbr_has_mispredict = leaf.lbr.mispredict;
}

/* The row has the constraints, but a hypervisor may offer less than the row, so CPUID decides. */
enum driver_status driver_init(struct driver *driver, const struct driver_hooks *hooks, void *user,
			       struct driver_memory *memory)
{
	union cpuid id = hooks->cpuid(user, CPUID_SIGNATURE);
	union cpuid leaf = hooks->cpuid(user, CPUID_PERFMON);
	const struct cpu *cpu =
		cpu_identify(id.signature.family, id.signature.model_high << 4 | id.signature.model,
			     CORE_PERFORMANCE);
	union perf_capabilities capabilities;

	*driver = (struct driver){ .hooks = hooks, .user = user, .memory = memory, .cpu = cpu };
	if (!cpu)
		return DRIVER_UNKNOWN_CPU;
	if (!leaf.perfmon.nr_general || !id.signature.perf_capabilities)
		return DRIVER_NO_PMU;
	capabilities.raw = read_msr(driver, MSR_PERF_CAPABILITIES);
	if (!capabilities.full_width_write)
		return DRIVER_NO_PMU;

	driver->counters = counter_set(leaf.perfmon.nr_general, LOW_BITS(leaf.perfmon.nr_fixed)) &
			   cpu_counters(cpu, false);
	driver->schedule.counters = driver->counters;
	driver->counter_bits = leaf.perfmon.general_bits;
	driver->has_pebs = memory && id.signature.debug_store && capabilities.pebs_baseline &&
			   capabilities.pebs_format == PEBS_FORMAT_ADAPTIVE;
	probe_lbr(driver);
	return DRIVER_OK;
}

/* Half the range, so that a counter that has run past its overflow is not mistaken. */
uint64_t driver_max_period(const struct driver *driver)
{
	return LOW_BITS(driver->counter_bits - 1);
}

static enum driver_status check_periods(const struct driver *driver,
					const struct driver_request *request)
{
	uint64_t first = request->first_period ? request->first_period : request->period;
	uint64_t least = driver->cpu->distribution_min_period;

	if (!request->period && (first || request->precise || request->branch_filter))
		return DRIVER_NEEDS_PERIOD;
	if (request->period > driver_max_period(driver) || first > driver_max_period(driver))
		return DRIVER_PERIOD_TOO_LONG;
	if (request->precise == PRECISE_DISTRIBUTION && (request->period < least || first < least))
		return DRIVER_PERIOD_TOO_SHORT;
	return DRIVER_OK;
}

static enum driver_status check(const struct driver *driver, const struct driver_request *request)
{
	enum driver_status status = check_periods(driver, request);

	if (status != DRIVER_OK)
		return status;
	if (request->precise && !driver->has_pebs)
		return DRIVER_NO_PEBS;
	return request->branch_filter && !driver->lbr_depth ? DRIVER_NO_LBR : DRIVER_OK;
}

enum driver_status driver_add(struct driver *driver, const struct driver_request *request)
{
	const struct event_spec spec = { .config = request->config,
					 .precise = request->precise,
					 .branch_filter = request->branch_filter };
	struct demand *demand = &driver->demands[driver->nr_events];
	enum driver_status status = check(driver, request);
	struct driver_event *event;

	if (driver->nr_events == MAX_COUNTERS)
		return DRIVER_GROUP_DOES_NOT_FIT;
	if (status == DRIVER_OK)
		status = demand_init(demand, driver->cpu, driver->counters, &spec);
	if (status != DRIVER_OK)
		return status;
	if (!schedule_add(&driver->schedule, demand, 1))
		return DRIVER_GROUP_DOES_NOT_FIT;
	for (unsigned i = 0; i <= driver->nr_events; i++)
		driver->events[i].counter = driver->schedule.placed[i].counter;

	event = &driver->events[driver->nr_events++];
	event->code = request->config;
	event->samples = request->period;
	event->precise = request->precise;
	event->branch_filter = request->branch_filter;
	/* An event that only counts interrupts too, as its counter would otherwise wrap unseen. */
	event->period = request->period ? request->period : driver_max_period(driver);
	event->armed = request->first_period ? request->first_period : event->period;
	driver->lbr_classes |= branch_filter_classes(request->branch_filter);
	return DRIVER_OK;
}

void driver_start(struct driver *driver)
{
	for (unsigned i = 0; i < driver->nr_events; i++) {
		driver->enabled |= BIT(driver->events[i].counter);
		if (driver->events[i].precise)
			driver->pebs_enabled |= BIT(driver->events[i].counter);
	}

	write_msr(driver, MSR_GLOBAL_CONTROL, 0);
	counters_program(driver);
	if (driver->pebs_enabled)
		pebs_start(driver);
	if (driver->lbr_classes)
		branches_start(driver);
	write_msr(driver, MSR_GLOBAL_CONTROL, driver->enabled);
}

void driver_stop(struct driver *driver)
{
	write_msr(driver, MSR_GLOBAL_CONTROL, 0);
	if (driver->pebs_enabled) {
		pebs_drain(driver);
		write_msr(driver, MSR_PEBS_ENABLE, 0);
	}
	if (driver->lbr_classes)
		branches_stop(driver);
	driver->enabled = 0;
	driver->pebs_enabled = 0;
}

static void handle_overflow(struct driver *driver, unsigned index, uint64_t ip)
{
	struct driver_event *event = &driver->events[index];
	uint64_t period = event->armed;
	uint64_t overflows = counter_rearm(driver, event);
	struct lbr_entry entries[LBR_MAX_DEPTH];
	struct driver_sample sample;

	if (!overflows || !event->samples)
		return;
	driver->stats.lost += overflows - 1;

	sample.event = index;
	sample.ip = ip;
	sample.tsc = read_msr(driver, MSR_TSC);
	sample.period = period;
	branches_filter(driver, event->branch_filter, entries,
			event->branch_filter ? branches_read(driver, entries) : 0, &sample);
	driver->hooks->sample(driver->user, &sample);
}

/* With the counters disabled no status bit can appear meanwhile, so one pass is enough. */
void driver_handle_pmi(struct driver *driver, uint64_t ip)
{
	uint64_t status;

	driver->stats.pmis++;
	write_msr(driver, MSR_GLOBAL_CONTROL, 0);
	status = read_msr(driver, MSR_GLOBAL_STATUS);

	if ((status & STATUS_PEBS_THRESHOLD) && driver->pebs_enabled)
		pebs_drain(driver);
	for (unsigned i = 0; i < driver->nr_events; i++)
		if (status & ~driver->pebs_enabled & BIT(driver->events[i].counter))
			handle_overflow(driver, i, ip);

	/* This thaws the LBR, so it comes after the LBR has been read. */
	write_msr(driver, MSR_GLOBAL_STATUS_RESET, status);
	write_msr(driver, MSR_GLOBAL_CONTROL, driver->enabled);
}

void driver_flush(struct driver *driver)
{
	if (!driver->pebs_enabled || driver->memory->ds.pebs.index == driver->memory->ds.pebs.base)
		return;
	write_msr(driver, MSR_GLOBAL_CONTROL, 0);
	pebs_drain(driver);
	write_msr(driver, MSR_GLOBAL_CONTROL, driver->enabled);
}

uint64_t driver_read(struct driver *driver, unsigned event)
{
	driver_flush(driver);
	return driver->events[event].finished + counter_elapsed(driver, &driver->events[event]);
}

unsigned driver_samples_per_pmi(const struct driver *driver, unsigned event)
{
	return driver->events[event].precise ? pebs_records_per_pmi(driver) : 1;
}

void driver_set_period(struct driver *driver, unsigned event, uint64_t period)
{
	driver->events[event].period = period;
	if (driver->events[event].precise)
		pebs_set_reload(driver, &driver->events[event]);
}
