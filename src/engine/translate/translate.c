/* Gathers the instructions of a fragment, has its parts written, and publishes it. */
#include "engine/translate/translate.h"

#include <string.h>
#include <sys/param.h>

#include "engine/translate/draft.h"

/* The further a fragment goes through conditional branches, the less of it ever runs. */
#define MAX_BLOCKS	   12
#define MAX_MUTABLE_BLOCKS 4 /* all of which are verified each time */

/* As log_admit(). A guarded instruction of a restartable sequence is a fragment by itself. */
static int admit(struct draft *draft, uint64_t pc)
{
	const struct sequence *sequence;

	if (insn_runs_natively(&draft->insns[draft->count]))
		return -1;
	sequence_notice(draft, pc);
	sequence = sequence_to_guard(draft, pc);
	if (sequence && draft->count)
		return -1;
	draft->guarded = sequence;
	if (sequence)
		draft->logging.used |= 1U << RCX | 1U << R11;
	return log_admit(draft, pc);
}

static void keep_insns(struct draft *draft, const struct trace_insn *trace)
{
	size_t size = (draft->count + 1) * sizeof(*trace);
	size_t source_size = draft->module->mutable_code ? trace[draft->count].offset : 0;
	void *copy = code_cache_allocate(draft->e.cache, size + roundup(source_size, 2UL));

	draft->trace = memcpy(copy, trace, size);
	if (source_size)
		memcpy((uint8_t *)copy + size, module_bytes(draft->module, draft->pc), source_size);
}

static void gather(struct draft *draft)
{
	struct trace_insn trace[MAX_FRAGMENT + 1];
	uint16_t untaken[MAX_BLOCKS];
	struct code_cache *cache = draft->e.cache;
	unsigned most = draft_is_step(draft) ? 1 : MAX_FRAGMENT;
	unsigned conditionals = 0;
	unsigned size = 0;

	log_begin(draft);
	for (draft->count = 0; draft->count < most;) {
		struct insn *insn = &draft->insns[draft->count];
		int memrefs;

		draft_decode(draft, draft->pc + size, insn);
		memrefs = admit(draft, draft->pc + size);
		if (memrefs < 0)
			break;
		if (insn_is_conditional(insn))
			untaken[conditionals++] = size;
		trace[draft->count++] = (struct trace_insn){ size, insn->kinds, memrefs };
		size += insn->length;
		if (insn->flow >= FLOW_TRAP || draft->guarded || conditionals == MAX_BLOCKS)
			break;
		if (draft->module->mutable_code &&
		    (conditionals == MAX_MUTABLE_BLOCKS ||
		     verify_is_due(draft, draft->pc + size - insn->length, insn)))
			break;
	}
	trace[draft->count] = (struct trace_insn){ .offset = size };

	keep_insns(draft, trace);
	size = draft_traces(draft) ? conditionals * sizeof(*untaken) : 0;
	draft->untaken = memcpy(code_cache_allocate(cache, size), untaken, size);
}

/* Returns true if the code ends in a call. */
static bool emit_body(struct draft *draft)
{
	struct emitter *e = &draft->e;

	if (draft->module->mutable_code)
		verify_source(draft);
	else
		meter_open_block(draft);
	while (e->state.insn < draft->count) {
		const struct insn *insn = draft_insn(draft);

		meter_before(draft);
		log_before(draft);
		if (draft->guarded && sequence_emit_guard(draft)) {
			log_after(draft);
		} else if (insn->flow == FLOW_NEXT || insn->flow == FLOW_TRAP) {
			emit_ordinary(draft);
			log_after(draft);
		} else if (insn_is_conditional(insn)) {
			emit_flow(draft);
			meter_open_block(draft);
		} else {
			return emit_flow(draft);
		}
	}
	meter_before(draft);
	emit_fall_through(draft);
	return false;
}

