/* Raw PEBS buffers. The driver's reader is freestanding, so it runs in the caller's process. */
#include <string.h>

#include "driver/record.h"
#include "library/arguments.h"

_Static_assert(SKIDLESS_PEBS_ARCHITECTURAL == PEBS_FORMAT_ARCHITECTURAL &&
		       sizeof(struct skidless_lbr_entry) == sizeof(struct lbr_entry),
	       "both are the hardware's");

static const char *const causes[] = {
	[RECORD_END] = "data follows the empty record that ends the buffer",
	[RECORD_TRUNCATED] = "the buffer ends inside it",
	[RECORD_BAD_SIZE] = "its size is not that of its groups",
	[RECORD_BAD_GROUPS] = "its groups are not valid",
};

int skidless_pebs_format(const char *model, struct skidless_error *error)
{
	const struct cpu *cpu = arguments_cpu(model, error);

	return cpu ? cpu->pebs_format : -1;
}

static uint32_t fields_of(const struct record *record)
{
	return record->has_ip * SKIDLESS_PEBS_IP | record->has_counters * SKIDLESS_PEBS_COUNTERS |
	       record->has_tsc * SKIDLESS_PEBS_TSC |
	       record->has_retire_latency * SKIDLESS_PEBS_RETIRE_LATENCY |
	       record->has_memory * SKIDLESS_PEBS_MEMORY |
	       record->has_registers * SKIDLESS_PEBS_REGISTERS;
}

static struct skidless_pebs_record publish(const struct record *record, size_t offset)
{
	const struct pebs_snapshot *snapshot = record->snapshot;
	struct skidless_pebs_record shown = {
		.offset = offset,
		.size = record->size,
		.fields = fields_of(record),
		.retire_latency = record->retire_latency,
		.ip = record->ip,
		.counters = record->counters,
		.tsc = record->tsc,
		.memory = { record->memory.address, record->memory.source, record->memory.latency,
			    record->memory.transaction },
		.xmm = (const uint64_t *)record->xmm,
		.lbr = (const struct skidless_lbr_entry *)record->lbr,
		.nr_lbr = record->nr_lbr,
	};

	if (record->has_registers)
		memcpy(&shown.registers, &record->registers, sizeof(shown.registers));
	if (snapshot) {
		shown.snapshot_counters = snapshot->general | (uint64_t)snapshot->fixed
								      << FIRST_FIXED;
		shown.snapshot = snapshot->values;
		if (snapshot->metrics)
			shown.metrics = snapshot->values + bits_set(shown.snapshot_counters);
	}
	return shown;
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
	return !size || (!bytes[0] && !memcmp(bytes, bytes + 1, size - 1));
}

int skidless_pebs_decode(int format, const void *bytes, size_t size, skidless_pebs_fn *on_record,
			 void *user, struct skidless_error *error)
{
	const uint8_t *start = bytes;

	if (format != PEBS_FORMAT_ARCHITECTURAL && (format < 0 || format > PEBS_FORMAT_SNAPSHOTS))
		return fail(error, SKIDLESS_FAILED, "there is no PEBS format %d", format);
	if ((size && !bytes) || (uintptr_t)bytes % sizeof(uint64_t))
		return fail(error, SKIDLESS_FAILED,
			    "the buffer is NULL, or not aligned to 8 bytes");
	for (size_t at = 0; at < size;) {
		struct skidless_pebs_record shown;
		struct record record;
		enum record_status status = record_read(&record, format, start + at, size - at);

		if (status == RECORD_END) {
			at += record.size;
			if (is_zero(start + at, size - at))
				break;
		}
		if (status != RECORD_OK)
			return fail(error, SKIDLESS_DAMAGED, "damaged record at offset %zu: %s", at,
				    causes[status]);
		shown = publish(&record, at);
		if (on_record && on_record(&shown, user))
			break;
		at += record.size;
	}
	return 0;
}
