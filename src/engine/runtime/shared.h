/*
 * The memory that the supervisor shares with generated code and with the runtime. A program can
 * scribble on whatever is writable here, so the supervisor checks what it reads, and no flag there
 * is a bool.
 */
#ifndef SKIDLESS_ENGINE_RUNTIME_SHARED_H
#define SKIDLESS_ENGINE_RUNTIME_SHARED_H

#include <linux/rseq.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

#include "engine/runtime/layout.h"
#include "engine/runtime/memrefs.h"
#include "process/abi.h"

#define LOAD(field)	    __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&(field), (value), __ATOMIC_RELEASE)
/* For the two sides of "set my flag, then read yours", where one must see the other. */
#define STORE_FENCED(field, value) __atomic_store_n(&(field), (value), __ATOMIC_SEQ_CST)

/* In the order of their encodings. */
enum reg {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	NR_REGS
};

/* Offsets of the labels in gates.S, in their order. The runtime starts with this. */
struct gates {
	uint32_t system_call, after_syscall, resume;
	uint32_t return_miss, return_mismatch, jump_miss;
	uint32_t enter, registers_saved, flags_saved;
	uint32_t after_own_syscall;
};

/* ---- Finding a translation ---- */

/* How control reaches a fragment, which decides its first instructions. */
enum entry {
	ENTRY_JUMP,   /* through the jump table; equal to REASON_JUMP */
	ENTRY_RETURN, /* through the return table; equal to REASON_RETURN */
	ENTRY_PLAIN,
	ENTRY_CALL,	 /* by a direct call */
	ENTRY_CALL_SITE, /* not a fragment: the one translation of the call at this address */
	ENTRY_COPY,	 /* and up: further copies of a loop's body */
};

#define NR_LOOP_COPIES 3
#define VARIANT_TRACED 8 /* a variant is an enum entry, plus this in code that writes a trace */
#define VARIANT_IDLE   VARIANT_TRACED /* where there is no trace: code that does not count */
#define VARIANT_BITS   4

/* Indirect branches look up the low 16 bits of their target. Each entry checks the rest. */
#define TABLE_SLOTS 0x10000

static inline uint64_t table_address(uint64_t base, unsigned variant)
{
	unsigned table = (variant & VARIANT_TRACED ? 2 : 0) + (variant & ENTRY_RETURN);

	return TABLES_AT(base) + table * (TABLE_SLOTS * sizeof(uint64_t));
}

/* Code that is not mutable. Adding @bias to an address in it gives a number unique in the cache. */
struct vma_entry {
	uint64_t start, end;
	uint64_t bias;
};

#define MAX_VMAS   4096
#define CODE_PAGES (1U << 20)
#define PAGE_BITS  12
#define USER_SPACE (1ULL << 47)

struct vma_summary {
	uint32_t epoch; /* rises when translations cease to be valid */
	uint32_t count;
	uint64_t mutable_bias; /* for any address that has no entry, or 0 */
};

struct vma_table {
	uint32_t emptied;  /* the runtime's: the epoch in which it last emptied the lookup tables */
	uint32_t sequence; /* odd while the supervisor rewrites the summary or the entries */
	struct vma_summary summary;
	/* Sorted. If there are more, the supervisor lists each again when it is asked for its code.
	 */
	struct vma_entry entries[MAX_VMAS];
	/* A bit is set for each page that has held code, by its number modulo CODE_PAGES. */
	uint64_t code_pages[CODE_PAGES / 64];
};

/* How many pages, from number @page to before @end, have their bits in one word of code_pages. */
static inline uint64_t page_run(uint64_t page, uint64_t end)
{
	return end - page < 64 - page % 64 ? end - page : 64 - page % 64;
}

static inline uint64_t page_bits(uint64_t page, uint64_t count)
{
	return ~0ULL >> (64 - count) << page % 64;
}

/* The index is an open hash table of every translation. Key 0 is a free slot. */
struct index_slot {
	uint64_t key;
	union index_value {
		uint64_t word; /* stored and loaded whole */
		struct {
			uint32_t code; /* offset in the cache, or 0 if only a link waits for it */
			uint32_t fragment:26;
			uint32_t entry_size:6; /* the bytes of code before the fragment's body */
		};
	} value;
};

