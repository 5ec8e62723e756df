/* Finds the fewest events that cannot run together, and says what they compete for. */
#include <assert.h>
#include <inttypes.h>

#include "plan/planner.h"

enum rule {
	RULE_COUNTERS = 1 << 0,
	RULE_REGISTERS = 1 << 1,
	RULE_LBR = 1 << 2,
	RULE_ALONE = 1 << 3,
	ALL_RULES = (1 << 4) - 1,
};

static struct demand relaxed(struct demand demand, unsigned rules, uint64_t counters)
{
	for (unsigned i = 0; i < demand.nr_ways; i++) {
		if (!(rules & RULE_COUNTERS))
			demand.ways[i].counters = counters;
		if (!(rules & RULE_REGISTERS))
			demand.ways[i].shared = SHARED_NONE;
	}
	if (!(rules & RULE_LBR))
		demand.lbr_filter = 0;
	if (!(rules & RULE_ALONE))
		demand.alone = false;
	return demand;
}

/* Whether @team would fit if only @rules held. */
static bool fits(const struct planner *planner, const struct team *team, unsigned rules)
{
	struct schedule schedule = { .counters = planner->counters };
	struct demand demands[ARRAY_SIZE(team->members)];

	for (unsigned i = 0; i < team->count; i++) {
		if (!team->members[i]->demand.nr_ways)
			return false;
		demands[i] = relaxed(team->members[i]->demand, rules, planner->counters);
	}
	return schedule_add(&schedule, demands, team->count);
}

bool conflict_is_only_alone(const struct planner *planner, const struct team *team)
{
	return fits(planner, team, ALL_RULES & ~RULE_ALONE) && !fits(planner, team, ALL_RULES);
}

static struct team subset(const struct team *team, uint64_t chosen)
{
	struct team part = { 0 };

	for (; chosen; chosen &= chosen - 1)
		team_add(&part, team->members[__builtin_ctzll(chosen)]);
	return part;
}

static bool clashes(const struct planner *planner, const struct team *team, uint64_t chosen)
{
	struct team part = subset(team, chosen);

	return !fits(planner, &part, ALL_RULES);
}

/*
 * @team fits but for its last member. Registers and TakenAlone clash in twos and threes, which are
 * tried first. Counters alone leave only one clash from which no member can be dropped.
 */
static struct team smallest_clash(const struct planner *planner, const struct team *team)
{
	unsigned last = team->count - 1;
	uint64_t chosen = LOW_BITS(team->count);

	assert(team->count > 1);
	for (unsigned i = 0; i < last; i++)
		if (clashes(planner, team, BIT(i) | BIT(last)))
			return subset(team, BIT(i) | BIT(last));
	for (unsigned i = 0; i < last; i++)
		for (unsigned j = 0; j < i; j++)
			if (clashes(planner, team, BIT(j) | BIT(i) | BIT(last)))
				return subset(team, BIT(j) | BIT(i) | BIT(last));
	for (unsigned i = 0; i < last; i++)
		if (clashes(planner, team, chosen & ~BIT(i)))
			chosen &= ~BIT(i);
	return subset(team, chosen);
}

static uint64_t union_of(const struct team *team, uint64_t (*set)(const struct demand *))
{
	uint64_t all = 0;

	for (unsigned i = 0; i < team->count; i++)
		all |= set(&team->members[i]->demand);
	return all;
}

static void add_values(char **text, const struct team *clash)
{
	phrase_add(text, "they need different values (");
	for (unsigned i = 0; i < clash->count; i++)
		phrase_add(text, "%s0x%" PRIx64, phrase_joint(i, clash->count),
			   clash->members[i]->demand.value);
	phrase_add(text, ") and can use only ");
	phrase_add_registers(text, union_of(clash, demand_registers));
}

static void add_alone(char **text, const struct team *clash)
{
	unsigned i = 0;

	while (i < clash->count && !clash->members[i]->demand.alone)
		i++;
	assert(i < clash->count);
	phrase_add(text,
		   "Intel's list marks %s TakenAlone, so no other event may use a general "
		   "counter beside it",
		   clash->members[i]->event->name);
}

static void add_cause(char **text, const struct planner *planner, const struct team *clash)
{
	bool counters = !fits(planner, clash, RULE_COUNTERS);
	bool too_many = !fits(planner, clash, 0);
	bool registers = !too_many && !fits(planner, clash, RULE_REGISTERS);

	if (registers)
		add_values(text, clash);
	if (counters) {
		phrase_add(text, "%sthese %u events compete for ", registers ? ", and " : "",
			   clash->count);
		phrase_add_counters(text, union_of(clash, demand_counters));
	}
	if (registers && !counters && !fits(planner, clash, RULE_COUNTERS | RULE_ALONE)) {
		phrase_add(text, "; besides, ");
		add_alone(text, clash);
	}
	if (counters || registers)
		return;
	if (!fits(planner, clash, RULE_LBR))
		phrase_add(text, "they need different branch filters, and the LBR has one");
	else if (conflict_is_only_alone(planner, clash))
		add_alone(text, clash);
	else
		phrase_add(text, "each choice of registers leaves them too few counters");
}

static bool would_gain_without_smt(const struct planner *planner, const struct team *clash)
{
	const struct cpu *cpu = planner->options->cpu;
	uint64_t general = planner->counters & GENERAL_COUNTERS;

	return cpu_counters(cpu, false) != planner->counters &&
	       !(general & ~union_of(clash, demand_counters)) &&
	       !fits(planner, clash, RULE_COUNTERS);
}

static void add_advice(char **text, const struct planner *planner, const struct team *clash)
{
	const struct event *pinned = NULL;
	bool grouped = false;
	bool watchdog = false;

	for (unsigned i = 0; i + 1 < clash->count; i++) {
		const struct event *event = clash->members[i]->event;

		if (clash->members[i] == planner->watchdog)
			watchdog = true;
		else if (event->leader == clash->members[clash->count - 1]->event->leader)
			grouped = true;
		else if (event->pinned)
			pinned = event;
	}
	phrase_add(text, grouped ? ". Move one of them to another group"
				 : ". Count one of them in another run");
	if (pinned)
		phrase_add(text, ", or do not pin %s", pinned->name);
	if (watchdog)
		phrase_add(text, ", or turn the watchdog off (sysctl kernel.nmi_watchdog=0)");
	if (would_gain_without_smt(planner, clash))
		phrase_add(text, "; with SMT off, many events have %u general counters",
			   planner->options->cpu->nr_general_alone);
}

char *conflict_explain(const struct planner *planner, const struct team *present,
		       const struct team *newcomers)
{
	struct team team = *present;
	struct team clash;
	char *text = NULL;

	for (unsigned i = 0; fits(planner, &team, ALL_RULES); i++) {
		assert(i < newcomers->count);
		team_add(&team, newcomers->members[i]);
	}
	clash = smallest_clash(planner, &team);
	for (unsigned i = 0; i < clash.count; i++)
		phrase_add(&text, "%s%s", phrase_joint(i, clash.count),
			   clash.members[i]->event->name);
	phrase_add(&text, " cannot run together: ");
	add_cause(&text, planner, &clash);
	add_advice(&text, planner, &clash);
	return text;
}
