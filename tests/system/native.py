"""Builds the programs in runtimes/, and compares a run under skidless with a native one."""

import re

from support import CHECKOUT, MODES, SKIDLESS, SOME_WINDOWS, WINDOWS, TestCase, require_tool

RUNTIMES = CHECKOUT / "tests/system/runtimes"
MOST_TRIES = 500


class NativeCase(TestCase):
    executable = SKIDLESS

    def assert_native(self, *argv, modes=(*MODES, WINDOWS), runs=1, **options):
        native = self.succeed(*argv, **options).stdout
        self.assertTrue(native)
        for mode in modes:
            with self.subTest(" ".join(mode)):
                messages = [self.run_like(native, mode, argv, options) for _ in range(runs)]
                # A short program may be over before a window opens, which tests nothing.
                while mode == WINDOWS and not re.search(SOME_WINDOWS, "".join(messages)):
                    self.assertLess(len(messages), MOST_TRIES, "no window has opened")
                    messages.append(self.run_like(native, mode, argv, options))

    def run_like(self, native, mode, argv, options):
        result = self.command(self.executable, *mode, "-o", "results", *argv, **options)
        self.assertEqual((result.returncode, result.stdout), (0, native), result.stderr)
        self.assertNotIn("ran natively", result.stderr)
        return result.stderr

    # Each of these returns a command.

    def go(self):
        self.succeed("env", f"GOCACHE={self.folder / 'cache'}", require_tool("go"), "build",
                     "-o", "churn", RUNTIMES / "churn.go")
        return ["./churn"]

    def java(self):
        self.succeed(require_tool("javac"), "-d", ".", RUNTIMES / "Churn.java")
        return [require_tool("java"), "-XX:-UsePerfData", "-Xmn4m", "Churn"]

    def node(self):
        return [require_tool("node"), RUNTIMES / "churn.js"]
