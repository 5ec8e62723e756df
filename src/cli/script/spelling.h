/* perf's words for the bits of a sample, which scripts match on. */
#ifndef SKIDLESS_CLI_SCRIPT_SPELLING_H
#define SKIDLESS_CLI_SCRIPT_SPELLING_H

#include "perfdata/read/recording.h"

struct spelling {
	char text[512]; /* more than a data source with every bit set */
};

/* "|OP LOAD|LVL L1 hit|SNP None|TLB L1 or L2 hit|LCK No|BLK  N/A" */
struct spelling spell_data_source(uint64_t word);
/* "4K" */
struct spelling spell_page_size(uint64_t bytes);
/* "AX" on x86, else "R3". @arch may be NULL. */
struct spelling spell_register(const char *arch, unsigned bit);
/* "K" for the kernel, "U" for user mode. */
const char *spell_mode(uint16_t misc);
/* "COND"; "" if the entry does not say. */
const char *spell_branch_type(const struct perf_branch_entry *branch);
/* "SPEC_WRONG_PATH"; "-" if the entry does not say. */
const char *spell_speculation(const struct perf_branch_entry *branch);

#endif
