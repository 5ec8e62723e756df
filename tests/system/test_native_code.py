"""What ran natively is named and timed, and no output calls its numbers exact."""

import json
import os
import re
import shutil

from support import NOBODY, SKIDLESS, SKIPPED, TestCase, main, program

MILLISECONDS = 200
HOSTILE_NAME = "=\x1b[2J<b>;\n'"


def work(how, milliseconds=20, *name):
    return [program("parts/native_work"), how, milliseconds, *name]


class NativeCase(TestCase):
    def setUp(self):
        super().setUp()
        probe = self.command(*work("traced", 0))
        if probe.returncode == SKIPPED:
            self.skipTest(probe.stderr.strip())

    def counted(self, *arguments, output="counts.json"):
        """The JSON of stat, and the pids that the program printed."""
        result = self.succeed(SKIDLESS, "stat", "--json", "-o", output, *arguments)
        return json.loads((self.folder / output).read_text()), [*map(int, result.stdout.split())]


class Accounts(NativeCase):
    def only_process(self, how, reason):
        counts, [pid] = self.counted(*work(how, MILLISECONDS))
        [cause] = counts["ran_natively"]
        [process] = cause["processes"]
        self.assertRegex(cause["reason"], reason)
        self.assertEqual((process["pid"], process["name"]), (pid, "native_work"))
        self.assertEqual({event["kind"] for event in counts["events"]}, {"estimated"})
        return process

    def test_a_thread_that_stays_traced_is_timed_exactly(self):
        process = self.only_process("gs", r"\bgs\b")
        self.assertNotIn("cpu_bound", process)
        self.assertAlmostEqual(process["cpu_seconds"] * 1000, MILLISECONDS, delta=MILLISECONDS / 4)

    def test_a_process_that_we_left_gets_a_lower_bound(self):
        for how in ("traced", "traced_with_child"):
            with self.subTest(how):
                process = self.only_process(how, "tracer")
                self.assertEqual(process["cpu_bound"], "at least")
                self.assertAlmostEqual(process["cpu_seconds"] * 1000, MILLISECONDS * 0.7,
                                       delta=MILLISECONDS / 2)

    def test_lost_windows_stand_for_their_time(self):
        copies = [shutil.copy(path, self.folder) for path in (SKIDLESS, work("filtered")[0])]
        user = {"user": NOBODY} if os.geteuid() == 0 else {}
        self.folder.chmod(0o777)
        result = self.command(copies[0], "record", "--windows", copies[1], "filtered", 1000, **user)
        number, unit = re.search(r"may not read.* about ([\d.]+) (m?s)", result.stderr).groups()
        self.assertTrue(0.3 < float(number) / (1000 if unit == "ms" else 1) < 3, result.stderr)

    def test_many_processes_are_summed_and_the_heaviest_is_named(self):
        light, heavy = (" ".join(map(str, work("gs", time))) for time in (1, 50))
        counts, pids = self.counted("sh", "-c", f"for i in $(seq 30); do {light}; done; {heavy}")
        [cause] = counts["ran_natively"]
        *named, rest = cause["processes"]
        self.assertEqual((len(named), named[0]["pid"], rest["pid"]), (16, pids[-1], None))
        self.assertEqual(cause["times"], sum(process["times"] for process in cause["processes"]))
        self.assertGreaterEqual(rest["times"], 15)

    def test_repeats_add_up(self):
        counts, pids = self.counted("-r", 3, *work("gs"))
        [cause] = counts["ran_natively"]
        self.assertCountEqual([process["pid"] for process in cause["processes"]], pids)
        self.assertEqual(counts["events"][0]["kind"], "estimated")

    def test_a_descendant_that_outlives_the_program_is_a_gap(self):
        counts, _ = self.counted("sh", "-c", "sleep 1 >&- 2>&- & true")
        self.assertIn("outlived", counts["ran_natively"][0]["reason"])
        self.assertEqual(counts["events"][0]["kind"], "estimated")

    def test_what_runs_after_the_duration_is_no_gap(self):
        command = " ".join(map(str, work("gs")))
        result = self.succeed(SKIDLESS, "record", "--duration", "100ms", "sh", "-c",
                              f"sleep 1; {command}")
        self.assertNotIn("ran natively", result.stderr)


