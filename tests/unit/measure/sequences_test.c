/*
 * Random sequences of driver calls by two tasks on every CPU. The oracle keeps a log of each task's
 * instructions, and takes from the driver only which groups have the PMU.
 */
#include "rig.h"

#define SEEDS	  40
#define CALLS	  120
#define MAX_BURST 150 /* paths */
#define MAX_PATH  6
#define MAX_LOG	  (CALLS * MAX_BURST * MAX_PATH)

#define KIND(name) TRACE_BIT(TRACE_##name)
#define CALL_KINDS (KIND(CALL) | KIND(INDIRECT_CALL))

struct insn {
	uint64_t ip, next, tsc;
	uint16_t kinds;
	uint8_t groups; /* those that were on */
	uint32_t epoch; /* rises whenever the LBR may have been cleared */
	uint32_t turn;	/* the same, and at a switch, which only call stacks survive */
};

struct truth {
	unsigned kinds;
	uint64_t count;
	uint64_t reported; /* the count at its latest sample */
	size_t cursor;	   /* in the log: the instruction after that sample */
	uint64_t seen[RIG_MEMBERS], samples, lost;
};

static struct history {
	struct insn log[MAX_LOG];
	size_t length;
	uint64_t ip;
	uint32_t epoch, turn;
	struct truth truths[RIG_GROUPS][RIG_MEMBERS];
	uint64_t time_running[RIG_GROUPS];
} histories[2];

static struct {
	uint64_t samples, collisions, counts, branches, calls, occurrences, rotations;
} checked;

static const struct filter {
	uint64_t bits;
	unsigned kinds;
} filters[] = {
	{ BRANCH_ANY, TRACE_TAKEN_KINDS },
	{ BRANCH_CALL_STACK, CALL_KINDS },
	{ BRANCH_ANY_CALL, CALL_KINDS },
	{ BRANCH_ANY_RETURN, KIND(RETURN) },
	{ BRANCH_CONDITIONAL, KIND(COND_TAKEN) },
	{ BRANCH_INDIRECT_CALL, KIND(INDIRECT_CALL) },
	{ BRANCH_INDIRECT_JUMP | BRANCH_CALL, KIND(INDIRECT_JUMP) | KIND(CALL) },
};

static struct history *history(void)
{
	return &histories[rig.task - rig.tasks];
}

static unsigned number_of(const struct driver_group *group)
{
	return (const struct rig_group *)group - rig.task->groups;
}

static struct truth *truth_of(const struct driver_event *event)
{
	assert_in_range(number_of(event->group), 0, RIG_GROUPS - 1);
	return &history()->truths[number_of(event->group)][event - event->group->events];
}

static bool counts(const struct driver_event *event, const struct insn *insn)
{
	return insn->groups >> number_of(event->group) & 1 && insn->kinds & truth_of(event)->kinds;
}

/* The instruction that makes @event's count reach @count. */
static const struct insn *advance(const struct driver_event *event, uint64_t count)
{
	struct truth *truth = truth_of(event);

	while (truth->seen[event - event->group->events] < count) {
		assert_true(truth->cursor < history()->length);
		for (unsigned i = 0; i < event->group->count; i++)
			truth->seen[i] +=
				counts(&event->group->events[i], &history()->log[truth->cursor]);
		truth->cursor++;
	}
	return &history()->log[truth->cursor - 1];
}

static unsigned logged_kinds(uint64_t bits)
{
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++)
		if (filters[i].bits == (bits & ~(uint64_t)BRANCH_COUNTERS))
			return filters[i].kinds;
	return 0;
}

/* What each logger of @group counted since the entry before @branch, or since the last clearing. */
static unsigned occurrences_at(const struct driver_group *group, const struct insn *branch,
			       unsigned kinds, bool since_turn)
{
	unsigned word = 0, shift = 0;

	for (const struct driver_event *event = group->events; event < group->events + group->count;
	     event++) {
		unsigned count = counts(event, branch);

		if (!(event->request.spec.branch_filter & BRANCH_COUNTERS))
			continue;
		for (const struct insn *insn = branch; insn-- > history()->log &&
						       !(insn->kinds & kinds) &&
						       insn->groups >> number_of(group) & 1 &&
						       (!since_turn || insn->turn == branch->turn);)
			count += counts(event, insn);
		word |= (count < 3 ? count : 3) << shift;
		shift += 2;
	}
	return word;
}

/* A clearing may have cut the oldest entry's counts short, but never adds to them. */
static void check_occurrences(const struct driver_sample *sample, unsigned age,
			      const struct insn *branch, unsigned kinds)
{
	unsigned least = occurrences_at(sample->event->group, branch, kinds, true);
	unsigned most = occurrences_at(sample->event->group, branch, kinds, false);
	unsigned word = sample->branches[age].occurrences;

	for (unsigned shift = 0; shift < 8; shift += 2)
		assert_in_range(word >> shift & 3,
				(age + 1 < sample->nr_branches ? most : least) >> shift & 3,
				most >> shift & 3);
	checked.occurrences += word != 0;
}

