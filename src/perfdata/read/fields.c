/* The fields of samples. Arrays are not copied: a sample points into its record. */
#include "perfdata/read/fields.h"

#include <sys/param.h>

#include "perfdata/direction.h"

#define WORD	   sizeof(uint64_t)
#define READ_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define READ_TAGS  (PERF_FORMAT_ID | PERF_FORMAT_LOST)
#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static size_t words_for(uint64_t bits)
{
	size_t count = 0;

	/* Few are set, and without -mpopcnt the builtin is a call. */
	for (; bits; bits &= bits - 1)
		count++;
	return count;
}

static uint64_t word_if(struct cursor *body, uint64_t present)
{
	return present ? cursor_u64(body) : 0;
}

static struct recorded_words take_words(struct cursor *body, uint64_t count)
{
	return (struct recorded_words){ cursor_take(body, count, WORD), count };
}

/* The kernel pads so that the next field is aligned. @before is the size of the size. */
static struct recorded_bytes take_bytes(struct cursor *body, uint64_t size, size_t before)
{
	body->overrun |= (before + size) % WORD != 0;
	return (struct recorded_bytes){ cursor_take(body, size, 1), size };
}

/* perf requires the ID to be in the same place for every event of a file. */
static const struct recorded_event *find_event(const struct file_description *description,
					       struct cursor body)
{
	const struct recorded_event *first = description->events.items;
	const uint64_t type = first->attr.sample_type;
	uint64_t id;

	if (description->events.count == 1 || !(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return first;
	if (!(type & PERF_SAMPLE_IDENTIFIER))
		take_words(&body, words_for(type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID |
						    PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)));
	id = cursor_u64(&body);
	return description_event(description, id) ?: id ? NULL : first;
}

static void read_identity(struct cursor *body, const struct perf_event_attr *attr,
			  struct recorded_sample *sample)
{
	const uint64_t type = attr->sample_type;
	uint64_t thread;