static void publish(struct draft *draft, uint32_t start, uint32_t body)
{
	struct code_cache *cache = draft->e.cache;
	struct index_slot *slot;

	/* Any body will serve as a plain entry, and branches may be waiting for one. */
	slot = code_cache_find_slot(cache, draft->module, draft->pc,
				    ENTRY_PLAIN | draft->instrumentation);
	if (slot && !slot->value.code)
		code_cache_publish(
			cache, slot,
			(union index_value){ .code = body, .fragment = draft->e.fragment });

	slot = code_cache_slot(cache, draft->module, draft->pc,
			       draft->entry | draft->instrumentation);
	/*
	 * A return came here before the call did. Tables that still lead to that translation would
	 * defeat return prediction for good, so its check is made to fail.
	 */
	if (slot->value.code && draft->entry == ENTRY_RETURN)
		STORE(cache->memory[cache->fragments.items[slot->value.fragment].check], 0);
	code_cache_publish(cache, slot,
			   (union index_value){ .code = start,
						.fragment = draft->e.fragment,
						.entry_size = body - start });
}

/* Returns true if the code ends in a call. */
static bool emit_fragment(struct draft *draft)
{
	struct code_cache *cache = draft->e.cache;
	uint32_t body;
	bool calls;

	code_cache_look_ahead(cache);
	emitter_open(&draft->e, cache, draft->instrumentation ? AREA_TRACED : AREA_FAST,
		     cache->fragments.count);
	VECTOR_PUSH(&cache->fragments, (struct fragment){ .pc = draft->pc, .insns = draft->trace });
	emit_entry(draft);
	body = emitter_at(&draft->e);
	calls = emit_body(draft);
	if (draft->replaces)
		redirect(cache, draft->replaces->code, body);
	else
		publish(draft, draft->e.start, body);
	draft->replaces = NULL;
	return calls;
}

/* Steps and mutable fragments are short, so one request does for a straight line of them. */
static bool leads_to_new_code(const struct draft *draft)
{
	uint64_t next = draft_pc(draft, draft->count);

	return (draft_is_step(draft) || draft->module->mutable_code) &&
	       draft->insns[draft->count - 1].flow == FLOW_NEXT &&
	       !index_find(draft->e.cache->memory, index_key(draft->module->bias, next,
							     ENTRY_PLAIN | draft->instrumentation));
}

/* Writes the fragment that has been gathered, and those that should follow it at once. */
static void emit_fragments(struct draft *draft)
{
	while (draft->count) {
		/* What a call returns to has to lie right behind it. */
		bool calls = emit_fragment(draft);

		if (!(calls || leads_to_new_code(draft)) || !code_cache_has_room(draft->e.cache))
			return;
		draft->pc = draft_pc(draft, draft->count);
		draft->entry = calls ? ENTRY_RETURN : ENTRY_PLAIN;
		gather(draft);
	}
}

static bool translate_variant(struct code_cache *cache, struct module *module,
			      const struct remote *memory, uint64_t pc, unsigned variant,
			      const struct version *replaces, enum fallback_cause *cause)
{
	struct draft draft;

	draft.e.cache = cache;
	draft.module = module;
	draft.memory = memory;
	draft.pc = pc;
	draft.entry = variant & ~VARIANT_TRACED;
	draft.instrumentation = variant & VARIANT_TRACED;
	draft.replaces = replaces;
	gather(&draft);
	if (!draft.count) {
		*cause = draft.insns[0].flow == FLOW_USES_GS ? FALLBACK_GS : FALLBACK_INSTRUCTION;
		return false;
	}
	emit_fragments(&draft);
	return true;
}

static bool prepare(const struct code_cache *cache, struct module *module,
		    const struct remote *memory, uint64_t pc, enum fallback_cause *cause)
{
	if (!code_cache_has_room(cache)) {
		*cause = FALLBACK_NO_ROOM;
		return false;
	}
	if (module->mutable_code)
		module_look(module, memory, pc);
	return true;
}

bool translate(struct code_cache *cache, struct module *module, const struct remote *memory,
	       uint64_t pc, unsigned variant, enum fallback_cause *cause)
{
	return index_find(cache->memory, index_key(module->bias, pc, variant)) ||
	       (prepare(cache, module, memory, pc, cause) &&
		translate_variant(cache, module, memory, pc, variant, NULL, cause));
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
	return prepare(cache, module, memory, pc, cause) &&
	       (verify_revive(cache, module, &versions[head]) ||
		translate_variant(cache, module, memory, pc, ENTRY_PLAIN | stale.instrumentation,
				  &stale, cause));
}
