/* Large PEBS: the hardware reloads the counters and fills a buffer, which is drained in one go. */
#include "driver/internal.h"

void pebs_set_reload(struct driver *driver, const struct driver_event *event)
{
	driver->memory->ds.reset[ds_reset_slot(PEBS_FORMAT_ADAPTIVE, event->counter)] =
		counter_value_before(driver, event->period);
}

/* Leaves room for one more record from each counter while the interrupt is on its way. */
unsigned pebs_records_per_pmi(const struct driver *driver)
{
	return sizeof(driver->memory->records) / pebs_record_size(driver->pebs_groups) -
	       (driver->cpu->nr_general + 4);
}

static uint64_t bytes_per_pmi(const struct driver *driver)
{
	return pebs_records_per_pmi(driver) * pebs_record_size(driver->pebs_groups);
}

static void choose_groups(struct driver *driver)
{
	for (unsigned i = 0; i < driver->nr_events; i++) {
		if (driver->events[i].precise && driver->events[i].branch_filter) {
			driver->pebs_groups.lbr = 1;
			driver->pebs_groups.last_lbr_entry = driver->lbr_depth - 1;
		}
	}
}

void pebs_start(struct driver *driver)
{
	struct driver_memory *memory = driver->memory;
	uint64_t base = (uintptr_t)memory->records;

	choose_groups(driver);
	memory->ds = (struct ds_area){
		.pebs.base = base,
		.pebs.index = base,
		.pebs.maximum = base + sizeof(memory->records),
		.pebs.threshold = base + bytes_per_pmi(driver),
	};
	for (unsigned i = 0; i < driver->nr_events; i++)
		if (driver->events[i].precise)
			pebs_set_reload(driver, &driver->events[i]);

	write_msr(driver, MSR_DS_AREA, (uintptr_t)&memory->ds);
	write_msr(driver, MSR_PEBS_DATA_CONFIG, driver->pebs_groups.raw);
	write_msr(driver, MSR_PEBS_ENABLE, driver->pebs_enabled);
}

/* A record is for every counter that overflowed on its instruction. */
static void deliver(struct driver *driver, const struct pebs_record *record)
{
	union pebs_data_config groups = { .raw = record->basic.groups };
	struct driver_sample sample;

	sample.ip = record->basic.ip;
	sample.tsc = record->basic.tsc;
	for (unsigned i = 0; i < driver->nr_events; i++) {
		struct driver_event *event = &driver->events[i];

		if (!(record->basic.counters & driver->pebs_enabled & BIT(event->counter)))
			continue;
		sample.event = i;
		sample.period = counter_finish_period(event);
		branches_filter(driver, event->branch_filter, record->lbr, pebs_lbr_entries(groups),
				&sample);
		driver->hooks->sample(driver->user, &sample);
	}
}

/* With a full buffer the hardware writes no record and reloads no counter, and does not say so. */
static void recover_from_full_buffer(struct driver *driver)
{
	for (unsigned i = 0; i < driver->nr_events; i++)
		if (driver->events[i].precise)
			driver->stats.lost += counter_rearm(driver, &driver->events[i]);
	write_msr(driver, MSR_GLOBAL_STATUS_RESET, driver->pebs_enabled);
}

void pebs_drain(struct driver *driver)
{
	struct ds_buffer *buffer = &driver->memory->ds.pebs;
	uint64_t used = buffer->index - buffer->base;

	if (!used)
		return;
	for (uint64_t at = buffer->base; at < buffer->index;) {
		const struct pebs_record *record = (const void *)(uintptr_t)at;

		deliver(driver, record);
		driver->stats.pebs_records++;
		at += record->basic.size;
	}
	driver->stats.pebs_bytes += used;
	driver->stats.drains++;
	if (buffer->maximum - buffer->index < pebs_record_size(driver->pebs_groups))
		recover_from_full_buffer(driver);

	/* An early drain keeps the interrupts' rhythm, so that a caller can plan periods by it. */
	if (buffer->index < buffer->threshold)
		buffer->threshold -= used;
	else
		buffer->threshold = buffer->base + bytes_per_pmi(driver);
	buffer->index = buffer->base;
}
