#include "events/kernel_names.h"

#include <ctype.h>
#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

#define HARDWARE(name, id)                                         \
	{                                                          \
		name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id, NULL \
	}
#define SOFTWARE(name, id, description)                                   \
	{                                                                 \
		name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id, description \
	}

static const struct {
	const char *name;
	uint32_t type, config;
	const char *description; /* a CPU's catalogue has those of hardware events */
} names[] = {
	HARDWARE("cycles", CPU_CYCLES),
	HARDWARE("cpu-cycles", CPU_CYCLES),
	HARDWARE("instructions", INSTRUCTIONS),
	HARDWARE("cache-references", CACHE_REFERENCES),
	HARDWARE("cache-misses", CACHE_MISSES),
	HARDWARE("branches", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-misses", BRANCH_MISSES),
	HARDWARE("bus-cycles", BUS_CYCLES),
	HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
	HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND),
	HARDWARE("ref-cycles", REF_CPU_CYCLES),
	SOFTWARE("task-clock", TASK_CLOCK, "Time on a CPU"),
	SOFTWARE("cpu-clock", CPU_CLOCK, "Time on a CPU, by that CPU's clock"),
	SOFTWARE("page-faults", PAGE_FAULTS, "Page faults"),
	SOFTWARE("faults", PAGE_FAULTS, "Another name for page-faults"),
	SOFTWARE("minor-faults", PAGE_FAULTS_MIN, "Page faults that need no I/O"),
	SOFTWARE("major-faults", PAGE_FAULTS_MAJ, "Page faults that wait for I/O"),
	SOFTWARE("context-switches", CONTEXT_SWITCHES, "Times that a thread leaves its CPU"),
	SOFTWARE("cs", CONTEXT_SWITCHES, "Another name for context-switches"),
	SOFTWARE("cpu-migrations", CPU_MIGRATIONS, "Times that a thread moves to another CPU"),
	SOFTWARE("migrations", CPU_MIGRATIONS, "Another name for cpu-migrations"),
};

/* In the order of enum perf_hw_cache_id, and of enum perf_hw_cache_op_id. */
static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
				      "iTLB",	   "branch",	"node" };
static const char *const operations[][2] = {
	{ "loads", "load-misses" },
	{ "stores", "store-misses" },
	{ "prefetches", "prefetch-misses" },
};

static struct kernel_event cache_event_named(struct word name)
{
	char text[32];

	for (uint64_t cache = 0; cache < ARRAY_SIZE(caches); cache++) {
		for (uint64_t i = 0; i < 2 * ARRAY_SIZE(operations); i++) {
			snprintf(text, sizeof(text), "%s-%s", caches[cache],
				 operations[i / 2][i % 2]);
			if (word_is(name, text))
				return (struct kernel_event){ .type = PERF_TYPE_HW_CACHE,
							      .config = cache | i / 2 << 8 |
									i % 2 << 16 };
		}
	}
	return KERNEL_EVENT_RAW;
}

struct kernel_event kernel_event_named(struct word name)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (word_is(name, names[i].name))
			return (struct kernel_event){ .type = names[i].type,
						      .config = names[i].config };
	return cache_event_named(name);
}

void kernel_events_visit(void (*visit)(void *user, const char *name, const char *description),
			 void *user)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i].type == PERF_TYPE_SOFTWARE)
			visit(user, names[i].name, names[i].description);
}

static int read_number(struct scanner *scanner, const char *what, uint64_t *number)
{
	struct word word = scanner_take_until(scanner, ":/,{}");

	if (word_to_number(word, number))
		return 0;
	scanner->next = word.text;
	return scanner_expected(scanner, what);
}

/* No modifier is r or x, but w is W in lower case; here, as in perf, it is a write. */
static uint32_t read_access(struct scanner *scanner)
{
	const char *start = scanner->next;
	uint32_t access = 0;

	if (!scanner_accept(scanner, ":"))
		return HW_BREAKPOINT_RW;
	for (int letter; (letter = tolower(scanner_peek(scanner))) && strchr("rwx", letter);
	     scanner->next++)
		access |= letter == 'r'	  ? HW_BREAKPOINT_R
			  : letter == 'w' ? HW_BREAKPOINT_W
					  : HW_BREAKPOINT_X;
	if (!access)
		scanner->next = start;
	return access ?: HW_BREAKPOINT_RW;
}

int kernel_event_read_breakpoint(struct kernel_event *event, struct scanner *scanner)
{
	*event = (struct kernel_event){ .type = PERF_TYPE_BREAKPOINT };
	if (read_number(scanner, "an address such as 0x404028", &event->address))
		return -1;
	if (scanner_accept(scanner, "/") &&
	    read_number(scanner, "a length of 1, 2, 4 or 8", &event->length))
		return -1;
	event->access = read_access(scanner);
	if (!event->length)
		event->length =
			event->access == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
	return 0;
}