class Outputs(NativeCase):
    def assert_admits(self, text, pid):
        self.assertNotRegex(text, r"\bexact\b")
        self.assertRegex(text, rf"gs segment, in 'native_work' \(process {pid}\), "
                               r"for [\d.]+ ms of CPU time")

    def test_each_form_of_stat(self):
        for options in ([], ["-x,"], ["--json"], ["--per-thread"], ["--per-thread", "-x,"], ["-d"]):
            with self.subTest(options):
                result = self.succeed(SKIDLESS, "stat", *options, *work("gs"))
                self.assert_admits(result.stderr, int(result.stdout))
                self.assertIn("estimated", result.stderr)

    def test_a_table_in_a_file(self):
        result = self.succeed(SKIDLESS, "stat", "-o", "table", *work("gs"))
        self.assert_admits((self.folder / "table").read_text(), int(result.stdout))

    def test_the_kernels_own_counts_stay_measured(self):
        counts, _ = self.counted("-e", "instructions,task-clock", *work("gs"))
        self.assertEqual([event["kind"] for event in counts["events"]], ["estimated", "measured"])

    def test_a_recording_and_its_readers(self):
        recorded = self.succeed(SKIDLESS, "record", "-c", 1009, *work("gs"))
        pid = int(recorded.stdout)
        self.assert_admits(recorded.stderr, pid)
        for reader in (["report"], ["report", "--json"], ["diff", "--json", "perf.data", "perf.data"]):
            with self.subTest(reader):
                self.assert_admits(self.succeed(SKIDLESS, *reader).stdout, pid)
        self.assert_admits(self.succeed(SKIDLESS, "report", "--folded").stderr, pid)
        self.succeed(SKIDLESS, "report", "--html", "page.html")
        page = (self.folder / "page.html").read_text()
        report = json.loads(re.search(r'id="report"[^>]*>(.*?)</script>', page, re.S)[1])
        self.assert_admits(" ".join(report["warnings"]), pid)
        self.assertEqual(report["profiles"][0]["kind"], "estimated")

    def test_memory_reports_give_no_all_clear(self):
        pid = int(self.succeed(SKIDLESS, "c2c", "record", *work("gs")).stdout)
        for reader in (["mem", "report"], ["c2c", "report"], ["c2c", "report", "--json"]):
            with self.subTest(reader):
                text = self.succeed(SKIDLESS, *reader).stdout
                self.assert_admits(text, pid)
                self.assertNotIn("No cache line is contended", text)

    def test_a_name_stays_text(self):
        recorded = self.succeed(SKIDLESS, "record", *work("gs", 5, HOSTILE_NAME))
        escaped = r"'=\x1b[2J<b>\x3b\x0a\x27'"
        self.assertIn(escaped, recorded.stderr)
        [gap] = json.loads(self.succeed(SKIDLESS, "report", "--json").stdout)["ran_natively"]
        self.assertIn(escaped, gap)
        counts, _ = self.counted(*work("gs", 5, HOSTILE_NAME))
        self.assertEqual(counts["ran_natively"][0]["processes"][0]["name"], HOSTILE_NAME)


class Gate(NativeCase):
    def check_gate(self, whole, partial):
        for files in ((whole, partial), (partial, whole)):
            shown = self.succeed(SKIDLESS, "diff", *files)
            self.assertIn("(estimated)", shown.stdout)
            self.assertNotIn("exact", shown.stdout)
            gate = self.skidless("diff", "--fail-above", 1000000, *files)
            self.assertEqual(gate.returncode, 1)
            self.assertRegex(gate.stderr, f"failed: in {partial}, .*ran natively: .*gs segment")

    def test_counts(self):
        self.counted("-e", "instructions", *work("none"), output="whole")
        self.counted("-e", "instructions", *work("gs"), output="partial")
        self.check_gate("whole", "partial")

    def test_counts_that_an_earlier_version_called_exact(self):
        counts, _ = self.counted("-e", "instructions", *work("none"), output="whole")
        counts["ran_natively"] = [{"reason": "code that uses the gs segment", "times": 1}]
        (self.folder / "partial").write_text(json.dumps(counts))
        self.check_gate("whole", "partial")

    def test_recordings(self):
        for name, how in (("whole", "none"), ("partial", "gs")):
            self.succeed(SKIDLESS, "record", "-c", 1009, "-o", name, *work(how))
        self.check_gate("whole", "partial")


if __name__ == "__main__":
    main()
