/* What an event counts: a name, a raw code, or terms between slashes. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "events/draft.h"

#define UMASK2_SHIFT 40

enum term_target {
	TO_CONFIG,
	TO_UMASK, /* its high byte is UMASK2 */
	TO_CONFIG1,
	TO_PERIOD,
};

/* The terms that take numbers, under the names that the kernel gives them in sysfs. */
static const struct term {
	const char *name;
	enum term_target target;
	uint8_t shift, bits;
} terms[] = {
	{ "event", TO_CONFIG, 0, 8 },
	{ "umask", TO_UMASK, 8, 16 },
	{ "edge", TO_CONFIG, 18, 1 },
	{ "pc", TO_CONFIG, 19, 1 },
	{ "any", TO_CONFIG, 21, 1 },
	{ "inv", TO_CONFIG, 23, 1 },
	{ "cmask", TO_CONFIG, 24, 8 },
	{ "in_tx", TO_CONFIG, 32, 1 },
	{ "in_tx_cp", TO_CONFIG, 33, 1 },
	{ "eq", TO_CONFIG, 36, 1 },
	{ "umask2", TO_CONFIG, UMASK2_SHIFT, 8 },
	{ "config", TO_CONFIG, 0, 64 },
	{ "config1", TO_CONFIG1, 0, 64 },
	{ "offcore_rsp", TO_CONFIG1, 0, 64 },
	{ "snoop_rsp", TO_CONFIG1, 0, 64 },
	{ "ldlat", TO_CONFIG1, 0, 16 },
	{ "frontend", TO_CONFIG1, 0, 24 },
	{ "period", TO_PERIOD, 0, 63 },
};

/* perf's names for a core PMU. A plain "cpu" suits every CPU. */
static const struct {
	const char *name;
	enum core_type core_type;
} hybrid_pmus[] = { { "cpu_core", CORE_PERFORMANCE }, { "cpu_atom", CORE_EFFICIENT } };

void draft_refuse(struct event_draft *draft, const struct error *reason)
{
	if (!draft->refusal)
		draft->refusal = memory_copy_string(reason->message);
}

bool raw_code_read(struct word word, uint64_t *config)
{
	return word.length && tolower(word.text[0]) == 'r' &&
	       word_to_hex((struct word){ word.text + 1, word.length - 1 }, config);
}

static void look_up(struct event_draft *draft, struct catalogue *catalogue, struct word name)
{
	struct kernel_event known_as = kernel_event_named(name);
	struct error reason;

	draft->lacks_spec =
		!kernel_event_needs_pmu(&known_as) && catalogue_admits_software(catalogue);
	if (!draft->lacks_spec && catalogue_encode(catalogue, name, &draft->named, &reason)) {
		draft->lacks_spec = known_as.type != PERF_TYPE_RAW && catalogue_real_pmu(catalogue);
		if (!draft->lacks_spec)
			draft_refuse(draft, &reason);
	}
	if (!draft->refusal)
		draft->known_as = known_as;
}

void draft_name(struct event_draft *draft, struct catalogue *catalogue, struct word name)
{
	struct error reason;

	if (draft->refusal)
		return;
	if (draft->has_name) {
		error_set(&reason, "'%.*s' is a second event between the same slashes",
			  WORD_ARGS(name));
		draft_refuse(draft, &reason);
	} else if (!raw_code_read(name, &draft->named.config)) {
		look_up(draft, catalogue, name);
	}
	draft->has_name = true;
}

static void overlay_set(struct term_bits *overlay, uint64_t most, unsigned shift, uint64_t value)
{
	overlay->mask |= most << shift;
	overlay->bits = (overlay->bits & ~(most << shift)) | (value & most) << shift;
}

static bool fits(struct event_draft *draft, const char *name, unsigned bits, uint64_t value)
{
	uint64_t most = bits < 64 ? (1ULL << bits) - 1 : UINT64_MAX;
	struct error reason;

	if (value <= most)
		return true;
	error_set(&reason, "'%s' takes a number from 0 to %#" PRIx64 ", and %#" PRIx64 " has %s",
		  name, most, value, word_bits(value & ~most).text);
	draft_refuse(draft, &reason);
	return false;
}

