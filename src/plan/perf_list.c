/* Writes a plan's groups in the syntax of perf stat's -e, which is narrower than what we read. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "plan/phrase.h"
#include "plan/plan.h"

#define MODIFIERS "ukhpPGHSDIWeb"

/* An event as typed, in its two parts. */
struct perf_spelling {
	char *body;
	const char *modifiers;
};

static struct perf_spelling split(const char *name)
{
	struct perf_spelling spelling = { memory_copy_string(name), "" };
	const char *slash = strrchr(name, '/');
	const char *sign = slash ? slash : strrchr(name, ':');

	if (sign && (slash || !sign[1 + strspn(sign + 1, MODIFIERS)])) {
		spelling.body[sign - name + !!slash] = '\0';
		spelling.modifiers = sign + 1;
	}
	return spelling;
}

static const char *pmu_name(const struct cpu *cpu)
{
	if (cpu->core_type == CORE_ONLY_TYPE)
		return "cpu";
	return cpu->core_type == CORE_PERFORMANCE ? "cpu_core" : "cpu_atom";
}

static bool is_plain(const char *text, const char *signs)
{
	for (; *text; text++)
		if (!isalnum((unsigned char)*text) && !strchr(signs, *text))
			return false;
	return true;
}

/* perf reads terms only in lower case, and their values only as plain numbers. */
static bool perf_reads_terms(const char *body, const char *pmu)
{
	if (strncmp(body, pmu, strlen(pmu)) != 0 || body[strlen(pmu)] != '/' ||
	    !is_plain(body, "_-.,=/"))
		return false;
	for (const char *c = body; *c; c++) {
		char *end;

		if (isupper((unsigned char)*c))
			return false;
		if (*c != '=' || !isdigit((unsigned char)c[1]))
			continue;
		strtoull(c + 1, &end, 0);
		if (*end != ',' && *end != '/')
			return false;
	}
	return true;
}

static void add_encoding(char **list, const struct event *event, const char *pmu)
{
	phrase_add(list, "%s/config=0x%" PRIx64, pmu, event->spec.config);
	if (event->spec.config1)
		phrase_add(list, ",config1=0x%" PRIx64, event->spec.config1);
	if (event->period)
		phrase_add(list, ",period=%" PRIu64, event->period);
	if (event->label && is_plain(event->label, "_."))
		phrase_add(list, ",name=%s", event->label);
	phrase_add(list, "/");
}

/* Returns what must come between it and its modifiers. */
static const char *add_body(char **list, const struct event *event, char *body,
			    const struct cpu *cpu)
{
	const char *pmu = pmu_name(cpu);

	if (perf_reads_terms(body, pmu)) {
		phrase_add(list, "%s", body);
		return "";
	}
	if (!is_plain(body, "_-.")) {
		add_encoding(list, event, pmu);
		return "";
	}
	/* Intel's names match in any case, and perf's own only in lower case. */
	if (!event->from_list && !strchr(body, '.'))
		for (char *c = body; *c; c++)
			*c = (char)tolower((unsigned char)*c);
	if (cpu->core_type == CORE_ONLY_TYPE) {
		phrase_add(list, "%s", body);
		return ":";
	}
	phrase_add(list, "%s/%s/", pmu, body);
	return "";
}

/*
 * Rings may have come from the event's old group, and D and e go on its new one. Linux refuses p
 * on an event that is only counted.
 */
static void add_event(char **list, const struct event *event, const struct cpu *cpu)
{
	struct perf_spelling typed = split(event->name);
	const char *joint = add_body(list, event, typed.body, cpu);
	char *modifiers = NULL;

	phrase_add(&modifiers, "%s%s", event->user && !event->kernel ? "u" : "",
		   event->kernel && !event->user ? "k" : "");
	for (const char *letter = "GHIb"; *letter; letter++)
		if (strchr(typed.modifiers, *letter))
			phrase_add(&modifiers, "%c", *letter);
	phrase_add(list, "%s%s", *modifiers ? joint : "", modifiers);
	free(modifiers);
	free(typed.body);
}

char *plan_perf_list(const struct plan *plan, const struct cpu *cpu)
{
	char *list = memory_copy_string("");

	for (size_t g = 0; g < plan->groups.count; g++) {
		const struct plan_group *group = &plan->groups.items[g];

		phrase_add(&list, g ? ",{" : "{");
		for (unsigned i = 0; i < group->count; i++) {
			phrase_add(&list, "%s", i ? "," : "");
			add_event(&list, group->places[i].event, cpu);
		}
		phrase_add(&list, "}%s%s%s", group->pinned || group->exclusive ? ":" : "",
			   group->pinned ? "D" : "", group->exclusive ? "e" : "");
	}
	return list;
}
