"""`./dev install` gives a command that needs nothing of the checkout."""

import shutil

from support import CHECKOUT, PerfData, TestCase, main, program, read_counts

BUILD_TIMEOUT = 600


class Install(TestCase):
    def test_the_command_works_with_the_checkout_gone(self):
        copy = self.folder / "a checkout"
        shutil.copytree(CHECKOUT, copy, ignore=lambda folder, names: [
            name for name in names
            if folder == str(CHECKOUT) and name.startswith((".git", "build", "perf.data"))])
        self.succeed(copy / "dev", "install", "a prefix", timeout=BUILD_TIMEOUT)
        shutil.rmtree(copy)

        installed = self.folder / "a prefix/bin/skidless"
        counts = read_counts(self.succeed(installed, "stat", "-x,", program("cli/calls")).stderr)
        self.assertEqual(counts["instructions"], 400_004)
        self.succeed(installed, "record", "-b", "-c", "1000", program("cli/calls"))
        self.assertEqual(len(PerfData(self.folder / "perf.data").samples), 299)

    def test_bad_usage_builds_nothing(self):
        for words in ([], ["install"], ["frobnicate"], ["build", "now"]):
            with self.subTest(words):
                result = self.command(CHECKOUT / "dev", *words)
                self.assertEqual((result.returncode, result.stdout), (2, ""))
                self.assertIn("Usage: ./dev", result.stderr)


if __name__ == "__main__":
    main()
