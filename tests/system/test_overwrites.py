"""A program that writes to the memory that we share with it gets an error: no crash, no spin."""

import json
import signal

from attaching import AttachingTest, tracers
from support import SKIDLESS, TIMEOUT, WINDOWS, TestCase, a_test_for_each, main, program

ERROR = r"\Askidless: 'scribbler' \(process \d+\).* overwrote memory that skidless keeps in it .*\n\Z"
FAULTS = (-signal.SIGSEGV, -signal.SIGBUS, -signal.SIGILL, -signal.SIGFPE, -signal.SIGTRAP)
MODES = ["stat", "stat --regions", "stat -e branch-misses", "record -b", "record -g", "record -I",
         "record -c 1009 --regions", "mem record", "c2c record"]
SEEDS = range(12)


def scribbler(*arguments):
    return [program("parts/scribbler"), *arguments]


class OverwriteCase(TestCase):
    def assert_refused(self, result):
        self.assertEqual(result.returncode, 125, result.stderr)
        self.assertRegex(result.stderr, ERROR)
        self.assertEqual(list(self.folder.iterdir()), [])


@a_test_for_each(MODES)
class EachMode(OverwriteCase):
    def scribble(self, mode, *arguments):
        (self.folder / "results").unlink(missing_ok=True)
        return self.skidless(*mode.split(), "-o", "results", *scribbler(*arguments))

    def check(self, mode):
        for where in ("pages", "buffers"):
            for byte in (0, 0xff):
                with self.subTest(where=where, byte=byte):
                    self.assert_refused(self.scribble(mode, byte, where, 0))
        refused = 0
        for how in ("words", "thread"):
            for seed in SEEDS:
                with self.subTest(how=how, seed=seed):
                    result = self.scribble(mode, how, "buffers", seed)
                    # A write may miss all that matters, or hit nothing but a saved register.
                    if result.returncode in (0, *FAULTS):
                        self.assertTrue((self.folder / "results").exists())
                    else:
                        self.assert_refused(result)
                        refused += 1
        self.assertGreater(refused, len(SEEDS))


class Launched(OverwriteCase):
    def test_a_child_is_named_and_the_rest_runs_on(self):
        command = " ".join(map(str, scribbler(0xff, "buffers", 0)))
        result = self.skidless("stat", "sh", "-c", f"exec 2>&-; {command}; echo after")
        self.assert_refused(result)
        self.assertEqual(result.stdout.split()[-1], "after")

    def test_in_windows(self):
        for byte in (0, 0xff):
            with self.subTest(byte):
                self.assert_refused(self.skidless(*WINDOWS, *scribbler(byte, "all", 0, "wait")))

    def test_a_program_that_only_looks_is_counted(self):
        result = self.succeed(SKIDLESS, "stat", "--json", *scribbler("none", "all", 0))
        self.assertGreaterEqual(int(result.stdout), 2)
        self.assertEqual(json.loads(result.stderr)["events"][0]["kind"], "exact")


class Attached(AttachingTest, OverwriteCase):
    def test_it_is_let_go_and_runs_on(self):
        for way in ("--windows=50", "--no-windows"):
            for byte in (0, 0xff):
                with self.subTest(way=way, byte=byte):
                    victim = self.start(*scribbler(byte, "all", 0, "wait"))
                    self.assert_refused(self.skidless("record", "-b", way, "-p", victim.pid))
                    self.assertEqual(tracers(victim.pid), set())
                    victim.communicate(timeout=TIMEOUT)
                    self.assertEqual(victim.returncode, 0)


if __name__ == "__main__":
    main()
