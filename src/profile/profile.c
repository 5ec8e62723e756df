/* The pass that adds each sample to the tables of its event. */
#include "profile/profile.h"

#include <stdlib.h>
#include <string.h>

#include "arch/cpu.h"
#include "base/memory.h"
#include "events/events.h"
#include "perfdata/format.h"
#include "symbols/recorded/stack.h"

#define MEMO_BITS  16
#define BATCH_HITS 64
#define NO_ROW	   UINT32_MAX

/* All that decides, besides addresses, which row a sample or one of its branches goes to. */
struct sample_context {
	struct {
		const struct recorded_event *event;
		const struct recorded_space *space;
		uint64_t mappings, mode;
		struct profile_thread thread;
		uint64_t pid;
	} key;
};

/* An entry of a direct-mapped cache, from addresses straight to a row. Zero is empty. */
struct row_memo {
	uint64_t first, second;
	uint32_t context, row;
};

struct pass {
	struct profile *profile;
	struct stack stack;
	struct table contexts;
	bool is_modelled;
	struct sample_context last;
	struct row_memo to_hits[1 << MEMO_BITS];
	struct row_memo to_code[1 << MEMO_BITS];
	struct row_memo to_branches[1 << MEMO_BITS];
	struct row_memo to_blocks[1 << MEMO_BITS];
	/* Samples of the present context, whose shortcuts are on their way from memory. */
	struct {
		uint64_t ip, period;
	} batch[BATCH_HITS];
	size_t nr_batched;
	struct recorded_sample first; /* of the context; what it points to is gone */
	/* These are of the present sample. */
	const struct recorded_sample *sample;
	struct profile_event *event;
	uint32_t thread;
	uint32_t context; /* its index + 1 */
};

bool profile_has_stacks(const struct recorded_event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_CALLCHAIN || stack_is_in_branches(event);
}

bool profile_has_branches(const struct recorded_event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK && !stack_is_in_branches(event);
}

/* A stack that perf made from a hardware trace has no filter at all. */
bool profile_has_blocks(const struct recorded_event *event)
{
	const uint64_t filter = event->attr.branch_sample_type;

	return profile_has_branches(event) &&
	       (filter & PERF_SAMPLE_BRANCH_ANY || !(filter & ~PERF_SAMPLE_BRANCH_HW_INDEX));
}

static struct row_memo *memo_for(const struct pass *pass, struct row_memo *cache, uint64_t first,
				 uint64_t second)
{
	const uint64_t hash =
		(first + (second << 20) + ((uint64_t)pass->context << 40)) * 0x9e3779b97f4a7c15;

	return &cache[hash >> (64 - MEMO_BITS)];
}

/* What @find would return. It is inline so that the call of @find is a direct one. */
static inline uint32_t recall(struct pass *pass, struct row_memo *cache, uint64_t first,
			      uint64_t second, uint32_t (*find)(struct pass *, uint64_t, uint64_t))
{
	struct row_memo *row_memo = memo_for(pass, cache, first, second);

	if (row_memo->first != first || row_memo->second != second ||
	    row_memo->context != pass->context)
		*row_memo = (struct row_memo){ first, second, pass->context,
					       find(pass, first, second) };
	return row_memo->row;
}

/* The index of the row with @key, which is added if it is new. */
static uint32_t row_of(struct table *table, const void *key)
{
	const char *row = table_get(table, key);

	return (row - (const char *)table->rows) / table->row_size;
}

static uint32_t find_code(struct pass *pass, uint64_t address, uint64_t none)
{
	(void)none;
	return code_number(&pass->profile->code, &pass->first, address);
}

static uint32_t number_of(struct pass *pass, uint64_t address)
{
	return recall(pass, pass->to_code, address, 0, find_code);
}

static uint32_t find_hit(struct pass *pass, uint64_t address, uint64_t none)
{
	const struct profile_hit wanted = { .key = { find_code(pass, address, none),
						     pass->thread } };

	return row_of(&pass->event->hits, &wanted.key);
}

static void add_batch(struct pass *pass)
{
	for (size_t i = 0; i < pass->nr_batched; i++) {
		const struct profile_weight weight = { 1, pass->batch[i].period };
		const uint32_t row = recall(pass, pass->to_hits, pass->batch[i].ip, 0, find_hit);
		struct profile_hit *hit = (struct profile_hit *)pass->event->hits.rows + row;

		profile_weight_add(&hit->weight, weight);
		profile_weight_add(&pass->event->total, weight);
	}
	pass->nr_batched = 0;
}

