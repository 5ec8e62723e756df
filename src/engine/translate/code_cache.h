/*
 * The code cache: one segment that every process of the tree maps, and what the supervisor
 * remembers about the code in it. Nothing in it is ever freed; when it is half full, programs
 * that start later get a new one, and so does a process that finds it full.
 */
#ifndef SKIDLESS_ENGINE_TRANSLATE_CODE_CACHE_H
#define SKIDLESS_ENGINE_TRANSLATE_CODE_CACHE_H

#include "base/memory.h"
#include "engine/engine.h"
#include "engine/runtime/context.h"
#include "engine/runtime/lookup.h"
#include "engine/translate/module.h"
#include "process/segment.h"

/* In instructions; their number must fit struct recovery_state. */
#define MAX_FRAGMENT 120

/* Code may change flags that the program replaces, unread, within this many instructions. */
#define FLAGS_LOOKAHEAD 24

/* The sets of registers that verify.c takes turns to borrow. */
#define VERIFY_TURNS 3

/*
 * Straight-line code from @pc, through conditional branches, up to an unconditional one. A link
 * to code that is not translated yet leads to a stub, which is a fragment of no instructions.
 */
struct fragment {
	uint64_t pc;
	/* One extra has the size as its offset. For mutable code, its bytes follow. */
	const struct trace_insn *insns;
	union {
		uint32_t stub;	/* where it is, for a stub */
		uint32_t check; /* where the branch that accepts a lookup keeps its displacement */
	};
	uint32_t links; /* of a stub: the last branch that waits for it */
};

/* How far the program has come, at some instruction of the cache. */
enum recovery_progress {
	PROGRESS_BEFORE,    /* instruction @insn is next */
	PROGRESS_COPIED,    /* the same, and so on through a run of copied instructions */
	PROGRESS_VERIFYING, /* the same, and a fault is ours */
	PROGRESS_LOGGED,    /* the same, but the last record of the trace already ends with it */
	PROGRESS_SETTLED,   /* @insn is next, and counts and trace are up to date */
	PROGRESS_LOOKUP,    /* the same, but the next address is in r11 */
	PROGRESS_LEAVING,   /* the same, but it is in context.place */
};

/* What generated code has done halfway, and a signal must finish or undo. */
enum repair {
	REPAIR_NONE,
	REPAIR_TOP_FROM_RCX, /* the top of the stack holds a cache address in place of this */
	REPAIR_TOP_FROM_R10,
	REPAIR_TOP_FROM_R11,
	REPAIR_POPPED_FROM_R11, /* so does the word just below it */
	REPAIR_FLAGS_FROM_AX,
	REPAIR_LOOP_COUNT,
};

/* The instructions whose events have been added to the counts, which is done by whole blocks. */
struct counted {
	uint8_t insns:7;
	uint8_t as_taken:1; /* the last is a conditional branch and was counted as taken */
};

/* Enough to turn a thread's registers into those of a native run. */
struct recovery_state {
	uint16_t saved; /* the registers whose real values are in the context */
	uint8_t insn;
	struct counted counted;
	uint8_t progress:7;
	uint8_t moved_calls:1; /* the ring of open calls already shows instruction @insn */
	uint8_t repair;
};

/* Code of one fragment that lies together. */
struct code_range {
	uint32_t code;
	uint32_t fragment;
	uint32_t first_mark; /* see marks.c */
};

enum area_kind {
	AREA_FAST,
	AREA_TRACED,
	AREA_SIDE, /* out of the way of hot code */
	AREA_INDEX,
	NR_AREAS,
};

#define RECENT_MARKS_BITS 12

/* All places in the cache are offsets from its start. */
struct area {
	uint32_t start, next, end;
	uint32_t backed; /* huge pages have been asked for up to here */
	VECTOR(struct code_range) ranges;
	VECTOR(uint8_t) marks;
	uint32_t last_marked; /* the place of the newest mark */
	uint64_t last_state;  /* the bytes of its struct recovery_state */
	struct recent_marks {
		uint32_t hash, first;
	} recent_marks[1 << RECENT_MARKS_BITS]; /* of some ranges, for others to share */
};

