"""The options and output formats of `skidless stat`, and the command line around it."""

import csv
import json
import re
import stat

from support import SKIDLESS, TestCase, main, program, read_counts

CALLS_COUNTS = {
    "instructions": 400_004, "branches": 300_000, "taken-branches": 299_999,
    "conditional-branches": 100_000, "indirect-branches": 0, "calls": 100_000, "returns": 100_000,
    "loads": 100_000, "stores": 100_000,
}
AWKWARD_NAMES = ["\033[2Jwipe", "a,b\nc", '=1+"2"', "cut \udce8\udca8", "größe"]


class CommandLine(TestCase):
    def test_version(self):
        self.assertRegex(self.succeed(SKIDLESS, "--version").stdout, r"^skidless \d+\.\d+\.\d+\n$")

    def test_help_has_examples_and_fits_a_terminal(self):
        for words in (["--help"], ["help"], ["stat", "--help"], ["record", "-h"], ["help", "stat"]):
            with self.subTest(words):
                text = self.succeed(SKIDLESS, *words).stdout
                self.assertIn("Examples:\n  skidless ", text)
                self.assertLessEqual(max(map(len, text.splitlines())), 80)

    def test_no_command_or_an_unknown_one_is_bad_usage(self):
        for words, text in (([], "Usage:"), (["stats"], "'stats'"), (["--verbose"], "'--verbose'")):
            with self.subTest(words):
                result = self.skidless(*words)
                self.assertEqual((result.returncode, result.stdout), (2, ""))
                self.assertIn(text, result.stderr)

    def test_options_after_the_program_are_the_programs(self):
        result = self.succeed(SKIDLESS, "stat", "printf", "%s\n", "-e", "--help")
        self.assertEqual(result.stdout, "-e\n--help\n")


