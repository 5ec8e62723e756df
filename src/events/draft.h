/* An event while it is being parsed: its group's modifiers are yet to come. */
#ifndef SKIDLESS_EVENTS_DRAFT_H
#define SKIDLESS_EVENTS_DRAFT_H

#include "events/events.h"
#include "events/scanner.h"

enum modifier {
	MODIFIER_USER = 1 << 0,
	MODIFIER_KERNEL = 1 << 1,
	MODIFIER_HYPERVISOR = 1 << 2,
	MODIFIER_GUEST = 1 << 3,
	MODIFIER_HOST = 1 << 4,
	MODIFIER_PINNED = 1 << 5,
	MODIFIER_EXCLUSIVE = 1 << 6,
	MODIFIER_WEAK = 1 << 7,
	MODIFIER_READS_GROUP = 1 << 8,
	MODIFIER_MOST_PRECISE = 1 << 9,
};

struct modifiers {
	unsigned flags; /* enum modifier */
	unsigned precise;
};

/* The bits under @mask that terms have set. They hold whether a name comes before or after. */
struct term_bits {
	uint64_t mask, bits;
};

struct event_draft {
	struct word text, label;
	char *refusal; /* the first one */
	bool has_name, lacks_spec, is_elsewhere;
	struct kernel_event known_as;
	struct event_encoding named;
	struct term_bits config, config1;
	uint64_t period, branch_filter;
	struct modifiers modifiers;
};

void draft_refuse(struct event_draft *draft, const struct error *reason);
/* Takes a name or a raw code as what the event counts. */
void draft_name(struct event_draft *draft, struct catalogue *catalogue, struct word name);
/* Reads the terms that follow "@head/", and the closing slash. Returns 0 or -1. */
int draft_read_terms(struct event_draft *draft, struct catalogue *catalogue, struct word head,
		     struct scanner *scanner);
/* What its name and its terms come to. */
struct event_encoding draft_encoding(const struct event_draft *draft);

bool raw_code_read(struct word word, uint64_t *config);

/* Whether @word has nothing but the letters of modifiers. */
bool modifiers_only(struct word word);
/* Reads up to the next event or the end of the group. Returns 0 or -1. */
int modifiers_read(struct modifiers *modifiers, struct scanner *scanner);

#endif