/* The entries are the newest ones, and fewer only if the LBR was cleared or calls went too deep. */
static void check_branches(const struct driver_sample *sample, const struct insn *at)
{
	uint64_t filter = sample->event->request.spec.branch_filter;
	bool stack = filter & BRANCH_CALL_STACK;
	unsigned kinds = logged_kinds(filter), age = 0, returns = 0, deepest = 0;

	for (const struct insn *insn = at + 1; kinds && insn-- > history()->log;) {
		returns += stack && insn->kinds & KIND(RETURN);
		deepest = returns > deepest ? returns : deepest;
		if (!(insn->kinds & kinds))
			continue;
		if (returns) {
			returns--;
			continue;
		}
		if (age == sample->nr_branches) {
			assert_true(age + deepest >= rig.cpu.lbr_depth ||
				    (stack ? insn->epoch != at->epoch : insn->turn != at->turn));
			return;
		}
		assert_int_equal(sample->branches[age].from, insn->ip);
		assert_int_equal(sample->branches[age].to, insn->next);
		check_occurrences(sample, age++, insn, kinds);
		*(stack ? &checked.calls : &checked.branches) += 1;
	}
	assert_int_equal(sample->nr_branches, age);
}

/* Only a lost sample may come between two, and then the driver's own sum has to do for its period.
 */
static uint64_t count_at(const struct driver_sample *sample)
{
	const struct driver_event *event = sample->event;
	const struct driver_request *request = &event->request;
	struct truth *truth = truth_of(event);
	uint64_t before = truth->samples + event->lost;
	uint64_t first = request->first_period ? request->first_period : request->period;

	if (!request->frequency && !request->batch) {
		assert_int_equal(sample->period, before ? request->period : first);
		return first + before * request->period;
	}
	return event->lost == truth->lost ? truth->reported + sample->period : event->finished;
}

static void check_sample(const struct driver_sample *sample)
{
	const struct driver_event *event = sample->event;
	const struct driver_request *request = &event->request;
	struct truth *truth = truth_of(event);
	bool exact = request->spec.precise > (rig.cpu.pebs_format == 1);
	const struct insn *insn = advance(event, truth->reported = count_at(sample));

	truth->samples++;
	truth->lost = event->lost;
	checked.samples++;
	assert_int_equal(sample->exact, exact);
	assert_int_equal(sample->ip, exact || !request->spec.precise ? insn->ip : insn->next);
	if (request->fields & SAMPLE_TIME)
		assert_int_equal(sample->tsc, insn->tsc);
	if (request->fields & SAMPLE_REGISTERS)
		assert_int_equal(sample->registers->ip, insn->next);
	if (request->fields & SAMPLE_AT_ONCE)
		assert_int_equal(model_time(rig.model), insn->tsc);
	for (unsigned i = 0; request->fields & SAMPLE_COUNTS && i < event->group->count; i++) {
		assert_int_equal(sample->counts[i], truth->seen[i]);
		checked.counts++;
	}
	check_branches(sample, insn);
}

static void log_insn(const struct trace_path *path, unsigned index, uint64_t next)
{
	struct history *own = history();
	struct insn *insn = &own->log[own->length++];

	*insn = (struct insn){ path->start + INSN_BYTES * index,
			       next,
			       model_time(rig.model) + index + 1,
			       trace_path_kinds(path, index),
			       0,
			       own->epoch,
			       own->turn };
	for (unsigned i = 0; i < rig.task->nr_groups; i++) {
		const struct driver_group *group = &rig.task->groups[i].group;

		if (!group->enabled || group->turn.state != GROUP_RUNNING)
			continue;
		insn->groups |= 1 << i;
		own->time_running[i]++;
		for (unsigned k = 0; k < group->count; k++)
			own->truths[i][k].count += counts(&group->events[k], insn);
	}
}

static void run_path(void)
{
	unsigned length = 1 + rig_draw(MAX_PATH);
	uint64_t target = 0x400000 + 64 * rig_draw(1 << 20);
	char code[MAX_PATH + 1] = { 0 };
	struct test_path path;

	for (unsigned i = 0; i < length; i++)
		code[i] = i + 1 < length ? ".lsmn"[rig_draw(5)] : "ttjJccCrrr"[rig_draw(10)];
	make_path(&path, history()->ip, code);
	for (unsigned i = 0; i < length; i++)
		log_insn(&path.path, i,
			 i + 1 < length ? history()->ip + INSN_BYTES * (i + 1) : target);
	history()->ip = target;
	model_execute(rig.model, &(struct trace_step){ &path.path, target }, 1);
}

static const struct event_meaning *draw_meaning(void)
{
	const struct event_meaning *meaning;
	unsigned count = 0;

	while (rig.cpu.meanings[count].name)
		count++;
	do
		meaning = &rig.cpu.meanings[rig_draw(rig_draw(2) ? count : 4)];
	while (meaning->source != EVENT_RETIRED);
	return meaning;
}