struct cache_header {
	uint64_t index; /* offset in the cache << 8 | log2 of the number of slots */
	uint64_t size;
	uint32_t max_increment;	 /* the most budgeted events that one fragment can hold */
	bool has_budget;	 /* false if the code only counts */
	bool keeps_calls, stops; /* as in struct engine_config */
	bool heeds_markers;
	bool pauses; /* outside every region, nothing is traced */
	bool logs_memrefs, maps_data;
	bool is_attached; /* the program is to outlive the supervisor */
	bool has_windows;
	struct timespec nap; /* between an attached run's looks at whether the supervisor lives */
};

#define CACHE_HEADER_OFFSET (RUNTIME_SIZE - sizeof(struct cache_header))

static inline uint64_t index_key(uint64_t bias, uint64_t pc, unsigned variant)
{
	return (bias + pc) << VARIANT_BITS | variant;
}

/* Where the search for @key is after @step slots. Variants of one address lie together. */
static inline struct index_slot *index_step(uint8_t *cache, uint64_t index, uint64_t key,
					    uint64_t step)
{
	unsigned bits = index & 0xff;
	uint64_t first = (key >> VARIANT_BITS) * 0x9e3779b97f4a7c15 >> (64 - bits);

	return (struct index_slot *)(cache + (index >> 8)) +
	       ((first + step) & ((1ULL << bits) - 1));
}

/* Where the translation is in the cache, or 0. The body of any fragment serves as a plain entry. */
static inline uint32_t index_find(uint8_t *cache, uint64_t key)
{
	const struct cache_header *header = (struct cache_header *)(cache + CACHE_HEADER_OFFSET);
	uint64_t index = LOAD(header->index);

	for (uint64_t step = 0;; step++) {
		const struct index_slot *slot = index_step(cache, index, key, step);
		uint64_t found = LOAD(slot->key);
		union index_value value = { LOAD(slot->value.word) };

		if (!found || found == key)
			return found ? value.code : 0;
		if (key % VARIANT_TRACED == ENTRY_PLAIN && (found ^ key) < VARIANT_TRACED &&
		    found % VARIANT_TRACED != ENTRY_CALL_SITE && value.code)
			return value.code + value.entry_size;
	}
}

/* ---- Talking to the supervisor ---- */

#define NR_BELLS 31

struct doorbell {
	uint32_t rung; /* futex; a bit for each class of thread ids, and one for the supervisor */
	_Alignas(64) int32_t cpu;   /* where the supervisor runs, or -1 while it sleeps */
	_Alignas(64) uint32_t life; /* a robust futex, which the kernel marks when it dies */
	uint32_t occupants;	    /* threads that are in the cache */
	uint8_t saw_region;
};

enum mailbox_request {
	REQUEST_NONE,
	REQUEST_TRANSLATION,
	REQUEST_VERSION, /* of code that has changed */
	REQUEST_DRAIN,	 /* for room in the trace, or for another burst */
	REQUEST_BEFORE_SYSCALL,
	REQUEST_AFTER_SYSCALL,
	REQUEST_NATIVE,
	REQUEST_CLOSE,	 /* the window */
	REQUEST_GIVE_UP, /* the last: answers do not help, so some memory of ours is damaged */
};

struct mailbox {
	uint32_t request;  /* the supervisor answers by clearing it */
	uint32_t sleeping; /* futex */
	int32_t cpu;
	uint32_t variant; /* of the translation */
};

/* ---- Pacing and the trace ---- */

/*
 * A countdown is spread over stripes, because one word that every branch updates would serialise
 * the program on store forwarding. Stripes count up to 0.
 */
#define NR_STRIPES 8

struct budget {
	int64_t stripes[NR_STRIPES];
	uint64_t horizon; /* the position is this plus all stripes */
	uint32_t cursor;  /* next record; only the low 16 bits count */
	uint32_t burst;	  /* the first one that has not been passed */
	uint32_t tracing;
	uint32_t chunk;		   /* of words: how many have been filled */
	uint64_t memrefs;	   /* the address of the next */
	uint8_t is_outside_region; /* outside every region, as far as the trace says */
	uint8_t is_paused; /* and so the stripes mean nothing, and the position is the horizon */
};

