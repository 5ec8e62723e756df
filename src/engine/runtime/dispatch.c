/* Finds the translation to continue in, and asks for it if there is none. */
#include <sys/mman.h>
#include <sys/syscall.h>

#include "engine/runtime/runtime.h"

const struct region_entry *region_after(uint64_t address)
{
	uint64_t count = LOAD(REGIONS->count);
	uint64_t low = 0;

	for (uint64_t high = count; low < high;) {
		uint64_t middle = (low + high) / 2;

		if (REGIONS->entries[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count ? &REGIONS->entries[low] : NULL;
}

static uint32_t look_up(uint64_t pc, unsigned variant)
{
	const struct region_entry *region = region_after(pc);

	if (!region || pc < region->start || !region->bias)
		return 0;
	return index_find((uint8_t *)CACHE_BASE, index_key(region->bias, pc, variant));
}

static uint64_t translation(struct context *context, uint64_t pc, unsigned variant)
{
	for (unsigned tries = 0;; tries++) {
		uint32_t sequence = LOAD(REGIONS->sequence);
		uint32_t code = look_up(pc, variant);

		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (code && sequence % 2 == 0 && sequence == LOAD(REGIONS->sequence))
			return CACHE_BASE + code;
		context->mailbox.variant = variant;
		mailbox_ask(context, tries < UINT16_MAX ? REQUEST_TRANSLATION : REQUEST_GIVE_UP);
	}
}

static uint64_t miss_gate(unsigned variant)
{
	return CACHE_BASE + (variant & ENTRY_RETURN ? GATES->return_miss : GATES->jump_miss);
}

static void fill_slot(struct context *context, uint64_t pc, unsigned variant)
{
	uint64_t *slot = (uint64_t *)table_address(variant) + pc % TABLE_SLOTS;
	uint32_t sequence = LOAD(REGIONS->sequence);

	STORE_FENCED(*slot, translation(context, pc, variant));
	/* Another thread may have emptied the table just before that store. */
	if (sequence != LOAD(REGIONS->sequence))
		STORE(*slot, miss_gate(variant));
}

static void empty_table(unsigned variant)
{
	uint64_t *slots = (uint64_t *)table_address(variant);
	uint64_t gate = miss_gate(variant);

	for (unsigned i = 0; i < TABLE_SLOTS; i++)
		STORE(slots[i], gate);
}

/* A new process will look at nearly every page of it, and a fault for each costs twice as much. */
static void map_index(void)
{
	uint64_t index = LOAD(HEADER->index), start = index >> 8 & ~0xfffULL;

	system_call(SYS_madvise, CACHE_BASE + start, sizeof(struct index_slot) << (index & 0xff),
		    MADV_POPULATE_READ);
}

static void empty_tables(void)
{
	uint32_t epoch = LOAD(REGIONS->epoch);

	if (epoch == LOAD(REGIONS->emptied))
		return;
	if (!LOAD(REGIONS->emptied)) {
		system_call(SYS_madvise, TABLES_BASE, TABLES_SIZE, MADV_HUGEPAGE);
		system_call(SYS_madvise, CACHE_BASE, HEADER->size, MADV_DONTDUMP);
		map_index();
	}
	for (unsigned entry = ENTRY_JUMP; entry <= ENTRY_RETURN; entry++) {
		empty_table(entry);
		if (HEADER->paces || HEADER->heeds_cues)
			empty_table(entry | VARIANT_TRACED);
	}
	STORE(REGIONS->emptied, epoch);
}

/* This cannot fail, and so is not worth a ptrace stop. */
static void advise_on_contexts(struct context *context)
{
	if (!context->unadvised)
		return;
	system_call(SYS_madvise, context->self, context->unadvised, MADV_DONTFORK);
	system_call(SYS_madvise, context->self, context->unadvised, MADV_DONTDUMP);
	STORE(context->unadvised, 0);
}

/* An end cue takes 1 from the depth even where there was no begin. */
static void settle_focus(struct context *context)
{
	if (context->focus_depth < 0)
		STORE(context->focus_depth, 0);
	if (context->focus_depth && !LOAD(DOORBELL->saw_focus))
		STORE(DOORBELL->saw_focus, true);
}

static unsigned version_for(const struct context *context)
{
	if (HEADER->paces)
		return context->pace.tracing ? VARIANT_TRACED : 0;
	return is_out_of_focus(context) ? VARIANT_IDLE : 0;
}

static uint64_t find_way(struct context *context, unsigned reason)
{
	uint64_t pc = context_pc(context, reason);
	unsigned version = version_for(context);
	uint64_t code;

	switch (reason) {
	case REASON_BEFORE_CALL:
		return call_begin(context, pc);
	case REASON_AFTER_CALL:
		context->registers[RCX] = pc;
		call_end(context, pc);
		break;
	case REASON_JUMP:
	case REASON_RETURN:
		fill_slot(context, pc, reason | version);
		break;
	case REASON_STALE:
		mailbox_ask(context, REQUEST_EDITION);
		break;
	case REASON_RESUME:
		STORE_FENCED(context->in_call, false);
		abort_sequence(context);
		advise_on_contexts(context);
		/* fall through */
	case REASON_PACE:
		settle_focus(context);
		if (HEADER->paces)
			pace_update(context, pc);
		version = version_for(context);
		break;
	default:
		/* Translating the target is what links the branch. */
		translation(context, pc, reason - REASON_LINK);
	}
	code = translation(context, pc, ENTRY_PLAIN | version);
	empty_tables();
	return code;
}

uint64_t dispatch(struct context *context)
{
	unsigned reason = context_reason(context);
	uint64_t code;

	if (!HEADER->is_guest)
		return find_way(context, reason);
	guest_enter_runtime(context, reason);
	code = find_way(context, reason);
	guest_leave_runtime(context);
	return code;
}
