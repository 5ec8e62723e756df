/* The words are those that perf 6.12 prints, and L0; the bits are in <linux/perf_event.h>. */
#include "cli/script/spelling.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

#define FIRST_XMM 32 /* each takes two bits */

/* Writes the names of the set bits with "or" between them, or N/A. Returns the new end. */
static char *put_choices(char *end, uint64_t bits, const char *const *names)
{
	const char *start = end;

	for (; *names; names++, bits >>= 1)
		if (bits & 1 && **names)
			end = stpcpy(stpcpy(end, end == start ? "" : " or "), *names);
	return end == start ? stpcpy(end, "N/A") : end;
}

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static char *put_numbered_level(char *end, union perf_mem_data_src source)
{
	static const char *const levels[16] = {
		"",	"L1",	    "L2",  "L3",  "L4",	       "L2 MHB",  "Memory-side Cache",
		"L0",	"Uncached", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM",
		"PMEM",
	};
	static const char *const hops[8] = {
		"", "core, same node ", "node, same socket ", "socket, same board ", "board ",
	};

	end = stpcpy(end, source.mem_remote ? "Remote " : "");
	return stpcpy(stpcpy(end, hops[source.mem_hops] ?: ""), levels[source.mem_lvl_num]);
}

static char *put_level(char *end, union perf_mem_data_src source)
{
	if (source.mem_lvl_num && source.mem_lvl_num != PERF_MEM_LVLNUM_NA)
		end = put_numbered_level(end, source);
	else if (source.mem_lvl >= PERF_MEM_LVL_L1)
		end = put_choices(end, source.mem_lvl / PERF_MEM_LVL_L1,
				  NAMES("L1", "LFB/MAB", "L2", "L3", "Local RAM",
					"Remote RAM (1 hop)", "Remote RAM (2 hops)",
					"Remote Cache (1 hop)", "Remote Cache (2 hops)", "I/O",
					"Uncached"));
	else
		return stpcpy(end, "N/A");
	if (source.mem_lvl & PERF_MEM_LVL_HIT)
		return stpcpy(end, " hit");
	return stpcpy(end, source.mem_lvl & PERF_MEM_LVL_MISS ? " miss" : " ");
}

static char *put_tlb(char *end, uint64_t bits)
{
	end = put_choices(end, bits, NAMES("N/A", "", "", "L1", "L2", "Walker", "Fault"));
	end = stpcpy(end, bits & PERF_MEM_TLB_HIT ? " hit" : "");
	return stpcpy(end, bits & PERF_MEM_TLB_MISS ? " miss" : "");
}

static const char *lowest_of(unsigned bits, const char *const *names)
{
	return bits ? names[__builtin_ctz(bits)] : "No";
}

struct spelling spell_data_source(uint64_t word)
{
	static const char *const blocks[] = { "N/A", "Data", "Addr", "Data Addr" };
	const union perf_mem_data_src source = { word };
	struct spelling spelling;
	char *end = stpcpy(spelling.text, "|OP ");

	end = stpcpy(end,
		     lowest_of(source.mem_op, NAMES("N/A", "LOAD", "STORE", "PFETCH", "EXEC")));
	end = put_level(stpcpy(end, "|LVL "), source);
	end = put_choices(stpcpy(end, "|SNP "),
			  source.mem_snoop | source.mem_snoopx * 2 * PERF_MEM_SNOOP_HITM,
			  NAMES("N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer"));
	end = put_tlb(stpcpy(end, "|TLB "), source.mem_dtlb);
	end = stpcpy(stpcpy(end, "|LCK "), lowest_of(source.mem_lock, NAMES("N/A", "Yes")));
	stpcpy(stpcpy(end, "|BLK  "),
	       blocks[source.mem_blk & PERF_MEM_BLK_NA ? 0 : source.mem_blk >> 1]);
	return spelling;
}

struct spelling spell_page_size(uint64_t bytes)
{
	struct spelling spelling = { "N/A" };
	const char *unit = "BKMG";

	for (; bytes >= 1024 && unit[1]; unit++)
		bytes /= 1024;
	if (bytes)
		snprintf(spelling.text, sizeof(spelling.text), "%" PRIu64 "%c", bytes, *unit);
	return spelling;
}

struct spelling spell_register(const char *arch, unsigned bit)
{
	static const char *const named[] = { "AX", "BX",    "CX", "DX", "SI", "DI", "BP", "SP",
					     "IP", "FLAGS", "CS", "SS", "DS", "ES", "FS", "GS" };
	const bool is_x86 = !arch || strstr(arch, "86");
	struct spelling spelling;

	if (is_x86 && bit < ARRAY_SIZE(named))
		stpcpy(spelling.text, named[bit]);
	else if (is_x86 && bit >= FIRST_XMM)
		snprintf(spelling.text, sizeof(spelling.text), "XMM%u", (bit - FIRST_XMM) / 2);
	else
		snprintf(spelling.text, sizeof(spelling.text), "R%u", is_x86 ? bit - 8 : bit);
	return spelling;
}

const char *spell_mode(uint16_t misc)
{
	static const char *const modes[] = { "", "K", "U", "H", "G", "g", "", "" };

	return modes[misc & PERF_RECORD_MISC_CPUMODE_MASK];
}

const char *spell_branch_type(const struct perf_branch_entry *branch)
{
	static const char *const types[] = { "",	 "COND", "UNCOND",  "IND",    "CALL",
					     "IND_CALL", "RET",	 "SYSCALL", "SYSRET", "COND_CALL",
					     "COND_RET", "ERET", "IRQ",	    "SERROR", "NO_TX" };
	static const char *const later_types[16] = { "FAULT_ALGN", "FAULT_DATA", "FAULT_INST",
						     "ARCH_1",	   "ARCH_2",	 "ARCH_3",
						     "ARCH_4",	   "ARCH_5" };

	return branch->type < ARRAY_SIZE(types) ? types[branch->type] : later_types[branch->new_type] ?: "";
}

const char *spell_speculation(const struct perf_branch_entry *branch)
{
	static const char *const outcomes[] = { "-", "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH",
						"SPEC_CORRECT_PATH" };

	return outcomes[branch->spec];
}