static inline uint64_t budget_position(const struct budget *budget)
{
	uint64_t position = budget->horizon;

	if (budget->is_paused)
		return position;
	for (int i = 0; i < NR_STRIPES; i++)
		position += budget->stripes[i];
	return position;
}

struct burst {
	uint64_t from, to;
};

#define PLAN_SLOTS  256
#define PLAN_LOW    3 /* with no more bursts left than this, the supervisor is woken for each */
#define TRACE_SLOTS 0x10000
#define TRACE_CHUNK 0x1000

static inline bool budget_ends_burst(const struct budget *budget, const struct burst *plan,
				     uint64_t position)
{
	return budget->tracing && position >= plan[budget->burst % PLAN_SLOTS].to;
}

/* A record is the number of a path, whose target is where the next record starts, or a mark. */
enum trace_record {
	RECORD_PADDING,
	RECORD_BEGIN,		/* then the position, in two records */
	RECORD_END,		/* then the position and the next address */
	RECORD_CALLS,		/* then the site and the target of each open call, and a 0 */
	RECORD_STOP,		/* then the next address and a struct trace_registers */
	RECORD_CHUNK,		/* then the next address; its words are in the next chunk */
	RECORD_SYNC,		/* then the next address, an enum sync_kind, the key and the TSC */
	RECORD_REGION_BOUNDARY, /* then the next address: the thread enters a region, or leaves the
				   last */
	RECORD_FIRST_PATH,
};

#define NR_COUNTERS (TRACE_SLOTS / 2 - 1)

/* ---- Open calls ---- */

#define CALL_SLOTS 0x100

/*
 * The TRACE_MAX_CALLS slots before @next are in view. A call fills the slot that it brings into
 * view, and a return empties the one that it brings back at the far end. Neither harms a slot that
 * was in view, so moving @next back undoes either.
 */
struct call_ring {
	uint32_t next;		      /* only the low 8 bits count */
	uint32_t sites[CALL_SLOTS];   /* by their numbers in the cache, or 0 */
	uint64_t targets[CALL_SLOTS]; /* of indirect calls */
};

/* ---- Windows ---- */

/* From leaving the runtime to coming back to it, or several such. Times are in ticks of the TSC. */
struct stints {
	uint64_t time;
	uint64_t progress; /* budgeted events, or records if all is traced */
};

/* A window is over when the thread has used up either allowance. */
struct window_clock {
	uint64_t most_work, most_wait;
	uint64_t warm_up;	/* of the work */
	uint64_t longest_stint; /* in a longer one, the thread has lost its CPU */
	uint8_t traces_all;

	struct stints worked;
	struct stints typical; /* those in fast code, after the warm-up */
	uint64_t waited;       /* in the runtime */
	struct stints last;    /* when it last entered the runtime or left it */
};

/* ---- A thread's own memory ---- */

/* What the runtime must do without, mostly because of a seccomp filter. */
enum restriction {
	NO_FUTEX = 1 << 0, /* it spins, and the supervisor polls */
	NO_ADVICE = 1 << 1,
	NO_TSC = 1 << 2,
	NO_ARCH_PRCTL = 1 << 3,
	/* The supervisor moves each of the program's calls to its own address, for a filter to see.
	 */
	NO_SYSCALL_AT_GATE = 1 << 4,
};

struct context {
	uint64_t
		registers[NR_REGS]; /* all, inside the runtime; else those that code has borrowed */
	uint64_t flags;
	uint64_t place; /* a native address, under the reason in the top 16 bits */
	uint64_t pointer;
	uint64_t next; /* where the runtime continues */
	uint64_t self; /* this structure's address in the target */

