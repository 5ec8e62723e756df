"""skidless diff: its numbers, what it refuses, and when its gate fails."""

import json
import random
import re
import shlex
import textwrap

from support import BUILD, CHECKOUT, SKIDLESS, PerfData, TestCase, main, program, require_tool

PROGRAM = """
#define SPIN(name) __attribute__((noinline)) void name(int n) { for (volatile int i = 0; i < n; i++); }
#ifdef SHIFTED
SPIN(unused)
#endif
SPIN(steady)
SPIN(grows)
int main(void) { steady(200000); grows(ROUNDS); return 0; }
"""


def result(counts, kind="exact", **changes):
    events = [{"name": name, "count": count, "kind": kind} for name, count in counts.items()]
    return {"pmu": "model", "model": "spr", "ring": "user", "exit_status": 0, "events": events,
            "ran_natively": []} | changes


class DiffCase(TestCase):
    def check(self, run, status, message=""):
        self.assertEqual(run.returncode, status, run.stderr)
        self.assertIn(message, run.stderr)

    def diff(self, before, after, *options):
        (self.folder / "a").write_text(json.dumps(before))
        (self.folder / "b").write_text(json.dumps(after))
        return self.skidless("diff", "a", "b", *options)

    def gate(self, before, after, limit="1%"):
        return self.diff(result(before), result(after), "--fail-above", limit)


class Counts(DiffCase):
    def test_table(self):
        run = self.diff(result({"loads": 2000, "calls": None, "\033[2J": 1}),
                        result({"calls": 5, "LOADS:u": 1500}))
        self.check(run, 0)
        self.assertRegex(run.stdout, r"2,000 +1,500 +-500 +-25.00% +loads \(exact\)")
        self.assertRegex(run.stdout, r"<not counted> +5 +calls")
        self.assertRegex(run.stdout, r"1 +<absent> +\\x1b\[2J")

    def test_the_edge_of_the_limit_is_exact(self):
        rng = random.Random(6)
        for _ in range(20):
            tenths, unit = rng.randrange(300), rng.randrange(1, 1 << rng.randrange(1, 52))
            before, edge = 1000 * unit, (1000 + tenths) * unit
            self.check(self.gate({"x": before}, {"x": edge}, tenths / 10), 0)
            self.check(self.gate({"x": before}, {"x": edge + 1}, tenths / 10), 1, "x rose")

    def test_limits_as_people_type_them(self):
        for limit in ("0.5", "0.5%", " 0.5 % ", ".5%", "+0.5%"):
            self.check(self.gate({"x": 1000}, {"x": 1005}, limit), 0)
            self.check(self.gate({"x": 1000}, {"x": 1006}, limit), 1, "more than 0.5%")
        for limit in ("", "%", "-1", "nan", "inf", "0x1", "1,5", "1%%", "1.2.3", "9999999"):
            self.check(self.gate({"x": 1}, {"x": 1}, limit), 2, "takes a percentage")

    def test_zero(self):
        self.check(self.gate({"x": 0}, {"x": 0}), 0)
        self.check(self.gate({"x": 9}, {"x": 0}), 0)
        self.check(self.gate({"x": 0}, {"x": 1}), 1, "0 to 1 (from 0)")

    def test_an_event_that_cannot_be_checked_fails(self):
        self.check(self.gate({"x": 1}, {"x": 1, "new": 9}), 0)
        self.check(self.gate({"x": 1, "y": 1}, {"x": 1}), 1, "y cannot be checked: b has no")
        self.check(self.gate({"x": 1, "y": None}, {"x": 1, "y": 1}), 1, "checked: a has no")
        self.check(self.gate({"x": 1}, {"y": 1}), 1, "nothing to compare")
        self.check(self.gate({}, {}), 1, "nothing to compare")

    def test_an_incomplete_run_fails_the_gate_and_otherwise_warns(self):
        for change, message in (({"exit_status": 3}, "status 3"),
                                ({"ran_natively": [{"times": 1}]}, "ran natively")):
            pair = result({"x": 9}), result({"x": 1}, **change)
            self.check(self.diff(*pair), 0, message)
            self.check(self.diff(*pair, "--fail-above", "1"), 1, message)

    def test_a_status_of_the_wrong_type_is_named(self):
        for status in 0.0, "0":
            self.check(self.diff(result({"x": 1}), result({"x": 1}, exit_status=status)), 1,
                       "exit_status must be a whole number")

    def test_unlike_results_are_refused(self):
        for change, message in (({"kind": "estimated"}, "kind of number differs: exact in a"),
                                ({"ring": "kernel"}, "ring differs: user in a, kernel in b"),
                                ({"pmu": "hardware"}, "PMU differs")):
            self.check(self.diff(result({"x": 1}), result({"x": 1}, **change)), 1, message)

    def test_json(self):
        run = self.diff(result({"x": 200, "y": 0}), result({"x": 250, "y": 1}), "--json",
                        "--fail-above", "30")
        answer = json.loads(run.stdout)
        self.assertEqual([(row["before"], row["after"], row["change_percent"])
                          for row in answer["events"]], [(200, 250, 25), (0, 1, None)])
        self.assertEqual(answer["gate"], {
            "limit_percent": 30, "passed": False,
            "failures": ["y rose by more than 30%: 0 to 1 (from 0)"]})

    def test_files_as_people_save_them(self):
        clean = self.diff(result({"x": 1}), result({"x": 2})).stdout
        text = json.dumps(result({"x": 2}), indent=2).replace("\n", "\r\n")
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            (self.folder / "b").write_bytes(text.encode(encoding))
            self.assertEqual(self.succeed(SKIDLESS, "diff", "a", "b").stdout, clean)
        self.assertIn("+100.00%", self.succeed(SKIDLESS, "diff", "a", "-", input=text).stdout)

    def test_other_files_are_named(self):
        self.diff(result({"x": 1}), {})
        for text in ("", "1,,instructions", "[]", "{}", "[" * 100000, '{"events": 3}'):
            (self.folder / "b").write_text(text)
            self.check(self.skidless("diff", "a", "b"), 1, "b is neither a perf.data file nor")
        for count in (-1, 1.5, "7"):
            self.check(self.gate({"x": 1}, {"x": count}), 1, "not a whole number")
        self.check(self.skidless("diff", "a"), 2, "two files")


