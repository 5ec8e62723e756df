/*
 * Follows the supervisor's plan: counts down to the next stretch, traces through it, and keeps
 * the trace from overtaking its reader.
 */
#include "engine/runtime/runtime.h"

/* Another round of counting down costs more than tracing this many events. */
#define SHORTEST_SKIP	  128
#define LONGEST_COUNTDOWN (1LL << 40)
#define WINDOW_COUNTDOWN  4096 /* taken branches */

/* Waking the supervisor is a system call, so it is done only for a batch of work. */
#define WAKE_STRETCHES 16
#define WAKE_CHUNKS    5 /* that are left */
#define WAKE_RECORDS   (4 * TRACE_CHUNK)

static uint16_t unread(const struct context *context, const struct pace *pace)
{
	return pace->cursor - LOAD(context->consumed);
}

static void put(struct context *context, struct pace *pace, uint32_t record)
{
	if (pace->cursor % TRACE_CHUNK == 0) {
		mailbox_ring(context, unread(context, pace) >= WAKE_RECORDS);
		for (uint32_t seen; (uint16_t)(pace->cursor - (seen = LOAD(context->consumed))) >=
				    TRACE_SLOTS - TRACE_CHUNK;)
			mailbox_await_reader(context, &context->consumed, seen);
	}
	context->trace[pace->cursor++ % TRACE_SLOTS] = record;
}

static void put_wide(struct context *context, struct pace *pace, uint64_t value)
{
	put(context, pace, value);
	put(context, pace, value >> 32);
}

static void put_calls(struct context *context, struct pace *pace)
{
	const struct call_ring *calls = &context->calls;

	put(context, pace, RECORD_CALLS);
	for (unsigned age = 0; age < TRACE_MAX_CALLS; age++) {
		unsigned slot = (calls->next - 1 - age) % CALL_SLOTS;

		if (!calls->sites[slot])
			break;
		put(context, pace, calls->sites[slot]);
		put_wide(context, pace, calls->targets[slot]);
	}
	put(context, pace, 0);
}

/* The runtime leaves the vector registers alone, so they still hold the program's values. */
static void put_stop(struct context *context, struct pace *pace, uint64_t pc)
{
	uint64_t xmm[16][2];

	__asm__ volatile(".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
			 "movups %%xmm\\n, 16 * \\n(%1)\n"
			 ".endr"
			 : "=m"(xmm)
			 : "r"(xmm));
	put(context, pace, RECORD_STOP);
	put_wide(context, pace, pc);
	put_wide(context, pace, context->flags);
	for (int i = 0; i < NR_REGS; i++)
		put_wide(context, pace, context->registers[i]);
	for (int i = 0; i < 16; i++) {
		put_wide(context, pace, xmm[i][0]);
		put_wide(context, pace, xmm[i][1]);
	}
}

static void copy_pace(struct pace *to, const struct pace *from)
{
	for (int i = 0; i < NR_LANES; i++)
		STORE(to->lanes[i], from->lanes[i]);
	STORE(to->horizon, from->horizon);
	STORE(to->tracing, from->tracing);
	STORE(to->stretch, from->stretch);
	STORE(to->chunk, from->chunk);
	STORE(to->words, from->words);
	STORE(to->is_aside, from->is_aside);
	STORE(to->is_paused, from->is_paused);
	STORE(to->cursor, from->cursor);
}

static void commit(struct context *context)
{
	STORE(context->committing, true);
	copy_pace(&context->pace, &context->next_pace);
	STORE(context->committing, false);
}

static void stop_tracing(struct context *context, uint64_t position, uint64_t pc)
{
	struct pace *pace = &context->next_pace;

	if (!pace->tracing)
		return;
	put(context, pace, RECORD_END);
	put_wide(context, pace, position);
	put_wide(context, pace, pc);
	pace->tracing = false;
	commit(context);
	mailbox_ring(context, pace->stretch % WAKE_STRETCHES == 0 ||
				      LOAD(context->planned) - pace->stretch <= PLAN_LOW);
}

static const struct stretch *next_stretch(struct context *context, uint64_t position, uint64_t pc)
{
	struct pace *pace = &context->next_pace;

	for (;; pace->stretch++) {
		/* None is left, or so many that one of the two numbers is damaged. */
		while (LOAD(context->planned) - pace->stretch - 1 >= PLAN_SLOTS) {
			stop_tracing(context, position, pc);
			commit(context);
			mailbox_ask(context, REQUEST_DRAIN);
		}
		if (context->plan[pace->stretch % PLAN_SLOTS].to > position)
			return &context->plan[pace->stretch % PLAN_SLOTS];
	}
}

