/* Architectural last branch records (Intel SDM vol. 3B, "Last Branch Records"). */
#ifndef SKIDLESS_ARCH_LBR_H
#define SKIDLESS_ARCH_LBR_H

#include <stdint.h>

#define LBR_MAX_DEPTH  32
#define LBR_DEPTH_UNIT 8

enum lbr_type {
	LBR_CONDITIONAL,
	LBR_INDIRECT_JUMP,
	LBR_JUMP,
	LBR_INDIRECT_CALL,
	LBR_CALL,
	LBR_RETURN,
	LBR_NR_NEAR_TYPES, /* higher types are far branches, system calls and interrupts */
};

/* The bits of lbr_control.classes, whose order is not that of the types. */
enum lbr_class {
	LBR_KEEP_CONDITIONAL = 1 << 0,
	LBR_KEEP_JUMP = 1 << 1,
	LBR_KEEP_INDIRECT_JUMP = 1 << 2,
	LBR_KEEP_CALL = 1 << 3,
	LBR_KEEP_INDIRECT_CALL = 1 << 4,
	LBR_KEEP_RETURN = 1 << 5,
	LBR_KEEP_OTHER = 1 << 6,
	LBR_KEEP_ALL = (1 << 7) - 1,
};

union lbr_control { /* IA32_LBR_CTL */
	uint64_t raw;
	struct {
		uint64_t enable:1, kernel:1, user:1, call_stack:1, reserved:12;
		uint64_t classes:7, reserved_high:41;
	};
};

union lbr_select { /* MSR_LBR_SELECT, of the legacy LBR: a set bit drops those branches */
	uint64_t raw;
	struct {
		uint64_t kernel:1, user:1, conditional:1, call:1, indirect_call:1, returns:1;
		uint64_t indirect_jump:1, jump:1, other:1, call_stack:1;
	};
};

union lbr_info { /* IA32_LBR_x_INFO */
	uint64_t raw;
	struct {
		uint64_t cycles:16, reserved:16, occurrences:8, reserved_high:16, type:4;
		uint64_t cycles_valid:1, aborted:1, in_transaction:1, mispredicted:1;
	};
};

/* Each logging counter has so many bits of lbr_info.occurrences, in which its count saturates. */
#define LBR_OCCURRENCE_BITS 2
#define LBR_MAX_OCCURRENCES 3

#define LBR_FROM_MISPREDICTED (1ULL << 63) /* in LBR_FORMAT_FLAG_IN_FROM */

/* One entry's three registers, in the order of a PEBS record. It is empty if @from is 0. */
struct lbr_entry {
	uint64_t from, to;
	union lbr_info info;
};

_Static_assert(sizeof(union lbr_control) == 8 && sizeof(struct lbr_entry) == 24,
	       "registers must be one MSR wide");

static inline enum lbr_class lbr_class_of(unsigned type)
{
	static const uint8_t classes[LBR_NR_NEAR_TYPES] = {
		[LBR_CONDITIONAL] = LBR_KEEP_CONDITIONAL,
		[LBR_INDIRECT_JUMP] = LBR_KEEP_INDIRECT_JUMP,
		[LBR_JUMP] = LBR_KEEP_JUMP,
		[LBR_INDIRECT_CALL] = LBR_KEEP_INDIRECT_CALL,
		[LBR_CALL] = LBR_KEEP_CALL,
		[LBR_RETURN] = LBR_KEEP_RETURN,
	};

	return type < LBR_NR_NEAR_TYPES ? classes[type] : LBR_KEEP_OTHER;
}

#endif