static void add_hit(struct pass *pass, const struct recorded_sample *sample)
{
	__builtin_prefetch(memo_for(pass, pass->to_hits, sample->ip, 0));
	pass->batch[pass->nr_batched].ip = sample->ip;
	pass->batch[pass->nr_batched].period = sample->period;
	if (++pass->nr_batched == BATCH_HITS)
		add_batch(pass);
}

static struct profile_thread thread_of(struct profile *profile,
				       const struct recorded_sample *sample)
{
	return (struct profile_thread){ {
		profile->wants & PROFILE_COMMANDS ? sample->thread_name : NULL,
		profile->wants & PROFILE_PROCESSES ? sample->pid : 0,
		profile->wants & PROFILE_THREADS ? sample->tid : 0,
	} };
}

/* Samples come in long runs with one context. */
static void enter_context(struct pass *pass, const struct recorded_sample *sample)
{
	const struct sample_context context = { {
		sample->event,
		sample->space,
		resolver_mappings_seen(pass->profile->code.resolver, sample),
		sample->misc & PERF_RECORD_MISC_CPUMODE_MASK,
		thread_of(pass->profile, sample),
		sample->pid,
	} };

	if (!memcmp(&context, &pass->last, sizeof(context)))
		return;
	add_batch(pass);
	pass->last = context;
	pass->first = *sample;
	pass->event = &pass->profile->events[sample->event->merged_into];
	pass->thread = row_of(&pass->profile->threads, &context.key.thread.key);
	pass->context = row_of(&pass->contexts, &context.key) + 1;
}

static void add_stack(struct pass *pass, struct profile_weight weight)
{
	struct profile_node wanted = { .key = { .parent = PROFILE_NO_PARENT,
						.thread = pass->thread } };
	struct table *nodes = &pass->event->nodes;

	stack_read(&pass->stack, pass->sample,
		   stack_follows_instruction(pass->sample) &&
			   code_is_return(&pass->profile->code, number_of(pass, pass->sample->ip)));
	for (size_t i = pass->stack.count; i--;) {
		struct profile_node *node;

		wanted.key.function =
			code_function(&pass->profile->code, number_of(pass, pass->stack.items[i]));
		node = table_get(nodes, &wanted.key);
		profile_weight_add(&node->total, weight);
		if (!i)
			profile_weight_add(&node->self, weight);
		wanted.key.parent = node - (struct profile_node *)nodes->rows;
	}
}

static uint32_t find_branch(struct pass *pass, uint64_t from, uint64_t to)
{
	const uint32_t source = number_of(pass, from), target = number_of(pass, to);
	const struct profile_branch wanted = { .key = { source, target, pass->thread } };

	return from || to ? row_of(&pass->event->branches, &wanted.key) : NO_ROW; /* unused */
}

static void add_branch(struct pass *pass, const struct perf_branch_entry *entry)
{
	const uint32_t row = recall(pass, pass->to_branches, entry->from, entry->to, find_branch);
	struct profile_branch *branches = pass->event->branches.rows;

	if (row == NO_ROW)
		return;
	branches[row].count++;
	branches[row].mispredicted += entry->mispred;
	pass->event->has_predictions |= entry->mispred | entry->predicted;
}

static void add_counters(const struct pass *pass, struct profile_block *block, uint64_t word)
{
	const unsigned width =
		recording_info(pass->profile->code.resolver->recording)->branch_counter_width;

	for (size_t i = 0; i < pass->event->nr_counters; i++) {
		const uint64_t most = (1ULL << width) - 1, count = word >> i * width & most;

		block->counters[i] += count;
		block->saturated |= (count == most) << i;
	}
}

/* Across an interrupt, or a stay in a ring that is not recorded, entries do not join up. */
static bool is_straight(const struct code *start, const struct code *end)
{
	return start->key.path == end->key.path &&
	       end->key.offset - start->key.offset < PROFILE_MAX_BLOCK_SIZE;
}

static uint32_t find_block(struct pass *pass, uint64_t from, uint64_t to)
{
	const uint32_t start = number_of(pass, from), end = number_of(pass, to);
	const struct profile_block wanted = { .key = { start, end } };
	const struct code_index *code = &pass->profile->code;

	if (!from || !is_straight(code_at(code, start), code_at(code, end)))
		return NO_ROW;
	return row_of(&pass->event->blocks, &wanted.key);
}

/* An entry's cycles and counters cover the way to it from the entry before. */
static void add_block(struct pass *pass, size_t index)
{
	const struct perf_branch_entry *entry = &pass->sample->branches[index];
	const uint32_t row = recall(pass, pass->to_blocks, entry[1].to, entry->from, find_block);
	struct profile_block *block;

	if (row == NO_ROW)
		return;
	block = (struct profile_block *)pass->event->blocks.rows + row;
	block->count++;
	block->timed += entry->cycles || pass->is_modelled; /* silicon writes 0 for "not known" */
	block->cycles += entry->cycles;
	if (pass->sample->branch_counters)
		add_counters(pass, block, pass->sample->branch_counters[index]);
}