static void set_term(struct event_draft *draft, const struct term *term, uint64_t value)
{
	if (!fits(draft, term->name, term->bits, value))
		return;
	if (term->target == TO_PERIOD) {
		draft->period = value;
	} else if (term->target == TO_UMASK) {
		overlay_set(&draft->config, 0xff, term->shift, value);
		if (value > 0xff || !(draft->config.mask >> UMASK2_SHIFT))
			overlay_set(&draft->config, 0xff, UMASK2_SHIFT, value >> 8);
	} else {
		overlay_set(term->target == TO_CONFIG ? &draft->config : &draft->config1,
			    UINT64_MAX >> (64 - term->bits), term->shift, value);
	}
}

static void set_real_term(struct event_draft *draft, const struct real_term *term, uint64_t value)
{
	if (fits(draft, term->name, bits_set(term->mask), value))
		overlay_set(term->is_config1 ? &draft->config1 : &draft->config, term->mask, 0,
			    real_term_spread(term, value));
}

/* In single quotes, a text may hold commas and slashes. */
static int read_text(struct scanner *scanner, struct word *text)
{
	bool quoted = scanner_accept(scanner, "'");

	*text = scanner_take_until(scanner, quoted ? "'" : ",/{}");
	if (!text->length)
		return scanner_expected(scanner, "a value");
	return !quoted || scanner_accept(scanner, "'") ? 0 : scanner_expected(scanner, "a quote");
}

static void set_text_term(struct event_draft *draft, struct word name, struct word text)
{
	char filter[EVENT_NAME_SIZE];
	struct error reason;

	if (word_is(name, "name")) {
		draft->label = text;
	} else if (word_is(name, "branch_type")) {
		snprintf(filter, sizeof(filter), "%.*s", WORD_ARGS(text));
		if (!word_is(text, "no") &&
		    events_parse_filter(&draft->branch_filter, filter, &reason))
			draft_refuse(draft, &reason);
	} else {
		error_set(&reason,
			  "unknown term '%.*s'; choose from event, umask, edge, inv, cmask, "
			  "any, pc, eq, in_tx, in_tx_cp, config, config1, offcore_rsp, ldlat, "
			  "frontend, snoop_rsp, period, name and branch_type",
			  WORD_ARGS(name));
		draft_refuse(draft, &reason);
	}
}

static const struct term *find_term(struct word name)
{
	for (size_t i = 0; i < ARRAY_SIZE(terms); i++)
		if (word_is(name, terms[i].name))
			return &terms[i];
	return NULL;
}

static const struct real_term *find_real_term(const struct real_pmu *pmu, struct word name)
{
	for (size_t i = 0; pmu && i < pmu->terms.count; i++)
		if (word_is(name, pmu->terms.items[i].name))
			return &pmu->terms.items[i];
	return NULL;
}

/* Our table of terms is Intel's, and another PMU may use those bits for something else. */
static bool lacks_term(const struct real_pmu *pmu, const struct term *term)
{
	return pmu && !pmu->cpu && term->target != TO_PERIOD &&
	       strncmp(term->name, "config", strlen("config")) != 0;
}

static void set_number_term(struct event_draft *draft, const struct real_pmu *pmu, struct word name,
			    uint64_t value)
{
	const struct real_term *real = find_real_term(pmu, name);
	struct error reason;

	if (real) {
		set_real_term(draft, real, value);
	} else if (lacks_term(pmu, find_term(name))) {
		error_set(&reason, "this machine's PMU has no term '%.*s'", WORD_ARGS(name));
		draft_refuse(draft, &reason);
	} else {
		set_term(draft, find_term(name), value);
	}
}

static int read_term(struct event_draft *draft, struct catalogue *catalogue,
		     struct scanner *scanner)
{
	struct word name = scanner_take_until(scanner, "=,/{}"), text;
	const struct real_pmu *pmu = catalogue_real_pmu(catalogue);
	uint64_t value = 1;
	bool has_value;

