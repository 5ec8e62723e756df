/* Gathers the instructions of a fragment, has its parts written, and publishes it. */
#include "engine/translate/translate.h"

#include <string.h>
#include <sys/param.h>

#include "engine/translate/builder.h"

/* The further a fragment goes through conditional branches, the less of it ever runs. */
#define MAX_BLOCKS	   12
#define MAX_MUTABLE_BLOCKS 4 /* all of which are verified each time */

/* As memtrace_admit(). A guarded instruction of a restartable sequence is a fragment by itself. */
static int admit(struct builder *b, uint64_t pc)
{
	const struct sequence *sequence;

	if (insn_runs_natively(&b->insns[b->count]))
		return -1;
	sequence_notice(b, pc);
	sequence = sequence_to_guard(b, pc);
	if (sequence && b->count)
		return -1;
	b->guarded = sequence;
	if (sequence)
		b->memtrace.used |= 1U << RCX | 1U << R11;
	return memtrace_admit(b, pc);
}

static void keep_insns(struct builder *b, const struct trace_insn *trace)
{
	size_t size = (b->count + 1) * sizeof(*trace);
	size_t source_size = b->module->mutable_code ? trace[b->count].offset : 0;
	void *copy = code_cache_allocate(b->e.cache, size + roundup(source_size, 2UL));

	b->trace = memcpy(copy, trace, size);
	if (source_size)
		memcpy((uint8_t *)copy + size, module_bytes(b->module, b->pc), source_size);
}

static void gather(struct builder *b)
{
	struct trace_insn trace[MAX_FRAGMENT + 1];
	uint16_t untaken[MAX_BLOCKS];
	struct code_cache *cache = b->e.cache;
	unsigned most = builder_is_step(b) ? 1 : MAX_FRAGMENT;
	unsigned conditionals = 0;
	unsigned size = 0;

	memtrace_begin(b);
	for (b->count = 0; b->count < most;) {
		struct insn *insn = &b->insns[b->count];
		int memrefs;

		builder_decode(b, b->pc + size, insn);
		memrefs = admit(b, b->pc + size);
		if (memrefs < 0)
			break;
		if (insn_is_conditional(insn))
			untaken[conditionals++] = size;
		trace[b->count++] = (struct trace_insn){ size, insn->kinds, memrefs };
		size += insn->length;
		if (insn->flow >= FLOW_TRAP || b->guarded || conditionals == MAX_BLOCKS)
			break;
		if (b->module->mutable_code &&
		    (conditionals == MAX_MUTABLE_BLOCKS ||
		     verify_is_due(b, b->pc + size - insn->length, insn)))
			break;
	}
	trace[b->count] = (struct trace_insn){ .offset = size };

	keep_insns(b, trace);
	size = builder_traces(b) ? conditionals * sizeof(*untaken) : 0;
	b->untaken = memcpy(code_cache_allocate(cache, size), untaken, size);
}

/* Returns true if the code ends in a call. */
static bool emit_body(struct builder *b)
{
	struct emitter *e = &b->e;

	if (b->module->mutable_code)
		verify_source(b);
	else
		count_open_block(b);
	while (e->state.insn < b->count) {
		const struct insn *insn = builder_insn(b);

		count_before(b);
		memtrace_before(b);
		if (b->guarded && sequence_emit_guard(b)) {
			memtrace_after(b);
		} else if (insn->flow == FLOW_NEXT || insn->flow == FLOW_TRAP) {
			emit_ordinary(b);
			memtrace_after(b);
		} else if (insn_is_conditional(insn)) {
			emit_flow(b);
			count_open_block(b);
		} else {
			return emit_flow(b);
		}
	}
	count_before(b);
	emit_fall_through(b);
	return false;
}

