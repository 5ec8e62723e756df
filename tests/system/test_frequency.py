"""`record -F`: the rate of samples in modelled time, and what it costs in interrupts.

A modelled second is 10^9 instructions, so the programs' lengths are known from their sources.
"""

from collections import Counter
from itertools import accumulate

from pmu import PmuCase
from support import a_test_for_each, main, program, symbols

HERTZ = 10000
NANOSECONDS = 10**9
STEADY = {"only": (5, 250_000_000)}  # each phase's seconds and branches
CHANGING = {"early": (2, 200_000_000), "middle": (2, 20_000_000), "late": (2, 200_000_000)}


class FrequencyCase(PmuCase):
    def check_phases(self, cpu, name, phases, *options):
        path = program(name)
        samples = self.record_on(cpu, "-F", HERTZ, *options, path)
        seconds, branches = map(sum, zip(*phases.values()))
        self.assertAlmostEqual(len(samples) / seconds / HERTZ, 1, delta=0.05)
        self.assertAlmostEqual((samples[-1].time - samples[0].time) / NANOSECONDS / seconds, 1,
                               delta=0.01)
        self.assertLessEqual(25 * self.driver["pmis"], len(samples))
        self.assertIn(branches - sum(sample.period for sample in samples),
                      range(samples[-1].period))

        taken, periods = Counter(), Counter()
        for sample in samples:
            taken[sample.ip] += 1
            periods[sample.ip] += sample.period
        longest = max(sample.period for sample in samples)
        addresses = symbols(path)
        for phase, (seconds, branches) in phases.items():
            ip = addresses[f"{phase}_branch"]
            self.assertAlmostEqual(taken[ip] / seconds / HERTZ, 1, delta=0.05, msg=phase)
            self.assertAlmostEqual(periods[ip], branches, delta=longest, msg=phase)


@a_test_for_each(["skx", "spr"])
class SteadyRate(FrequencyCase):
    def check(self, cpu):
        self.check_phases(cpu, "pmu/steady_rate", STEADY, "-e", "branches:upp")

    def test_with_branch_stacks(self):
        self.check_phases("spr", "pmu/steady_rate", STEADY, "-j", "any,no_flags")


@a_test_for_each(["spr", "ptl"])
class ChangingRate(FrequencyCase):
    def check(self, cpu):
        self.check_phases(cpu, "pmu/changing_rate", CHANGING, "-e", "branches:upp")


class ShortRuns(PmuCase):
    def assert_on_their_events(self, samples, turn):
        """The periods so far say which of the events in a loop's turn a sample must be on."""
        for sample, events in zip(samples, accumulate(sample.period for sample in samples)):
            self.assertEqual(sample.ip, turn[(events - 1) % len(turn)])

    def test_runs_repeat(self):
        def history():
            samples = self.record("-F", 100 * HERTZ, "-b", program("pmu/logged"))
            return [(sample.ip, sample.period, sample.time - samples[0].time, sample.branches)
                    for sample in samples]
        first = history()
        self.assertGreater(len(first), 10000)
        self.assertTrue(history() == first)

    def test_a_program_of_18_milliseconds_keeps_the_rate(self):
        samples = self.record("-F", HERTZ, "-e", "branches:upp", program("pmu/logged"))
        self.assertAlmostEqual(len(samples), 180, delta=18)

    def test_a_process_that_starts_late_keeps_the_rate(self):
        samples = self.record("-F", 10 * HERTZ, "sh", "-c", '"$0"; "$0"; "$0" & "$0"; wait',
                              program("pmu/logged"))
        for _, count in Counter(sample.pid for sample in samples).most_common(4):
            self.assertAlmostEqual(count, 1800, delta=90)

    def test_periods_shorter_than_a_block(self):
        """The engine then runs past samples that have not been planned yet."""
        path = program("pmu/rare_bursts")
        burst = symbols(path)["burst"]
        for options in ([], ["-g"], ["--intr-regs"]):
            with self.subTest(options):
                samples = self.record("-F", 100 * HERTZ, "-e", "loads:upp", *options, path)
                self.assertEqual(min(sample.period for sample in samples), 1)
                self.assert_on_their_events(samples, range(burst, burst + 4 * 40, 4))

    def test_each_sample_has_the_period_that_led_to_it(self):
        path = program("pmu/logged")
        at = symbols(path)
        turn = [at["the_jump"], at["the_call"] - 2, at["the_call"], at["the_return"],
                at["the_loop"] - 6, at["the_loop"] - 4, at["the_loop"]]
        for cpu, event in (("spr", "branches:upp"), ("ptl", "branches:upp"), ("spr", "branches:u")):
            with self.subTest(cpu=cpu, event=event):
                samples = self.record_on(cpu, "-F", 10 * HERTZ, "-e", event, path)
                self.assertGreater(len({sample.period for sample in samples}), 3)
                self.assert_on_their_events(samples, turn)


if __name__ == "__main__":
    main()
