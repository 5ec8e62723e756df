/*
 * The runtime: the little code of ours that runs inside the target, on a stack of its own, with
 * no libc and no vector registers. The supervisor abandons it at any instruction when a signal
 * arrives, so everything here must be safe to begin again.
 */
#ifndef SKIDLESS_ENGINE_RUNTIME_RUNTIME_H
#define SKIDLESS_ENGINE_RUNTIME_RUNTIME_H

#include "engine/runtime/shared.h"

#define GATES	 ((const struct gates *)CACHE_BASE)
#define HEADER	 ((const struct cache_header *)(CACHE_BASE + CACHE_HEADER_OFFSET))
#define DOORBELL ((struct doorbell *)DOORBELL_BASE)
#define REGIONS	 ((struct region_table *)REGIONS_BASE)

/* Called by the gates; returns the address at which to continue. */
uint64_t dispatch(struct context *context);

/* The first region that ends after @address, or NULL. Check REGIONS->sequence around it. */
const struct region_entry *region_after(uint64_t address);

/* Around the system call that ends at @pc. */
uint64_t call_begin(struct context *context, uint64_t pc);
void call_end(struct context *context, uint64_t pc);

static inline bool is_out_of_focus(const struct context *context)
{
	return HEADER->heeds_cues && !context->focus_depth;
}

/* Chooses between tracing and skipping from @pc on, and sets the countdown to match. */
void pace_update(struct context *context, uint64_t pc);
/* Puts a mark, of enum sync_kind, after the system call that ends at @pc. */
void pace_mark_sync(struct context *context, uint64_t pc, unsigned kind, uint64_t key);

/* Says that there is something to read. A sleeping supervisor is woken only if it is @urgent. */
void mailbox_ring(const struct context *context, bool urgent);
void mailbox_ask(struct context *context, enum request request);
/* Waits for the supervisor to move @consumed on from @seen. It may return sooner. */
void mailbox_await_reader(struct context *context, const uint32_t *consumed, uint32_t seen);

/* If the supervisor has died, goes on natively and does not return. */
void guest_check_supervisor(struct context *context);
/* Around dispatch(), if HEADER->is_guest. */
void guest_enter_runtime(struct context *context, unsigned reason);
void guest_leave_runtime(struct context *context);

/* The kernel need not notice a preemption in a system call, since a sequence may make none. */
static inline void abort_sequence(const struct context *context)
{
	if (context_has_rseq(context))
		STORE(*(uint64_t *)context->rseq_cs, 0);
}

static inline long system_call_4(long number, uint64_t first, uint64_t second, uint64_t third,
				 uint64_t last)
{
	register uint64_t fourth __asm__("r10") = last;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(third), "r"(fourth)
			 : "rcx", "r11", "memory");
	return number;
}

static inline long system_call(long number, uint64_t first, uint64_t second, uint64_t third)
{
	return system_call_4(number, first, second, third, 0);
}

#endif