	if (!name.length)
		return scanner_expected(scanner, "a term such as event=0xc0");
	has_value = scanner_accept(scanner, "=");
	if (find_term(name) || find_real_term(pmu, name)) {
		if (has_value && scanner_expression(scanner, &value))
			return -1;
		set_number_term(draft, pmu, name, value);
	} else if (has_value) {
		if (read_text(scanner, &text))
			return -1;
		set_text_term(draft, name, text);
	} else {
		draft_name(draft, catalogue, name);
	}
	return 0;
}

static void refuse_pmu(struct event_draft *draft, const struct cpu *cpu, const char *pmu,
		       enum core_type wanted)
{
	const struct cpu *twin = cpu_identify(cpu->family, cpu->model, wanted);
	struct error reason;

	if (cpu->core_type != CORE_ONLY_TYPE && twin)
		error_set(&reason, "'%s' is the PMU of the other type of core; use --model %s", pmu,
			  twin->name);
	else
		error_set(&reason, "%s has one type of core; write 'cpu' for '%s'", cpu->full_name,
			  pmu);
	draft_refuse(draft, &reason);
}

/* What stands before the first slash is a PMU, or an event that the terms adjust. */
static void take_head(struct event_draft *draft, struct catalogue *catalogue, struct word head)
{
	const struct cpu *cpu = catalogue_cpu(catalogue);
	static const struct name_family others[] = {
		{ "power msr cstate_* intel_pt intel_bts software tracepoint breakpoint",
		  "is not the core's PMU, and the others are out of scope" },
		{ 0 },
	};
	static const struct name_family cores[] = { { "cpu cpu_core cpu_atom cpu_lowpower", "" },
						    { 0 } };
	const struct real_pmu *real = catalogue_real_pmu(catalogue);
	const char *remark = word_family_remark(head, others);
	struct error reason;

	if (real && word_family_remark(head, cores)) {
		draft->is_elsewhere = !word_is(head, "cpu") && !word_is(head, real->name);
		if (!draft->is_elsewhere)
			return;
		error_set(&reason, "this machine has no PMU called '%.*s'", WORD_ARGS(head));
		draft_refuse(draft, &reason);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(hybrid_pmus); i++) {
		if (!word_is(head, hybrid_pmus[i].name))
			continue;
		if (hybrid_pmus[i].core_type != cpu->core_type)
			refuse_pmu(draft, cpu, hybrid_pmus[i].name, hybrid_pmus[i].core_type);
		return;
	}
	if (remark) {
		error_set(&reason, "'%.*s' %s", WORD_ARGS(head), remark);
		draft_refuse(draft, &reason);
	} else if (!word_is(head, "cpu")) {
		draft_name(draft, catalogue, head);
	}
}

/* Terms have changed the code that the name stood for. */
static void drop_kernel_name(struct event_draft *draft)
{
	struct error reason;

	if (draft->lacks_spec) {
		error_set(&reason, "only the terms name and period can be added to '%.*s'",
			  WORD_ARGS(draft->text));
		draft_refuse(draft, &reason);
	}
	draft->known_as = KERNEL_EVENT_RAW;
}

int draft_read_terms(struct event_draft *draft, struct catalogue *catalogue, struct word head,
		     struct scanner *scanner)
{
	take_head(draft, catalogue, head);
	if ((draft->has_name || draft->refusal) && scanner_accept(scanner, "/"))
		return 0;
	do {
		if (read_term(draft, catalogue, scanner))
			return -1;
	} while (scanner_accept(scanner, ","));
	if (draft->config.mask || draft->config1.mask)
		drop_kernel_name(draft);
	return scanner_accept(scanner, "/") ? 0 : scanner_expected(scanner, "'/'");
}

struct event_encoding draft_encoding(const struct event_draft *draft)
{
	struct event_encoding result = draft->named;
	uint64_t changed;

	result.config = (result.config & ~draft->config.mask) | draft->config.bits;
	result.config1 = (result.config1 & ~draft->config1.mask) | draft->config1.bits;
	changed = result.config ^ draft->named.config;
	/*
	 * The list's constraints no longer apply if the code changed, or a fixed counter's flags.
	 */
	if ((changed & EVENT_CODE_MASK) || (changed && result.listing.counters >> FIRST_FIXED))
		result.listing = (struct listing){ 0 };
	return result;
}