class Stat(TestCase):
    def text(self, *options, command=None):
        return self.succeed(SKIDLESS, "stat", *options, "--",
                            *(command or [program("cli/calls")])).stderr

    def test_the_default_table_holds_the_exact_events(self):
        text = self.text()
        rows = re.findall(r"^ +([\d,]+)  (\S+) +exact$", text, re.MULTILINE)
        self.assertEqual({name: int(count.replace(",", "")) for count, name in rows}, CALLS_COUNTS)
        self.assertIn("user mode, software model of spr", text)
        self.assertNotIn("modelled", text)

    def test_a_modelled_count_says_so_in_every_format(self):
        self.assertRegex(self.text("-e", "branch-misses"), r"\d  branch-misses +modelled\n")
        self.assertTrue(self.text("-e", "branch-misses", "-x,").endswith(",modelled\n"))
        [event] = json.loads(self.text("-e", "branch-misses", "--json"))["events"]
        self.assertEqual(event["kind"], "modelled")

    def test_events_may_be_listed_or_repeated_and_keep_their_order(self):
        counts = self.stat("-e", "returns,branches", "--event=instructions:u", program("cli/calls"))
        self.assertEqual(list(counts.items()),
                         [("returns", 100_000), ("branches", 300_000), ("instructions:u", 400_004)])

    def test_letter_case_and_spaces_do_not_matter(self):
        counts = self.stat("--model", " SPR", "--pmu", "Model ", "-e", " Calls , RETURNS",
                           "-r", " 1 ", program("cli/calls"))
        self.assertEqual(counts, {"Calls": 100_000, "RETURNS": 100_000})

    def test_columns_are_perfs(self):
        self.assertRegex(self.text("-e", "calls", "--field-separator", ";"),
                         r"^100000;;calls;\d+;100\.00;;exact\n$")
        self.assertRegex(self.text("-e", "calls", "-x", "\\t", "--repeat", "2"),
                         r"^100000\t\tcalls\t0\.00%\t\d+\t100\.00\t\texact\n$")

    def test_an_event_that_holds_the_separator_stays_one_column(self):
        event = "cpu/event=0xc4,umask=0x20/u"
        [row] = csv.reader(self.text("-e", event, "-x,").splitlines())
        self.assertEqual(row[:3], ["299999", "", event])

    def test_json_says_what_the_numbers_are(self):
        result = json.loads(self.text("--json", "--pmu", "auto", "-e", "calls"))
        self.assertGreater(result.pop("wall_seconds"), 0)
        self.assertRegex(result.pop("skidless"), r"^\d+\.")
        self.assertEqual(result, {
            "pmu": "model", "model": "spr", "ring": "user", "command": [str(program("cli/calls"))],
            "exit_status": 0, "runs": 1, "ran_natively": [], "random_addresses": False,
            "events": [{"name": "calls", "count": 100_000, "kind": "exact", "percent_running": 100, "min": 100_000,
                        "max": 100_000, "spread_percent": 0}],
        })

    def test_repeats_give_the_mean_and_its_spread(self):
        # Each run reads one more line than the last.
        command = ["sh", "-c", "echo line >> runs; while read line; do :; done < runs"]
        result = json.loads(self.text("-r", "3", "-j", "-e", "instructions", command=command))
        [event] = result["events"]
        self.assertEqual((self.folder / "runs").read_text(), "line\n" * 3)
        self.assertEqual(result["runs"], 3)
        self.assertLess(event["min"], event["count"])
        self.assertLess(event["count"], event["max"])
        self.assertGreater(event["spread_percent"], 0)
        self.assertRegex(self.text("-r", "2"), r"(?s)mean of 2 runs.*400,004 .* \+- 0\.00%")

    def test_a_later_success_does_not_hide_a_failed_repeat(self):
        result = self.skidless("stat", "-r", "2", "sh", "-c", "test -e ran || { : > ran; exit 3; }")
        self.assertEqual(result.returncode, 3)
        self.assertIn("mean of 2 runs", result.stderr)

    def test_the_output_file_gets_the_results_and_nothing_else_does(self):
        counts = self.folder / "counts"
        counts.write_text("an earlier, longer result\n" * 1000)
        result = self.succeed(SKIDLESS, "stat", "-x,", "--output", counts, program("cli/calls"))
        self.assertEqual((result.stdout, result.stderr), ("", ""))
        self.assertEqual(read_counts(counts.read_text()), CALLS_COUNTS)
        self.assertNotIn("earlier", counts.read_text())
        self.assertEqual(stat.S_IMODE(counts.stat().st_mode), 0o600)
        self.assertEqual(list(self.folder.iterdir()), [counts])

    def test_results_can_follow_the_programs_output_in_one_file(self):
        with open(self.folder / "log", "w", encoding="utf-8") as log:
            self.succeed(SKIDLESS, "stat", "-x,", "-e", "calls", "-o", "/dev/stdout", "echo", "hi",
                         stdout=log)
        self.assertRegex((self.folder / "log").read_text(), r"^hi\n\d+,,calls,")

    def test_a_dash_is_standard_error_as_in_perf(self):
        self.assertEqual(read_counts(self.text("-x,", "-o", "-")), CALLS_COUNTS)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_code_that_ran_natively_is_reported(self):
        command = [program("code/far_branches")]
        self.assertRegex(self.text(command=command), r"skidless: warning: the counts miss .*instruction")
        [miss] = json.loads(self.text("--json", command=command))["ran_natively"]
        self.assertIn("instruction", miss["reason"])

    def threads(self, names, *options):
        return self.text("--per-thread", "-e", "conditional-branches", *options,
                         command=[program("cli/named_threads"), *names])

    def test_threads_add_up_to_the_total(self):
        result = json.loads(self.threads(["one", "two"], "--json"))
        names = [thread["name"] for thread in result["threads"]]
        counts = [thread["events"][0]["count"] for thread in result["threads"]]
        self.assertEqual(names, ["named_threads", "one", "two"])
        self.assertEqual(sum(counts), result["events"][0]["count"])
        self.assertAlmostEqual(counts[1], 1_000_000, delta=1000)
        self.assertAlmostEqual(counts[2], 2_000_000, delta=1000)

    def test_thread_names_cannot_drive_the_terminal(self):
        text = self.threads(AWKWARD_NAMES)
        self.assertNotIn("\033", text)
        for name in (r"\x1b[2Jwipe", r"a,b\x0ac", r"cut \xe8\xa8", "größe"):
            self.assertRegex(text, rf"\n{re.escape(name)}-\d+ ")

    def test_thread_names_add_no_column_row_or_formula(self):
        rows = list(csv.reader(self.threads(AWKWARD_NAMES, "-x,").splitlines()))
        self.assertEqual([len(row) for row in rows], [8] * 6)
        self.assertEqual([row[0].rpartition("-")[0] for row in rows[2:4]],
                         [r"a\x2cb\x0ac", r"'=1+\x222\x22"])

    def test_thread_names_survive_json(self):
        text = self.threads(AWKWARD_NAMES, "--json")
        self.assertTrue(text.isascii())
        self.assertEqual([thread["name"] for thread in json.loads(text)["threads"][1:]],
                         [*AWKWARD_NAMES[:3], r"cut \xe8\xa8", "größe"])


if __name__ == "__main__":
    main()