	uint64_t fs_base;
	uint64_t rseq_cs;      /* where the kernel looks for its restartable sequence, or else: */
	uint64_t no_rseq_cs;   /* never 0 */
	uint64_t unadvised;    /* size of a new mapping that starts here */
	uint64_t syscall_time; /* TSC at the start of a system call */
	uint64_t has_tsc;      /* for generated code, which cannot test a bit and keep the flags */
	uint32_t syscall_number;
	uint32_t syscall_watched; /* the supervisor must hear of the result */
	uint32_t in_syscall;
	uint32_t bell;
	uint32_t restrictions;
	uint32_t stale;	      /* the number of a version */
	int64_t marker_depth; /* the begin markers that no end has matched */
	struct window_clock window;

	_Alignas(64) struct budget budget;
	/* A signal abandons the runtime at any instruction, so it changes the budget in two steps.
	 */
	struct budget next_budget;
	uint32_t committing;

	_Alignas(64) struct mailbox mailbox;
	_Alignas(64) uint32_t consumed; /* as budget.cursor */
	uint32_t chunk_limit;		/* budget.chunk has to stay below it */
	uint32_t planned;

	_Alignas(64) struct call_ring calls;
	uint64_t
		unused; /* stays 0, as does the rest of its page, unless the program writes there */

	_Alignas(0x1000) struct burst plan[PLAN_SLOTS];
	uint8_t stack[0xd000]; /* with no supervisor, a signal handler may run on it */
	union {
		uint32_t trace[TRACE_SLOTS];
		struct {
			uint64_t canary;		/* shows it if the counters are wiped */
			uint64_t counters[NR_COUNTERS]; /* executions of each class of block */
		};
	};
};

_Static_assert(offsetof(struct context, flags) == CONTEXT_FLAGS, "layout.h");
_Static_assert(offsetof(struct context, place) == CONTEXT_PLACE, "layout.h");
_Static_assert(offsetof(struct context, pointer) == CONTEXT_POINTER, "layout.h");
_Static_assert(offsetof(struct context, next) == CONTEXT_NEXT, "layout.h");
_Static_assert(offsetof(struct context, self) == CONTEXT_SELF, "layout.h");
_Static_assert(offsetof(struct context, trace) == CONTEXT_STACK_TOP, "layout.h");
_Static_assert(sizeof(struct context) <= MEMREFS_OFFSET, "words.h");
_Static_assert(sizeof(struct vma_table) <= VMAS_SIZE, "layout.h");

static inline void context_restrict(struct context *context, unsigned restrictions)
{
	context->restrictions = restrictions;
	context->has_tsc = !(restrictions & NO_TSC);
}

/* @area is the thread's struct rseq, or 0. */
static inline void context_set_rseq(struct context *context, uint64_t area)
{
	context->no_rseq_cs = 1;
	context->rseq_cs = area ? area + offsetof(struct rseq, rseq_cs)
				: context->self + offsetof(struct context, no_rseq_cs);
}

static inline bool context_has_rseq(const struct context *context)
{
	return context->rseq_cs != context->self + offsetof(struct context, no_rseq_cs);
}

#define PLACE_BITS 48

static inline unsigned context_reason(const struct context *context)
{
	return context->place >> PLACE_BITS;
}

static inline uint64_t context_pc(const struct context *context, unsigned reason)
{
	return reason <= REASON_RESUME ? context->pointer
				       : context->place & ((1ULL << PLACE_BITS) - 1);
}

#ifndef SYS_mseal /* since Linux 6.10 */
#define SYS_mseal 462
#endif

/* By default these kill a process, with no core dump. SIGKILL does so even if it is traced. */
#define FATAL_SIGNALS                                                                             \
	(~0ULL << (__SIGRTMIN - 1) | 1 << (SIGHUP - 1) | 1 << (SIGINT - 1) | 1 << (SIGUSR1 - 1) | \
	 1 << (SIGUSR2 - 1) | 1 << (SIGPIPE - 1) | 1 << (SIGALRM - 1) | 1 << (SIGTERM - 1) |      \
	 1 << (SIGSTKFLT - 1) | 1 << (SIGVTALRM - 1) | 1 << (SIGPROF - 1) | 1 << (SIGIO - 1) |    \
	 1 << (SIGPWR - 1))

static inline bool range_overlaps(uint64_t start, uint64_t size, uint64_t from, uint64_t to)
{
	return start < to && (start >= from || size > from - start);
}

#endif
