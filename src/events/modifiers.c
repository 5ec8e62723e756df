/* The letters after an event or a group, as in ":upp". */
#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "events/draft.h"

/* Either case will do where perf has no other use for it. */
static const struct letter {
	const char *spellings;
	unsigned flag;
} letters[] = {
	{ "uU", MODIFIER_USER },
	{ "kK", MODIFIER_KERNEL },
	{ "h", MODIFIER_HYPERVISOR },
	{ "gG", MODIFIER_GUEST },
	{ "H", MODIFIER_HOST },
	{ "dD", MODIFIER_PINNED },
	{ "eE", MODIFIER_EXCLUSIVE },
	{ "wW", MODIFIER_WEAK },
	{ "sS", MODIFIER_READS_GROUP },
	{ "P", MODIFIER_MOST_PRECISE },
	{ "p", 0 },
	{ "iIbB", 0 }, /* not when idle, and read through BPF: neither changes a count or a place */
	{ ": \t\r\n", 0 },
};

static const struct letter *find_letter(char typed)
{
	for (size_t i = 0; i < ARRAY_SIZE(letters); i++)
		if (strchr(letters[i].spellings, typed))
			return &letters[i];
	return NULL;
}

bool modifiers_only(struct word word)
{
	for (int i = 0; i < word.length; i++)
		if (!find_letter(word.text[i]))
			return false;
	return true;
}

int modifiers_read(struct modifiers *modifiers, struct scanner *scanner)
{
	for (; !strchr(",{}", *scanner->next); scanner->next++) {
		const struct letter *letter = find_letter(*scanner->next);

		if (!letter)
			return scanner_expected(scanner,
						"a modifier (u k h p P D e W S H G I b) or ','");
		modifiers->flags |= letter->flag;
		modifiers->precise += tolower(*scanner->next) == 'p';
		if (modifiers->precise > PRECISE_DISTRIBUTION)
			return scanner_expected(scanner, "no more than three p's");
	}
	/* "PP" is "pp" in capitals. */
	if (modifiers->precise > 1)
		modifiers->flags &= ~MODIFIER_MOST_PRECISE;
	return 0;
}