static int64_t countdown(uint64_t events)
{
	uint64_t longest = LONGEST_COUNTDOWN;

	if (HEADER->has_windows) /* whose clock is read only in the runtime */
		longest = HEADER->max_charge > 1 ? WINDOW_COUNTDOWN * 8 : WINDOW_COUNTDOWN;
	return (int64_t)(events < longest ? events : longest);
}

/* The lane that came nearest to running out is probably in a hot loop, and gets half. */
static void share_lanes(struct pace *pace, uint64_t position, int64_t events)
{
	int64_t share = events / (2L * NR_LANES);
	int hottest = 0;

	for (int i = 1; i < NR_LANES; i++)
		if (pace->lanes[i] > pace->lanes[hottest])
			hottest = i;
	for (int i = 0; i < NR_LANES; i++)
		pace->lanes[i] = -share;
	pace->lanes[hottest] -= events - NR_LANES * share;
	pace->horizon = position + events;
}

static void next_word_chunk(struct context *context, uint64_t pc)
{
	struct pace *pace = &context->next_pace;

	pace->chunk++;
	mailbox_ring(context, (int32_t)(LOAD(context->chunk_limit) - pace->chunk) <= WAKE_CHUNKS);
	for (uint32_t seen; (int32_t)((seen = LOAD(context->chunk_limit)) - pace->chunk) <= 0;)
		mailbox_await_reader(context, &context->chunk_limit, seen);
	put(context, pace, RECORD_CHUNK);
	put_wide(context, pace, pc);
	pace->words = context->self + word_chunk_offset(pace->chunk);
}

void pace_mark_sync(struct context *context, uint64_t pc, unsigned kind, uint64_t key)
{
	struct pace *pace = &context->next_pace;

	if (!kind || !context->pace.tracing)
		return;
	copy_pace(pace, &context->pace);
	put(context, pace, RECORD_SYNC);
	put_wide(context, pace, pc);
	put(context, pace, kind);
	put_wide(context, pace, key);
	put_wide(context, pace, read_tsc(context));
	commit(context);
	mailbox_ring(context, false);
}

/* Traced code uses lane 0 alone. */
static void trace_for(struct context *context, uint64_t position, int64_t events)
{
	struct pace *pace = &context->next_pace;

	if (!pace->tracing) {
		put(context, pace, RECORD_BEGIN);
		put_wide(context, pace, position);
		if (HEADER->keeps_calls)
			put_calls(context, pace);
		pace->tracing = true;
	}
	/* Traced code comes back here whenever it finds the cursor on a chunk's boundary. */
	if (pace->cursor % TRACE_CHUNK == 0)
		put(context, pace, RECORD_PADDING);
	for (int i = 0; i < NR_LANES; i++)
		STORE(pace->lanes[i], i ? 0 : -events);
	pace->horizon = position + events;
}

static void turn_focus(struct context *context, uint64_t position, uint64_t pc)
{
	struct pace *pace = &context->next_pace;

	if (HEADER->pauses)
		stop_tracing(context, position, pc);
	put(context, pace, RECORD_FOCUS);
	put_wide(context, pace, pc);
	pace->is_aside = !pace->is_aside;
	pace->is_paused = pace->is_aside && HEADER->pauses;
	share_lanes(pace, position, 0);
}

/* Fast code goes on charging the lanes, which only have to last. */
static void stand_still(struct pace *pace)
{
	for (int i = 0; i < NR_LANES; i++)
		STORE(pace->lanes[i], -LONGEST_COUNTDOWN);
}

void pace_update(struct context *context, uint64_t pc)
{
	/* A lane is checked only as a fragment starts, so it can overrun by one fragment. */
	const uint64_t overrun = HEADER->max_charge;
	uint64_t position = pace_position(&context->pace);
	const struct stretch *stretch;

	copy_pace(&context->next_pace, &context->pace);
	if (HEADER->stops && pace_ends_stretch(&context->pace, context->plan, position))
		put_stop(context, &context->next_pace, pc);
	if (context->pace.words & WORD_CHUNK_FULL)
		next_word_chunk(context, pc);
	if (context->pace.is_aside != is_out_of_focus(context))
		turn_focus(context, position, pc);
	if (context->next_pace.is_paused) {
		stand_still(&context->next_pace);
		commit(context);
		return;
	}
	stretch = next_stretch(context, position, pc);
	/* Every lane's share must hold a whole fragment, or the thread would come straight back. */
	if (stretch->from > position + overrun * 4 * NR_LANES + SHORTEST_SKIP) {
		stop_tracing(context, position, pc);
		share_lanes(&context->next_pace, position,
			    countdown(stretch->from - position - overrun * NR_LANES));
	} else {
		trace_for(context, position,
			  countdown(stretch->to - position + (HEADER->stops ? 0 : overrun)));
	}
	commit(context);
}