static void add_sample(struct pass *pass, const struct recorded_sample *sample)
{
	const struct profile_weight weight = { 1, sample->period };
	const unsigned wants = pass->profile->wants;

	pass->sample = sample;
	enter_context(pass, sample);
	add_hit(pass, sample);
	if (wants & PROFILE_STACKS)
		add_stack(pass, weight);
	if (wants & PROFILE_BRANCHES && profile_has_branches(sample->event))
		for (size_t i = 0; i < sample->nr_branches; i++)
			add_branch(pass, &sample->branches[i]);
	if (wants & PROFILE_BLOCKS && profile_has_blocks(sample->event))
		for (size_t i = 0; i + 1 < sample->nr_branches; i++)
			add_block(pass, i);
}

static const struct cpu *modelled_cpu(const struct recording_info *info)
{
	for (const struct cpu *cpu = cpus; cpu->name; cpu++)
		if (!strcmp(info->model, cpu->full_name))
			return cpu;
	return NULL;
}

static const char *kind_of(const struct recording *recording, const struct recorded_event *event)
{
	const struct recording_info *info = recording_info(recording);
	const struct cpu *cpu = info->modelled ? modelled_cpu(info) : NULL;

	if (!info->cpu && recording_damage(recording))
		return NULL;
	return kind_name(kind_of_number((struct number_origin){
		.meaning = cpu ? cpu_event_meaning(cpu, event->attr.config) : NULL,
		.is_measured = !info->modelled,
		.is_scaled = info->estimated,
		.has_gaps = info->nr_gaps,
	}));
}

/* The events of a group that log take the fields of a word in their order. */
static void find_counters(struct profile_event *event, const struct recording_info *info)
{
	const uint64_t width = info->branch_counter_width;
	const size_t leader = event->event->leader;

	for (size_t i = leader; i < info->nr_events && info->events[i].leader == leader; i++)
		if (info->events[i].attr.branch_sample_type & PERFDATA_BRANCH_COUNTERS && width &&
		    width < 64 && (event->nr_counters + 1) * width <= 64 &&
		    event->nr_counters < PROFILE_MAX_COUNTERS)
			event->counted[event->nr_counters++] = i;
}

static void init_event(struct profile *profile, const struct recording *recording, size_t index)
{
	struct profile_event *event = &profile->events[index];
	const struct recorded_event *recorded = &recording_info(recording)->events[index];

	*event = (struct profile_event){
		.event = recorded,
		.name = recorded->name,
		.kind = kind_of(recording, recorded),
		.hits = TABLE_OF(struct profile_hit),
		.nodes = TABLE_OF(struct profile_node),
		.branches = TABLE_OF(struct profile_branch),
		.blocks = TABLE_OF(struct profile_block),
	};
	if (recorded->has_branch_counters)
		find_counters(event, recording_info(recording));
	if (recorded->merged_into != index) {
		struct profile_event *first = &profile->events[recorded->merged_into];

		first->name = first->event->common_name;
	}
}

void profile_build(struct profile *profile, struct resolver *resolver, unsigned wants)
{
	const size_t nr_events = recording_info(resolver->recording)->nr_events;
	struct pass *pass = memory_new(1, sizeof(*pass));
	const struct recorded_sample *sample;

	*profile = (struct profile){ .wants = wants,
				     .threads = TABLE_OF(struct profile_thread),
				     .events = memory_new(nr_events, sizeof(*profile->events)),
				     .nr_events = nr_events };
	code_index_init(&profile->code, resolver);
	for (size_t i = 0; i < nr_events; i++)
		init_event(profile, resolver->recording, i);
	pass->profile = profile;
	pass->is_modelled = recording_info(resolver->recording)->modelled;
	pass->contexts = TABLE_OF(struct sample_context);
	while ((sample = recording_next_counted(resolver->recording)))
		add_sample(pass, sample);
	add_batch(pass);
	table_free(&pass->contexts);
	free(pass->stack.items);
	free(pass);
}

void profile_free(struct profile *profile)
{
	for (size_t i = 0; i < profile->nr_events; i++) {
		table_free(&profile->events[i].hits);
		table_free(&profile->events[i].nodes);
		table_free(&profile->events[i].branches);
		table_free(&profile->events[i].blocks);
	}
	free(profile->events);
	table_free(&profile->threads);
	code_index_free(&profile->code);
}
