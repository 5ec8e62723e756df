"""With --regions, only what runs between the marks of skidless/regions.h is counted and sampled."""

import struct
from collections import deque

from stepping import EVENTS, LBR_DEPTH, TAKEN, SteppingCase, successor
from support import (CHECKOUT, SKIDLESS, PerfData, TestCase, a_test_for_each, main, program,
                     require_tool, symbols)

# What makes `stat` keep totals only, trace paths, and trace accesses too.
WAYS_TO_COUNT = ([], ["-e", "branch-misses"], ["-e", "cycles"])
L1_MISSES = "mem_load_retired.l1_miss"


class OnPaper(SteppingCase):
    def test_a_million_regions(self):
        for extra in WAYS_TO_COUNT:
            with self.subTest(extra):
                counts = self.stat("--regions", "-e", "instructions,loads,stores,branches", *extra,
                                   program("regions/loop"))
                self.assertEqual(list(counts.values())[:4],
                                 [5_000_000, 2_000_000, 2_000_000, 2_000_000])

    def test_samples_do_not_drift_over_a_million_regions(self):
        path, period = program("regions/loop"), 10_007
        at = symbols(path)
        order = [at[name] for name in ("inside", "leaf", "leaves", "back", "last")]
        self.assert_samples(self.record("--regions", "-c", period, path),
                            [[(order[(n - 1) % 5], ()) for n in range(period, 5_000_001, period)]])

    def test_without_the_option_marks_are_instructions_like_any_other(self):
        self.assertEqual(self.stat("-e", "instructions", program("regions/loop")),
                         {"instructions": 12_000_004})

    def test_a_program_without_marks_has_no_samples(self):
        self.assertEqual(self.record("--regions", "-c", 1, program("exact/threads")), [])

    def test_threads_children_and_exec(self):
        path, expected = program("regions/family"), [12, 31, 202, 2006]
        for extra in WAYS_TO_COUNT:
            with self.subTest(extra):
                rows = self.succeed(SKIDLESS, "stat", "--regions", "--per-thread", "-x,", "-e",
                                    "instructions", *extra, path).stderr.splitlines()
                counts = [row.split(",")[1] for row in rows if ",instructions," in row]
                self.assertEqual(len(counts), 5)
                self.assertEqual(sorted(int(n) for n in counts if n.isdigit() and n != "0"),
                                 expected)
        for period in (1, 101):
            with self.subTest(period):
                self.assertEqual(len(self.record("--regions", "-c", period, path)),
                                 sum(count // period for count in expected))

    def run_timer(self, *arguments):
        """What it wrote to the file "out", the instructions that its regions held, and its turns."""
        with open(self.folder / "within", "w+b") as within:
            self.succeed(SKIDLESS, *arguments, "--regions", "-o", "out", program("regions/timer"),
                         stdout=within)
            within.seek(0)
            signals, turns = struct.unpack("<QQ", within.read())
        self.assertGreaterEqual(signals, 300)
        return self.folder / "out", 7 * turns + 8 * signals, turns

    def test_signals_at_arbitrary_points_leave_counts_exact(self):
        for extra in WAYS_TO_COUNT:
            with self.subTest(extra):
                out, expected, _ = self.run_timer("stat", "-x,", "-e", "instructions", *extra)
                self.assertIn(f"\n{expected},,instructions,", "\n" + out.read_text())

    def test_signals_at_arbitrary_points_leave_samples_in_place(self):
        out, expected, _ = self.run_timer("record", "-c", 251)
        self.assertEqual(len(PerfData(out).samples), expected // 251)
        out, _, turns = self.run_timer("record", "-j", "cond,no_flags", "-c", 250)
        branch = symbols(program("regions/timer"))["branch"]
        self.assert_samples(PerfData(out).samples,
                            [[(branch, ((branch, branch + 4),))] * (turns // 250)])


class LikeTheStepper(SteppingCase):
    arguments = ()
    steps = None  # those that are in a region, and None for each that is not

    def setUp(self):
        super().setUp()
        self.argv = (program("regions/shapes"), *self.arguments)
        if not vars(type(self)).get("steps"):
            type(self).steps = list(self.step_through_regions())

    def step_through_regions(self):
        names = {address: name for name, address in symbols(self.argv[0]).items()
                 if name.startswith(("begin_", "end_"))}
        depth = 0
        for step in self.step(*self.argv).threads[0]:
            yield step if depth else None
            if name := names.get(step[0]):
                depth = depth + 1 if name.startswith("begin_") else max(depth - 1, 0)

    def expected(self, sampled, period, logged=""):
        events, stack = [], deque(maxlen=LBR_DEPTH)
        reached = None
        for step in self.steps:
            if not step or step[0] != reached:
                stack.clear()
            if not step:
                continue
            address, following, letters = step
            is_logged = any(letter in logged for letter in letters)
            reached = successor(address, following, is_logged)
            if is_logged:
                stack.appendleft((address, following))
            if any(letter in sampled for letter in letters):
                events.append((address, tuple(stack)))
        return [events[period - 1::period]]

    def test_counts(self):
        expected = {event: len(self.expected(letters, 1)[0]) for event, letters in EVENTS.items()}
        for extra in (*WAYS_TO_COUNT, ["-d"]):
            with self.subTest(extra):
                counts = self.stat("--regions", "-e", ",".join(EVENTS), *extra, *self.argv)
                self.assertEqual({event: counts[event] for event in EVENTS}, expected)

    def test_sample_k_is_on_event_k_times_n(self):
        for event in ("instructions", "loads"):
            for period in (1, 7, 101, 2003):
                for extra in ([], ["-d"], ["--intr-regs=ax"]):
                    with self.subTest(event=event, period=period, extra=extra):
                        samples = self.record("--regions", "-e", event + ":upp", "-c", period,
                                              *extra, *self.argv)
                        self.assert_samples(samples, self.expected(EVENTS[event], period))

    def test_a_branch_stack_starts_with_its_region(self):
        for words, period in (("any", 3), ("any,no_flags", 97), ("any,no_flags", 499),
                              ("any", 1103)):
            with self.subTest(words=words, period=period):
                self.assert_samples(self.record("--regions", "-j", words, "-c", period, *self.argv),
                                    self.expected(TAKEN, period, TAKEN))

    def test_registers_are_those_of_a_run_without_the_option(self):
        options = ("-c", 1, "--intr-regs=flags,bp,cx", *self.argv)
        everything = self.record(*options)
        self.assertEqual(len(everything), len(self.steps))
        expected = [sample.registers for sample, step in zip(everything, self.steps) if step]
        self.assertTrue([sample.registers for sample in self.record("--regions", *options)]
                        == expected)


class LikeTheStepperInCodeThatCanChange(LikeTheStepper):
    arguments = ("writable",)


class OutsideARegion(TestCase):
    def cold_and_warm(self, event):
        return [self.stat("--regions", "-e", event, program("regions/warm_up"), *warm)[event]
                for warm in ([], ["warm"])]

    def test_caches_are_warmed(self):
        cold, warm = self.cold_and_warm(L1_MISSES)
        self.assertGreater(cold, 100)
        self.assertEqual(warm, 0)

    def test_the_predictor_learns(self):
        cold, warm = self.cold_and_warm("branch-misses")
        self.assertLess(warm * 2, cold)

    def test_heap_blocks_are_followed(self):
        for command in ("mem", "c2c"):
            with self.subTest(command):
                start = int(self.succeed(SKIDLESS, command, "record", "--regions", "--ldlat", 3,
                                         "-c", 1, program("regions/warm_up")).stdout, 16)
                blocks = [sample.block[:2] for sample in PerfData(self.folder / "perf.data").samples
                          if sample.block]
                self.assertEqual(blocks, [(start, 8192)] * 128)

    def test_calls_are_followed(self):
        for options in (["-c", 1], ["-c", 211], ["-c", 1, "-d"], ["-c", 1, "--intr-regs=ax"]):
            with self.subTest(options):
                self.record("--regions", "--call-graph", "lbr", *options,
                            program("regions/warm_up"))
                stacks = self.succeed(SKIDLESS, "report", "--folded").stdout
                self.assertRegex(stacks, r"main;measure;visit \d+")
                self.assertEqual([line for line in stacks.splitlines()
                                  if "main;measure" not in line], [])


class Example(TestCase):
    def test_it_counts_ten_of_its_thirteen_sorts(self):
        path = program("regions/example")
        self.assertEqual(self.succeed(path).stdout, "the median is 500\n")
        inside, whole = (self.stat(*option, "-e", "indirect-branches", path)["indirect-branches"]
                         for option in (["--regions"], []))
        self.assertAlmostEqual(inside / whole, 10 / 13, delta=0.01)


@a_test_for_each(["gcc -xc -std=c89", "gcc -xc -O2 -masm=intel", "g++ -xc++ -std=c++98",
                  "clang -xc -std=c89", "clang -xc -O2 -masm=intel", "clang++ -xc++ -std=c++20"])
class Header(TestCase):
    SOURCE = """#include <skidless/regions.h>
        int cell;
        int main(void)
        {
            cell = 1;
            SKIDLESS_REGION_BEGIN();
            cell = 2;
            SKIDLESS_REGION_END();
            cell = 3;
            return 0;
        }\n"""

    def check(self, command):
        compiler, *options = command.split()
        self.succeed(require_tool(compiler), *options, "-Wall", "-Wextra", "-pedantic", "-Werror",
                     "-I", CHECKOUT / "include", "-o", "marked", "-", input=self.SOURCE)
        self.assertEqual(self.stat("--regions", "-e", "stores", "./marked"), {"stores": 1})


class OtherArchitectures(TestCase):
    def test_marks_are_no_code_at_all(self):
        code = self.succeed(require_tool("clang"), "--target=aarch64-linux-gnu", "-xc", "-O2", "-S",
                            "-Werror", "-I", CHECKOUT / "include", "-o", "-", "-",
                            input=Header.SOURCE).stdout
        self.assertEqual(code.count("\tstr\t"), 3)
        self.assertNotIn(".long", code)


if __name__ == "__main__":
    main()
