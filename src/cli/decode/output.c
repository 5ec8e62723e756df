/* The text is printed from the JSON, so both have the same fields. Raw words are hex strings. */
#include "cli/decode/output.h"

#include <inttypes.h>

#include "base/memory.h"
#include "cli/text.h"

#define FIELDS_PER_LINE 4 /* of a group */

static json_t *hex_if(bool present, uint64_t value)
{
	return present ? text_hex_to_json(value) : NULL;
}

static void set_numbered(json_t *object, const char *prefix, unsigned number, json_t *value)
{
	char key[16];

	snprintf(key, sizeof(key), "%s%u", prefix, number);
	json_object_set_new(object, key, value);
}

static json_t *memory_to_json(const struct pebs_memory *memory, enum pebs_format format)
{
	return json_pack("{so so so so*}", "address", text_hex_to_json(memory->address), "source",
			 text_hex_to_json(memory->source), "latency",
			 text_hex_to_json(memory->latency), "transaction",
			 hex_if(format >= PEBS_FORMAT_EVENTING_IP, memory->transaction));
}

static json_t *registers_to_json(const struct pebs_registers *registers)
{
	static const char *const names[] = {
		"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"
	};
	json_t *object = json_pack("{so so}", "rflags", text_hex_to_json(registers->flags), "rip",
				   text_hex_to_json(registers->ip));

	for (unsigned i = 0; i < ARRAY_SIZE(names); i++)
		json_object_set_new(object, names[i], text_hex_to_json(registers->general[i]));
	for (unsigned i = ARRAY_SIZE(names); i < ARRAY_SIZE(registers->general); i++)
		set_numbered(object, "r", i, text_hex_to_json(registers->general[i]));
	return object;
}

static json_t *xmm_to_json(const struct pebs_xmm *xmm)
{
	json_t *object = json_object();

	for (unsigned i = 0; i < ARRAY_SIZE(xmm->halves); i++)
		set_numbered(object, "xmm", i,
			     json_sprintf("0x%016" PRIx64 "%016" PRIx64, xmm->halves[i][1],
					  xmm->halves[i][0]));
	return object;
}

static json_t *lbr_to_json(const struct lbr_entry *entries, unsigned count)
{
	json_t *array = json_array();

	for (const struct lbr_entry *entry = entries; entry < entries + count; entry++)
		json_array_append_new(array,
				      json_pack("{so so so}", "from", text_hex_to_json(entry->from),
						"to", text_hex_to_json(entry->to), "info",
						text_hex_to_json(entry->info.raw)));
	return array;
}

static json_t *snapshot_to_json(const struct pebs_snapshot *snapshot)
{
	const uint64_t *value = snapshot->values;
	json_t *object = json_object();

	FOR_EACH_COUNTER(counter, snapshot->general)
		set_numbered(object, "gp", counter, text_hex_to_json(*value++));
	FOR_EACH_COUNTER(counter, snapshot->fixed)
		set_numbered(object, "fixed", counter, text_hex_to_json(*value++));
	if (snapshot->metrics) {
		json_object_set_new(object, "slots", text_hex_to_json(value[0]));
		json_object_set_new(object, "metrics", text_hex_to_json(value[1]));
	}
	return object;
}

static json_t *record_to_json(const struct record *record, enum pebs_format format, uint64_t offset)
{
	return json_pack(
		"{sI sI so* so* so* so* so* so* so* so* so* so*}", "offset", (json_int_t)offset,
		"size", (json_int_t)record->size, "fragments",
		format == PEBS_FORMAT_ARCHITECTURAL ? json_integer(record->fragments) : NULL, "ip",
		hex_if(record->has_ip, record->ip), record->has_tsc ? "counters" : "status",
		hex_if(record->has_counters, record->counters), "tsc",
		hex_if(record->has_tsc, record->tsc), "retire_latency",
		record->has_retire_latency ? json_integer(record->retire_latency) : NULL, "memory",
		record->has_memory ? memory_to_json(&record->memory, format) : NULL, "registers",
		record->has_registers ? registers_to_json(&record->registers) : NULL, "xmm",
		record->xmm ? xmm_to_json(record->xmm) : NULL, "lbr",
		record->lbr ? lbr_to_json(record->lbr, record->nr_lbr) : NULL, "snapshot",
		record->snapshot ? snapshot_to_json(record->snapshot) : NULL);
}

static void print_field(const char *name, const json_t *value)
{
	if (json_is_integer(value))
		printf(" %s=%" JSON_INTEGER_FORMAT, name, json_integer_value(value));
	else
		printf(" %s=%s", name, json_string_value(value));
}

static void print_group(const char *title, json_t *group)
{
	unsigned count = 0;
	const char *name;
	json_t *value;

	json_object_foreach(group, name, value) {
		if (count++ % FIELDS_PER_LINE == 0)
			printf("\n  %-9s", title);
		print_field(name, value);
	}
}

static void print_text(uint64_t number, json_t *record)
{
	const char *name;
	json_t *value;

	printf("record %" PRIu64 ":", number);
	json_object_foreach(record, name, value) {
		for (size_t i = 0; i < json_array_size(value); i++)
			print_group(name, json_array_get(value, i));
		if (json_is_object(value))
			print_group(name, value);
		else if (!json_is_array(value))
			print_field(name, value);
	}
	putchar('\n');
}

void decode_output_begin(const struct decode_output *output)
{
	if (!output->json)
		return;
	if (output->format == PEBS_FORMAT_ARCHITECTURAL)
		printf("{\"format\": \"arch\", \"records\": [");
	else
		printf("{\"format\": %d, \"records\": [", output->format);
}

void decode_output_record(struct decode_output *output, const struct record *record,
			  uint64_t offset)
{
	json_t *json = record_to_json(record, output->format, offset);

	if (output->json) {
		fputs(output->count ? ",\n" : "\n", stdout);
		json_dumpf(json, stdout, 0);
	} else {
		print_text(output->count, json);
	}
	json_decref(json);
	output->count++;
}

void decode_output_end(const struct decode_output *output, uint64_t offset, const char *cause)
{
	json_t *error;

	if (!output->json)
		return;
	error = cause ? json_pack("{sI ss}", "offset", (json_int_t)offset, "cause", cause)
		      : json_null();
	fputs("\n], \"error\": ", stdout);
	json_dumpf(error, stdout, JSON_ENCODE_ANY);
	json_decref(error);
	puts("}");
}
