"""Branch counters, and samples that read their group, against the table in pmu/logged.S."""

import itertools
from collections import Counter

from pmu import PmuCase
from support import a_test_for_each, main, program, require_tool, symbols

LOGGING_CPUS = ("srf", "lnl", "lnl-e", "ptl", "ptl-e", "cwf")
TAKEN = ("the_jump", "the_call", "the_return", "the_loop")
OCCURRENCES = {  # up to each of those branches
    "instructions": (4, 7, 1, 6),
    "loads": (2, 5, 1, 0),
    "stores": (1, 1, 0, 2),
    "branches": (1, 2, 1, 3),
    "calls": (0, 1, 0, 0),
    "returns": (0, 0, 1, 0),
}
PERIOD = 10007
LOGS = 1 << 35  # in an event select


def logger(event):
    return f"{event}/branch_type=counter/"


def group(leader, *members):
    """The leader samples, with branch stacks. Every event logs."""
    return (f"{{{leader}/period={PERIOD},branch_type=any,branch_type=counter/pp,"
            f"{','.join(map(logger, members))}}}")


class LoggingCase(PmuCase):
    def assert_words(self, samples, *events):
        """Each entry's word has two bits for each of these events, and no others."""
        at = symbols(program("pmu/logged"))
        expected = {(at[branch], sum(min(OCCURRENCES[event][row], 3) << 2 * place
                                     for place, event in enumerate(events)))
                    for row, branch in enumerate(TAKEN)}
        self.assertEqual({(branch.source, branch.counters) for sample in samples
                          for branch in sample.branches}, expected)


@a_test_for_each(LOGGING_CPUS)
class Words(LoggingCase):
    def check(self, cpu):
        events = ("branches", "loads", "stores", "instructions")
        self.assert_words(self.record_on(cpu, "-e", group(*events), program("pmu/logged")), *events)

    def test_the_filter_makes_the_sampled_event_log(self):
        samples = self.record("-j", "any,counter", "-e", "loads:upp", program("pmu/logged"))
        self.assert_words(samples, "loads")

    def test_members_that_only_log_give_no_samples(self):
        samples = self.record("-e", group("branches", "loads", "stores"), program("pmu/logged"))
        self.assertEqual([sample.event for sample in samples], [0] * (7_000_000 // PERIOD))

    def test_the_leader_need_not_log(self):
        events = f"{{branches/branch_type=any/pp,{logger('stores')},{logger('loads')}}}"
        self.assert_words(self.record("-e", events, program("pmu/logged")), "stores", "loads")

    def test_stacks_read_at_the_interrupt_have_them_too(self):
        events = f"{{branches/branch_type=any/,{logger('stores')},{logger('loads')}}}"
        self.assert_words(self.record("-e", events, program("pmu/logged")), "stores", "loads")

    def test_words_follow_the_group_and_not_the_counters(self):
        """Only counter 0 can give the last member its precision."""
        last = f"loads/period={100 * PERIOD},branch_type=counter/ppp"
        events = group("branches", "stores").replace("}", f",{last}}}")
        samples = self.trace_on("lnl", "-e", events, program("pmu/logged"))
        selects = [self.writes_to(0x1901 + 4 * counter)[0] for counter in range(3)]
        self.assertEqual([select & (LOGS | 0xffff) for select in selects],
                         [LOGS | 0x81d0, LOGS | 0x00c4, LOGS | 0x82d0])
        self.assert_words([sample for sample in samples if sample.event == 0],
                          "branches", "stores", "loads")

    def test_counts_run_from_one_logged_branch_to_the_next(self):
        """With only calls logged, an entry covers a whole turn."""
        events = f"{{calls/branch_type=any_call/pp,{logger('calls')},{logger('loads')}}}"
        samples = self.record("-c", PERIOD, "-e", events, program("pmu/logged"))
        self.assertEqual({branch.counters for sample in samples for branch in sample.branches},
                         {0b11_01})


@a_test_for_each(["srf", "lnl", "ptl"])
class TwoGroups(LoggingCase):
    def check(self, cpu):
        groups = (("branches", "loads", "stores"), ("instructions", "calls", "returns"))
        samples = self.record_on(cpu, "-e", ",".join(group(*events) for events in groups),
                                 program("pmu/logged"))
        samples.sort(key=lambda sample: sample.time)
        turns = [event for event, _ in itertools.groupby(sample.event for sample in samples)]
        self.assertEqual(turns, [0, 3] * 9)  # a turn lasts a million instructions
        for leader, events in zip((0, 3), groups):
            self.assert_words([sample for sample in samples if sample.event == leader], *events)


class Rules(PmuCase):
    def test_each_broken_rule_is_named(self):
        lbr = "branches/branch_type=any/"
        for events, words in (
                (f"{{{lbr},loads/cmask=1,branch_type=counter/}}", "cmask"),
                (f"{{{lbr},{logger('conditional-branches')}}}", "second unit mask"),
                (f"{{branches/branch_type=stack/,{logger('loads')}}}", "call-stack mode"),
                (group("branches", "loads", "stores", "calls", "returns"), "only four"),
                (f"{{branches,{logger('loads')}}}", "leader"),
                (logger("loads"), "leader")):
            with self.subTest(events):
                self.assertIn(words, self.refusal("--model", "lnl", "-e", events))

    def test_a_cpu_without_them_names_those_with(self):
        for cpu in ("snb", "spr", "gnr"):
            with self.subTest(cpu):
                message = self.refusal("--model", cpu, "-j", "any,counter")
                self.assertRegex(message, ".*".join(LOGGING_CPUS))

    def test_the_default_model_is_the_first_with_them(self):
        result = self.skidless("record", "-j", "any,counter", program("cli/calls"))
        self.assertIn("software model of srf", result.stderr)


@a_test_for_each(["skx", "spr", "lnl", "ptl", "cwf"])
class GroupCounts(PmuCase):
    def check(self, cpu):
        """Call number n has n - 1 whole turns before it."""
        samples = self.record_on(cpu, "-c", 101, "-e", "{calls:upp,loads,stores,instructions}:S",
                                 program("pmu/logged"))
        turns = range(100, 1_000_000, 101)
        self.assertEqual([sample.event for sample in samples], [0] * len(turns))
        for sample, turn in zip(samples, turns):
            self.assertEqual(sample.counts,
                             {0: turn + 1, 1: 8 * turn + 7, 2: 4 * turn + 2, 3: 1 + 18 * turn + 11})
        if cpu in ("skx", "spr"):
            self.assertEqual(self.driver["pmis"], len(samples))
        else:
            self.assertLess(100 * self.driver["pmis"], len(samples))

    def test_perf_takes_differences_within_each_thread(self):
        perf = require_tool("perf")
        self.record("-c", 100000, "-e", "{calls:upp,stores}:S", "sh", "-c", '"$0" & "$0"; wait',
                    program("pmu/logged"))
        lines = self.succeed(perf, "script", "-F", "period,event").stdout.splitlines()
        periods = Counter((event, int(period)) for period, event in map(str.split, lines))
        # A process's first period begins in the shell.
        self.assertEqual((periods["calls:upp:", 100000], periods["stores:", 400000]), (20, 18))


if __name__ == "__main__":
    main()