static void draw_sampling(struct driver_request *request, uint64_t filter)
{
	request->spec.precise = rig_draw(4);
	request->spec.branch_filter |= filter;
	request->fields = rig_draw(64);
	request->fields &= rig_draw(2) ? rig_draw(64) : SAMPLE_COUNTS;
	if (!rig_draw(5)) {
		request->frequency = MODEL_TSC_PER_SECOND / (20 + rig_draw(200));
		return;
	}
	request->period = 1 + rig_draw(rig_draw(2) ? 12 : 300);
	request->first_period = rig_draw(2) * rig_draw(200);
	request->batch = rig_draw(4) ? 0 : 1 + rig_draw(9);
}

static void open_group(void)
{
	struct driver_request requests[4] = { 0 };
	uint64_t filter = filters[rig_draw(rig_draw(2) ? 2 : ARRAY_SIZE(filters))].bits;
	unsigned count = 1 + rig_draw(4), number = rig.task->nr_groups;
	bool logs = rig.cpu.logging_counters && !rig_draw(3);

	for (unsigned i = 0; number < RIG_GROUPS && i < count; i++) {
		const struct event_meaning *meaning = draw_meaning();

		history()->truths[number][i] = (struct truth){ .kinds = meaning->kinds };
		requests[i].spec.config = meaning->config;
		requests[i].spec.branch_filter = logs && rig_draw(4) ? BRANCH_COUNTERS : 0;
		if (rig_draw(3))
			draw_sampling(&requests[i], rig_draw(3) < 1U + logs ? filter : 0);
	}
	if (number < RIG_GROUPS && rig_open(requests, count) == DRIVER_OK)
		history()->time_running[number] = 0;
}

/* After a read, every period that has ended has a sample, or is counted as lost. */
static void check_group(const struct driver_group *group)
{
	for (const struct driver_event *event = group->events; event < group->events + group->count;
	     event++) {
		struct driver_count read = driver_read(&rig.task->driver, event);
		const struct truth *truth = truth_of(event);

		assert_int_equal(read.count, truth->count);
		assert_int_equal(read.time_running, history()->time_running[number_of(group)]);
		assert_int_equal(event->samples, truth->samples);
		assert_true(!event->lost ||
			    (rig.cpu.pebs_format == 1 && event->request.spec.precise));
		if (event->lost == truth->lost)
			assert_true(truth->count - truth->reported <
				    driver_period_of(event, event->samples + event->lost));
		checked.collisions += event->lost;
	}
}

static void toggle(struct driver_group *group)
{
	(group->enabled ? driver_disable : driver_enable)(&rig.task->driver, group);
	history()->epoch++;
	history()->turn++;
}

static void call_at_random(void)
{
	struct driver *driver = &rig.task->driver;
	struct driver_group *group =
		rig.task->nr_groups ? &rig.task->groups[rig_draw(rig.task->nr_groups)].group : NULL;
	unsigned choice = group ? rig_draw(12) : 0;

	if (choice < 2) {
		for (int i = 0; i < 3; i++)
			open_group();
	} else if (choice < 6) {
		if (!group->enabled || choice == 2)
			toggle(group);
	} else if (choice < 8 && driver_tick(driver)) {
		history()->epoch++;
		history()->turn++;
		checked.rotations++;
	} else if (choice == 8) {
		history()->turn++;
		rig_switch();
	} else if (choice == 9) {
		driver_flush(driver);
	} else if (choice == 10) {
		check_group(group);
	} else if (choice == 11) {
		driver_switch_out(driver);
		toggle(group);
		driver_switch_in(driver);
	}
}

static void run_sequence(const char *cpu, uint64_t seed)
{
	rig_start(cpu);
	rig.draws = seed;
	rig.check_sample = check_sample;
	for (int task = 0; task < 2; task++) {
		histories[task].length = 0;
		histories[task].ip = 0x400000;
	}
	for (int call = 0; call < CALLS; call++) {
		call_at_random();
		for (unsigned paths = rig_draw(rig_draw(8) ? 12 : MAX_BURST); paths; paths--)
			run_path();
	}
	for (int task = 0; task < 2; task++) {
		for (unsigned i = 0; i < rig.task->nr_groups; i++)
			check_group(&rig.task->groups[i].group);
		rig_switch();
	}
}

static void no_sample_is_lost_repeated_or_wrong(void **state)
{
	const struct cpu *cpu = *state;

	memset(&checked, 0, sizeof(checked));
	for (uint64_t seed = 1; seed <= SEEDS; seed++)
		run_sequence(cpu->name, seed << 8 | (cpu - cpus));
	assert_true(checked.samples > 1000 && checked.counts && checked.branches &&
		    checked.rotations);
	assert_int_equal(checked.calls > 0, cpu->lbr_has_call_stack);
	assert_int_equal(checked.occurrences > 0, cpu->logging_counters > 0);
	assert_int_equal(checked.collisions > 0, cpu->pebs_format == 1);
}

int main(void)
{
	int failed = 0;

	for (const struct cpu *cpu = cpus; cpu->name; cpu++) {
		const struct CMUnitTest tests[] = {
			{ cpu->name, no_sample_is_lost_repeated_or_wrong,
			  .initial_state = (void *)cpu },
		};

		failed += cmocka_run_group_tests(tests, NULL, NULL);
	}
	return failed;
}