	sample->id = word_if(body, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = word_if(body, type & PERF_SAMPLE_IP);
	thread = word_if(body, type & PERF_SAMPLE_TID);
	sample->pid = thread;
	sample->tid = thread >> 32;
	sample->time = word_if(body, type & PERF_SAMPLE_TIME);
	sample->address = word_if(body, type & PERF_SAMPLE_ADDR);
	if (type & PERF_SAMPLE_ID)
		sample->id = cursor_u64(body);
	sample->stream_id = word_if(body, type & PERF_SAMPLE_STREAM_ID);
	sample->cpu = word_if(body, type & PERF_SAMPLE_CPU);
	sample->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(body) : attr->sample_period;
}

/* In a group the times come first, once. Otherwise they lie between the value and its ID. */
static size_t words_per_reading(uint64_t format)
{
	return 1 + words_for(format &
			     (format & PERF_FORMAT_GROUP ? READ_TAGS : READ_TAGS | READ_TIMES));
}

static void read_readings(struct cursor *body, uint64_t format, struct recorded_sample *sample)
{
	sample->nr_readings = 1;
	if (format & PERF_FORMAT_GROUP) {
		uint64_t count = cursor_u64(body);

		sample->nr_readings = MIN(count, UINT16_MAX); /* more than a record can hold */
		take_words(body, words_for(format & READ_TIMES));
	}
	sample->readings = take_words(body, sample->nr_readings * words_per_reading(format));
}

struct recorded_reading fields_reading(const struct file_description *description,
				       const struct recorded_sample *sample, size_t index)
{
	const uint64_t format = sample->event->attr.read_format;
	const size_t each = words_per_reading(format);
	const uint64_t *words = sample->readings.items + index * each;
	struct recorded_reading reading = { .value = words[0] };

	if (format & PERF_FORMAT_ID) {
		reading.id = words[each - words_for(format & READ_TAGS)];
		reading.event = description_event(description, reading.id);
	}
	return reading;
}

static void read_branches(struct cursor *body, struct recorded_sample *sample)
{
	const struct recorded_event *event = sample->event;

	sample->nr_branches = cursor_u64(body);
	sample->branch_index =
		word_if(body, event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
	sample->branches = cursor_take(body, sample->nr_branches, sizeof(*sample->branches));
	if (event->has_branch_counters)
		sample->branch_counters = take_words(body, sample->nr_branches).items;
}

static struct recorded_words take_registers(struct cursor *body, uint64_t mask, uint64_t *abi)
{
	*abi = cursor_u64(body);
	return take_words(body, *abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : words_for(mask));
}

static struct recorded_bytes take_stack(struct cursor *body)
{
	struct recorded_bytes stack = take_bytes(body, cursor_u64(body), WORD);
	uint64_t used = word_if(body, stack.size);

	stack.size = MIN(stack.size, used);
	return stack;
}

static void read_arrays(struct cursor *body, const struct perf_event_attr *attr,
			struct recorded_sample *sample)
{
	const uint64_t type = attr->sample_type;

	if (type & PERF_SAMPLE_READ)
		read_readings(body, attr->read_format, sample);
	if (type & PERF_SAMPLE_CALLCHAIN)
		sample->callchain = take_words(body, cursor_u64(body));
	if (type & PERF_SAMPLE_RAW)
		sample->raw = take_bytes(body, cursor_u32(body), sizeof(uint32_t));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		read_branches(body, sample);
	if (type & PERF_SAMPLE_REGS_USER)
		sample->user_registers =
			take_registers(body, attr->sample_regs_user, &sample->user_abi);
	if (type & PERF_SAMPLE_STACK_USER)
		sample->user_stack = take_stack(body);
}

static void read_details(struct cursor *body, const struct perf_event_attr *attr,
			 struct recorded_sample *sample)
{
	const uint64_t type = attr->sample_type;
	union perf_sample_weight weight = { word_if(body, type & PERF_SAMPLE_WEIGHT_TYPE) };

	sample->weight = weight.full;
	if (type & PERF_SAMPLE_WEIGHT_STRUCT) {
		sample->weight = weight.var1_dw;
		sample->instruction_latency = weight.var2_w;
		sample->retire_latency = weight.var3_w;
	}
	sample->data_source = word_if(body, type & PERF_SAMPLE_DATA_SRC);
	sample->transaction = word_if(body, type & PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		sample->registers = take_registers(body, attr->sample_regs_intr, &sample->abi);
	sample->physical_address = word_if(body, type & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = word_if(body, type & PERF_SAMPLE_CGROUP);
	sample->data_page_size = word_if(body, type & PERF_SAMPLE_DATA_PAGE_SIZE);
	sample->code_page_size = word_if(body, type & PERF_SAMPLE_CODE_PAGE_SIZE);
	if (type & PERF_SAMPLE_AUX)
		sample->aux = take_bytes(body, cursor_u64(body), WORD);
}

/* Flattened, here and below, so that the cursor lives in registers. */
__attribute__((flatten)) const char *fields_read_sample(const struct file_description *description,
							const struct perf_event_header *record,
							struct recorded_sample *sample)
{
	struct cursor body = cursor_of_record(record);
	const struct recorded_event *event = find_event(description, body);

	if (!event)
		return "a sample belongs to no event";
	/* The samples of an event all have the same fields, so the others are still zero. */
	if (sample->event != event)
		*sample = (struct recorded_sample){ .event = event };
	sample->misc = record->misc;
	read_identity(&body, &event->attr, sample);
	read_arrays(&body, &event->attr, sample);
	read_details(&body, &event->attr, sample);
	if (event->samples_stores)
		sample->data_source = direction_mark_store(sample->data_source);
	return body.overrun ? "a sample's fields overrun its record" : NULL;
}

__attribute__((flatten)) uint64_t fields_sample_time(const struct file_description *description,
						     const struct perf_event_header *record)
{
	struct cursor body = cursor_of_record(record);
	const struct recorded_event *event =
		description->events.count ? find_event(description, body) : NULL;
	const uint64_t type = event ? event->attr.sample_type : 0;

	take_words(&body,
		   words_for(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)));
	return word_if(&body, type & PERF_SAMPLE_TIME);
}

bool fields_have_times(const struct file_description *description)
{
	const struct perf_event_attr *attr = &description->events.items[0].attr;

	return attr->sample_id_all && attr->sample_type & PERF_SAMPLE_TIME;
}

struct trailer fields_trailer(const struct file_description *description,
			      const struct perf_event_header *record)
{
	const uint64_t *words = (const uint64_t *)record;
	const size_t count = record->size / WORD;
	const struct recorded_event *event = description->events.items;
	struct trailer trailer = { 0 };
	uint64_t type;
	size_t size;

	if (!description->events.count || !event->attr.sample_id_all)
		return trailer;
	if (event->attr.sample_type & PERF_SAMPLE_IDENTIFIER)
		event = description_event(description, words[count - 1]) ?: event;
	type = event->attr.sample_type;
	size = words_for(type & TRAILER_FIELDS);
	if (size >= count)
		return trailer;
	words += count - size;
	if (type & PERF_SAMPLE_TID)
		trailer.tid = *words++ >> 32;
	if (type & PERF_SAMPLE_TIME)
		trailer.time = *words;
	return trailer;
}
