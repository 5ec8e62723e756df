/* The names that one CPU has: perf's, Intel's lists', the model's and libpfm4's, in that order. */
#ifndef SKIDLESS_EVENTS_CATALOGUE_H
#define SKIDLESS_EVENTS_CATALOGUE_H

#include "events/named.h"
#include "events/real_pmu.h"

struct catalogue;

/* @lists is a folder of Intel's lists, one such file, or NULL. Returns NULL on failure. */
struct catalogue *catalogue_open(const struct cpu *cpu, bool smt, const char *lists,
				 struct error *error);
/* For a PMU of this machine, which must outlive it. An unknown CPU has only Linux's names. */
struct catalogue *catalogue_open_real(const struct real_pmu *pmu, bool smt, const char *lists,
				      struct error *error);
/* From now on software events and breakpoints are read, as they are in a real PMU's catalogue. */
void catalogue_admit_software(struct catalogue *catalogue);
/* Takes NULL too. */
void catalogue_close(struct catalogue *catalogue);

/* NULL only for a real PMU without a row. */
const struct cpu *catalogue_cpu(const struct catalogue *catalogue);
const struct real_pmu *catalogue_real_pmu(const struct catalogue *catalogue);
bool catalogue_admits_software(const struct catalogue *catalogue);
uint64_t catalogue_counters(const struct catalogue *catalogue);
bool catalogue_has_list(const struct catalogue *catalogue);
/* Says so if the folder of lists is sound but has none for this CPU; otherwise NULL. */
const char *catalogue_warning(const struct catalogue *catalogue);

/* Calls @visit once for each name. */
void catalogue_visit(struct catalogue *catalogue,
		     void (*visit)(void *user, const struct named_event *event), void *user);

/* Whether @name is one of perf's or of our own short ones. Unlike the others, it loads nothing. */
bool catalogue_is_generic(const struct catalogue *catalogue, struct word name);
/* Whether @name is one that catalogue_visit() gives, in any spelling. */
bool catalogue_has(struct catalogue *catalogue, struct word name);
/* Returns 0, or -1 and why @name has no encoding or what may have been meant. */
int catalogue_encode(struct catalogue *catalogue, struct word name, struct event_encoding *encoding,
		     struct error *error);

#endif