struct link {
	uint32_t displacement;
	uint32_t previous;
};

/* The events of a block; negative where it undoes the taken branch that fell into it. */
struct increment {
	int8_t of[TRACE_NR_KINDS];
};

/* The row's number is that of a counter in each context. */
struct counter_row {
	struct {
		struct increment increment;  /* what one count is worth */
		uint8_t loop_copy, zeros[4]; /* copies of a loop do not share a counter */
	} key;
};

/* A file at an address, as it was when its module was made. */
struct file_identity {
	uint64_t start, end, offset, inode, size;
	uint64_t device, changed_ns;
};

struct shared_module {
	struct file_identity key;
	struct module *module;
};

struct code_cache {
	struct segment segment;
	uint8_t *memory;
	uint64_t base; /* its address in the target */
	struct cache_header *header;
	const struct cache_options *options; /* in the header */
	unsigned users;
	bool guards_sequences; /* so a thread's rseq_cs may point into it */
	const struct isa *isa; /* or NULL */
	uint32_t isa_table;

	struct area areas[NR_AREAS];
	size_t keys;	   /* in the index */
	uint64_t numbered; /* how much of the index's key space is given to modules */
	struct table shared_modules;
	VECTOR(struct fragment) fragments;
	VECTOR(struct link) links;
	VECTOR(struct trace_path) paths; /* by record, from RECORD_FIRST_PATH; they never move */
	VECTOR(struct trace_call) call_sites; /* an indirect one has no target here */
	struct table counters;		      /* of struct counter_row */
	VECTOR(uint8_t *) slabs;
	size_t slab_room;
	/* For verify.c; 0 until they are needed. The exits are by the registers that it borrows. */
	uint32_t stale_exits[VERIFY_TURNS][2], blank_page;
};

/* Returns NULL, with errno set, if there is no shared memory. The caller is the first user. */
struct code_cache *code_cache_new(enum segment_kind kind, uint64_t base, size_t size,
				  const struct engine_config *config);
struct code_cache *code_cache_get(struct code_cache *cache);
void code_cache_put(struct code_cache *cache);

bool code_cache_is_half_full(const struct code_cache *cache);
/* Whether one more fragment is sure to fit. */
bool code_cache_has_room(const struct code_cache *cache);

/* Backs the room for one more fragment with huge pages. */
void code_cache_back_ahead(struct code_cache *cache);

static inline const struct gates *code_cache_gates(const struct code_cache *cache)
{
	return (const struct gates *)cache->memory;
}

static inline const struct increment *code_cache_counter(const struct code_cache *cache, size_t i)
{
	return &((const struct counter_row *)cache->counters.rows)[i].key.increment;
}

/* Each gives the caller a reference, or NULL. */
struct module *code_cache_new_module(struct code_cache *cache, uint64_t start, uint64_t end);
struct module *code_cache_new_mutable_module(struct code_cache *cache, struct extents extents);
struct module *code_cache_find_module(struct code_cache *cache,
				      const struct file_identity *identity);
void code_cache_share_module(struct code_cache *cache, const struct file_identity *identity,
			     struct module *module);

/* The bytes that each thread has in the target. */
size_t code_cache_context_size(const struct code_cache *cache);

/* Memory that stays where it is for as long as the cache lives. */
void *code_cache_allocate(struct code_cache *cache, size_t size);

/* Room for data that generated code reads. A fragment may take a page and a few words. */
uint32_t code_cache_allocate_data(struct code_cache *cache, size_t size);

/* The slot of a translation, made if need be, and valid until the next call. */
struct index_slot *code_cache_slot(struct code_cache *cache, const struct module *module,
				   uint64_t pc, unsigned variant);
/* The same, but NULL if there is none. */
struct index_slot *code_cache_find_slot(struct code_cache *cache, const struct module *module,
					uint64_t pc, unsigned variant);

/* Gives @slot its @value, and aims at that code every branch that waits for it. */
void code_cache_publish(struct code_cache *cache, struct index_slot *slot, union index_value value);

#endif
