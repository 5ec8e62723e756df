"""record --call-graph lbr: the stack in a sample is what an LBR in call-stack mode would hold."""

import re
from collections import defaultdict, deque

from random_program import random_program
from stepping import LBR_DEPTH, SteppingCase, by_thread
from support import SOURCES, a_test_for_each, main, program, require_tool, symbols

CALL_LENGTH = 5
TRACED_PERIOD = 61  # short enough for everything to be traced
BURST_PERIOD = 83 * TRACED_PERIOD  # long enough for gaps between the bursts


def stepped_stacks(stepped, period):
    """For each thread that has any, a list of (address, open calls)."""
    threads = []
    for steps in stepped.threads:
        samples, stack = [], deque(maxlen=LBR_DEPTH)
        for count, (address, following, letters) in enumerate(steps, 1):
            if "C" in letters or "c" in letters and following != address + CALL_LENGTH:
                stack.appendleft((address, following))
            elif "x" in letters and stack:
                stack.popleft()
            if count % period == 0:
                samples.append((address, tuple(stack)))
        threads.append(samples)
    return sorted(filter(None, threads))


class StackCase(SteppingCase):
    def stacks(self, path, period, *options, event="instructions:upp"):
        return self.record("--call-graph", "lbr", "-e", event, "-c", period, *options, path)


class Callers(StackCase):
    def test_perf_report_shows_the_callers_without_frame_pointers(self):
        perf = require_tool("perf")
        self.stacks(program("stacks/callers"), 1009)
        report = self.succeed(perf, "report", "--stdio", "--no-children", "--sort", "symbol",
                              "--call-graph", "folded,0.5,callee,function,percent").stdout
        shares = {chain: float(share) for share, chain
                  in re.findall(r"^([\d.]+)% (spin;\S*?main)\b", report, re.MULTILINE)}
        self.assertEqual(set(shares), {"spin;inner;outer;main", "spin;other;main"}, report)
        self.assertAlmostEqual(shares["spin;inner;outer;main"], 75, delta=3)
        self.assertAlmostEqual(shares["spin;other;main"], 25, delta=3)

    def test_signals_at_arbitrary_points_leave_the_stack_whole(self):
        path, period = program("stacks/storm"), 1009
        at = symbols(path)
        descent = [(at["deeper"], at["descend"])] * 29 + [(at["first"], at["descend"])]
        middle = [(at["turn"], at["middle"]), *descent]
        one_round = [(stack[0][0], tuple(stack)) for stack in
                     [descent[-depth:] for depth in range(1, 31)]]
        one_round += [(at["turn"], tuple(middle)), (at["middle"], tuple(middle)),
                      (at["last"], ((at["last"], at["leaf"]), *middle))] * 500
        self.assert_samples(self.stacks(path, period, event="calls:upp"),
                            [[one_round[number % len(one_round)]
                              for number in range(period - 1, 2000 * len(one_round), period)]])

    def test_a_child_and_a_new_program_start_with_no_calls(self):
        path = program("stacks/family")
        at = symbols(path)
        for period in (TRACED_PERIOD, BURST_PERIOD):
            with self.subTest(period):
                outermost = defaultdict(list)
                for sample in self.stacks(path, period):
                    calls = [call.target for call in sample.branches if call.target != at["leaf"]]
                    if sample.ip >= at["work"] and calls not in outermost[sample.pid]:
                        outermost[sample.pid].append(calls)
                program_itself = [[at["inner"], at["outer"]], [at["outer"]]]
                self.assertCountEqual(outermost.values(),
                                      [program_itself, [[at["work"]], *program_itself]])

    def test_code_that_ran_natively_leaves_no_calls(self):
        path = program("stacks/native_gap")
        at = symbols(path)
        for period in (TRACED_PERIOD, BURST_PERIOD):
            with self.subTest(period):
                seen = {(sample.ip >= at["after"],
                         at["before"] in [call.target for call in sample.branches])
                        for sample in self.stacks(path, period) if sample.ip >= at["before"]}
                self.assertEqual(seen, {(False, True), (True, False)})


@a_test_for_each(["stacks/deep", "stacks/family", "code/exceptions", "code/coroutines",
                  "exact/threads"])
class LikeTheFullTrace(StackCase):
    def check(self, name):
        for cpu in ("spr", "skx", "ptl"):
            with self.subTest(cpu):
                every = BURST_PERIOD // TRACED_PERIOD
                full = by_thread(self.stacks(program(name), TRACED_PERIOD, "--model", cpu))
                self.assert_samples(self.stacks(program(name), BURST_PERIOD, "--model", cpu),
                                    sorted(filter(None, (one[every - 1::every] for one in full))))


@a_test_for_each(range(4))
class LikeTheStepper(StackCase):
    def check(self, seed):
        path = self.folder / "random"
        (self.folder / "random.S").write_text(random_program(seed))
        self.succeed("gcc", "-nostdlib", "-static", "-I", SOURCES, "-o", path, "random.S")
        stepped = self.step(path)
        for period in (TRACED_PERIOD, BURST_PERIOD):
            with self.subTest(period):
                self.assert_samples(self.stacks(path, period), stepped_stacks(stepped, period))


if __name__ == "__main__":
    main()