static void publish(struct builder *b, uint32_t start, uint32_t body)
{
	struct code_cache *cache = b->e.cache;
	struct index_slot *slot;

	/* Any body will serve as a plain entry, and branches may be waiting for one. */
	slot = code_cache_find_slot(cache, b->module, b->pc, ENTRY_PLAIN | b->variant_bit);
	if (slot && !slot->value.code)
		code_cache_publish(cache, slot,
				   (union index_value){ .code = body, .fragment = b->e.fragment });

	slot = code_cache_slot(cache, b->module, b->pc, b->entry | b->variant_bit);
	/*
	 * A return came here before the call did. Tables that still lead to that translation would
	 * defeat return prediction for good, so its check is made to fail.
	 */
	if (slot->value.code && b->entry == ENTRY_RETURN)
		STORE(cache->memory[cache->fragments.items[slot->value.fragment].check], 0);
	code_cache_publish(cache, slot,
			   (union index_value){ .code = start,
						.fragment = b->e.fragment,
						.entry_size = body - start });
}

/* Returns true if the code ends in a call. */
static bool emit_fragment(struct builder *b)
{
	struct code_cache *cache = b->e.cache;
	uint32_t body;
	bool calls;

	code_cache_back_ahead(cache);
	emitter_open(&b->e, cache, b->variant_bit ? AREA_TRACED : AREA_FAST,
		     cache->fragments.count);
	VECTOR_PUSH(&cache->fragments, (struct fragment){ .pc = b->pc, .insns = b->trace });
	emit_entry(b);
	body = emitter_at(&b->e);
	calls = emit_body(b);
	if (b->replaces)
		redirect(cache, b->replaces->code, body);
	else
		publish(b, b->e.start, body);
	b->replaces = NULL;
	return calls;
}

/* Steps and mutable fragments are short, so one request translates a straight run of them. */
static bool leads_to_new_code(const struct builder *b)
{
	uint64_t next = builder_pc(b, b->count);

	return (builder_is_step(b) || b->module->mutable_code) &&
	       b->insns[b->count - 1].flow == FLOW_NEXT &&
	       !index_find(b->e.cache->memory,
			   index_key(b->module->bias, next, ENTRY_PLAIN | b->variant_bit));
}

/* Writes the fragment that has been gathered, and those that should follow it at once. */
static void emit_fragments(struct builder *b)
{
	while (b->count) {
		/* What a call returns to has to lie right behind it. */
		bool calls = emit_fragment(b);

		if (!(calls || leads_to_new_code(b)) || !code_cache_has_room(b->e.cache))
			return;
		b->pc = builder_pc(b, b->count);
		b->entry = calls ? ENTRY_RETURN : ENTRY_PLAIN;
		gather(b);
	}
}

static bool translate_variant(struct code_cache *cache, struct module *module,
			      const struct remote *memory, uint64_t pc, unsigned variant,
			      const struct version *replaces, enum fallback_cause *cause)
{
	struct builder b;

	if (!code_cache_has_room(cache)) {
		*cause = FALLBACK_NO_ROOM;
		return false;
	}
	if (module->mutable_code)
		module_reread(module, memory, pc);
	if (replaces && verify_revive(cache, module, replaces->head))
		return true;
	b.e.cache = cache;
	b.module = module;
	b.memory = memory;
	b.pc = pc;
	b.entry = variant & ~VARIANT_TRACED;
	b.variant_bit = variant & VARIANT_TRACED;
	b.replaces = replaces;
	gather(&b);
	if (!b.count) {
		*cause = b.insns[0].flow == FLOW_USES_GS ? FALLBACK_GS : FALLBACK_INSTRUCTION;
		return false;
	}
	emit_fragments(&b);
	return true;
}

bool translate(struct code_cache *cache, struct module *module, const struct remote *memory,
	       uint64_t pc, unsigned variant, enum fallback_cause *cause)
{
	return index_find(cache->memory, index_key(module->bias, pc, variant)) ||
	       translate_variant(cache, module, memory, pc, variant, NULL, cause);
}

bool translate_again(struct code_cache *cache, struct module *module, const struct remote *memory,
		     uint64_t pc, uint32_t head, enum fallback_cause *cause)
{
	const struct version *versions = module->mutable_code->versions.items;
	struct version stale;

	if (head >= module->mutable_code->versions.count || versions[head].head != head ||
	    cache->fragments.items[versions[head].fragment].pc != pc) {
		*cause = FALLBACK_INSTRUCTION;
		return false;
	}
	stale = versions[head]; /* they may move */
	return translate_variant(cache, module, memory, pc, ENTRY_PLAIN | stale.variant_bit, &stale,
				 cause);
}