class Programs(DiffCase):
    def build(self, name, *flags):
        (self.folder / name).mkdir()
        (self.folder / name / "benchmark.c").write_text(PROGRAM)
        self.succeed(require_tool("cc"), "-O1", *flags, f"{name}/benchmark.c", "-o",
                     f"{name}/benchmark")

    def measure(self, name, *arguments):
        self.succeed(SKIDLESS, *arguments, "-o", name, "--", "true")

    def test_recordings_with_different_periods_and_addresses(self):
        self.build("old", "-DROUNDS=200000")
        self.build("new", "-DROUNDS=300000", "-DSHIFTED")
        self.succeed(SKIDLESS, "record", "-c", 1009, "-o", "a", "--", "old/benchmark")
        self.succeed(SKIDLESS, "record", "-c", 2003, "-o", "b", "--", "new/benchmark")
        run = self.skidless("diff", "a", "b", "--json", "--fail-above", "5%")
        self.check(run, 1, "most in grows (benchmark)")
        (event,) = json.loads(run.stdout)["events"]
        for side, name in (("before", "a"), ("after", "b")):
            self.assertEqual(event[side],
                             sum(sample.period for sample in PerfData(self.folder / name).samples))
            self.assertEqual(event[side], sum(row[side] for row in event["functions"]))
        rows = {row["function"]: row for row in event["functions"]}
        self.assertAlmostEqual(rows["grows"]["change_percent"], 50, delta=0.5)
        self.assertAlmostEqual(rows["steady"]["change_percent"], 0, delta=0.5)
        self.assertTrue(rows["steady"]["within_noise"])
        same = self.succeed(SKIDLESS, "diff", "a", "a").stdout
        self.assertTrue(same.endswith("noise):\nNo function changed.\n"), same)
        self.succeed("bash", "-c", '"$0" diff <(cat b) - --fail-above 1 < a', SKIDLESS)

    def test_unlike_runs_are_refused(self):
        stat, record = ["stat", "--json", "-d"], ["mem", "record"]
        for command in (stat, record):
            self.measure("a", *command)
            for options, message in ((["--model", "icx"], "modelled CPU differs"),
                                     (["--cache", "memory=999"], "geometry differs: memory=")):
                self.measure("b", *command, *options)
                self.check(self.skidless("diff", "a", "b"), 1, message)
        self.measure("b", *stat)
        self.check(self.skidless("diff", "a", "b"), 1, "form differs")

    def test_recordings_differ_in_ring_and_kind(self):
        self.measure("a", "record", "-c", 1009)
        data = bytearray((self.folder / "a").read_bytes())
        (self.folder / "b").write_bytes(data.replace(b"software model", b"real silicon  "))
        self.check(self.skidless("diff", "a", "b"), 1, "modelled in a, measured in b")
        data[int.from_bytes(data[24:32], "little") + 40] &= ~0x20  # exclude_kernel
        (self.folder / "b").write_bytes(data)
        self.check(self.skidless("diff", "a", "b"), 1, "user in a, user and kernel in b")

    def test_a_recording_of_regions_is_not_one_of_the_whole_run(self):
        self.succeed(SKIDLESS, "record", "-o", "a", program("regions/example"))
        self.succeed(SKIDLESS, "record", "-o", "b", "--regions", program("regions/example"))
        self.check(self.skidless("diff", "a", "b"), 1, "regions differs")
        self.succeed(SKIDLESS, "diff", "b", "b")

    def test_a_windowed_recording_is_estimated(self):
        busy = ["sh", "-c", "i=0; while [ $i -lt 200000 ]; do i=$((i + 1)); done"]
        self.succeed(SKIDLESS, "record", "-o", "a", *busy)
        self.succeed(SKIDLESS, "record", "-o", "b", "--windows=50", *busy)
        self.check(self.skidless("diff", "a", "b"), 1, "modelled in a, estimated in b")
        answer = json.loads(self.succeed(SKIDLESS, "diff", "--json", "b", "b").stdout)
        self.assertEqual(answer["events"][0]["kind"], "estimated")
        self.assertNotIn("cache", answer["after"])
        for name, kind in (("a", "exact"), ("b", "estimated")):
            self.assertIn(f"({kind})", self.succeed(SKIDLESS, "report", "-i", name).stdout)
            report = json.loads(self.succeed(SKIDLESS, "report", "--json", "-i", name).stdout)
            self.assertEqual(report["estimated"], kind == "estimated")

    def test_an_empty_or_damaged_recording_fails(self):
        self.measure("a", "record", "-c", 1009)
        self.measure("b", "record", "-c", 1 << 30)
        self.check(self.skidless("diff", "a", "b", "--fail-above", 1), 1, "no samples")
        data = bytearray((self.folder / "a").read_bytes())
        end = int.from_bytes(data[40:48], "little") + int.from_bytes(data[48:56], "little")
        data[end - 512:end] = bytes(512)
        (self.folder / "b").write_bytes(data)
        self.check(self.skidless("diff", "a", "b"), 1, "damaged part")

    def test_the_example_workflow(self):
        require_tool("make")
        workflow = (CHECKOUT / "examples/instruction-gate.yml").read_text()
        steps = re.findall(r"name: (?:Count|Compare)\n +run: \|?\n?(.*\n(?: {10}.*\n)*)", workflow)
        self.assertEqual(len(steps), 2)
        script = f"PATH={shlex.quote(str(BUILD))}:$PATH\n" + "".join(map(textwrap.dedent, steps))
        for side in ("base", "head"):
            (self.folder / side).mkdir()
        for rounds, status in ((201000, 0), (220000, 1)):
            for side, count in (("base", 200000), ("head", rounds)):
                (self.folder / side / "benchmark").unlink(missing_ok=True)
                (self.folder / side / "benchmark.c").write_text(
                    PROGRAM.replace("ROUNDS", str(count)))
            self.check(self.command("sh", "-ec", script), status, "instructions rose" * status)


if __name__ == "__main__":
    main()
