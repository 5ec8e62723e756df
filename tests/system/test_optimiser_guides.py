"""The commands in docs/optimisers.md work as they stand, and the optimisers use the profile."""

import os
import re
import shutil
import textwrap

from support import BUILD, CHECKOUT, SOURCES, TestCase, main, require_tool

GUIDES = (CHECKOUT / "docs/optimisers.md").read_text()


def blocks_of(title):
    """The indented blocks of a section. The last is its check."""
    section = GUIDES.split(f"\n## {title}\n")[1].split("\n## ")[0]
    return [textwrap.dedent(block) for block in re.findall(r"(?:^    .*\n)+", section, re.MULTILINE)]


class Guides(TestCase):
    def shell(self, script):
        return self.command("bash", "-e", "-c", script,
                            env=os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"})

    def follow(self, title, *tools):
        for tool in tools:
            require_tool(tool)
        shutil.copy(SOURCES / "cli/hot.c", self.folder / "prog.c")
        *steps, check = blocks_of(title)
        script = "".join(steps)

        # The check must be able to fail: here the profile is of a run that is over too soon.
        self.assertIn("record -b --", script)
        self.shell(script.replace("record -b --", "record -b -c 1000000000 --"))
        self.assertNotEqual(self.shell(check).returncode, 0)

        for block in (script, check):
            result = self.shell(block)
            self.assertEqual(result.returncode, 0, block + result.stderr)
        self.assertEqual(self.succeed("./prog.opt").stdout, self.succeed("./prog").stdout)

    def test_bolt(self):
        self.follow("BOLT", "perf", "perf2bolt-19", "llvm-bolt-19")
        self.assertRegex((self.folder / "prog.fdata").read_text(),
                         r"1 main \w+ 1 collatz_steps\S* 0 \d+ [1-9]")
        table = self.succeed("objdump", "--syms", "prog.opt").stdout
        self.assertRegex(table, r" \.text\s.* collatz_steps")
        self.assertNotRegex(table, r" \.text\s.* never_runs")

    def test_clang(self):
        self.follow("Clang's sample PGO", "perf", "clang-19", "llvm-profgen-19")
        self.assertRegex((self.folder / "clang.log").read_text(),
                         r"Applied [1-9]\d{3,} samples.*\n.*number & 1")

    def test_gcc(self):
        self.follow("GCC's AutoFDO", "create_gcov", "perl")
        table = self.succeed("objdump", "--syms", "prog.o").stdout
        self.assertRegex(table, r"\.text\.hot\s.* collatz_steps")
        self.assertNotRegex(table, r"\.text\.hot\s.* never_runs")


if __name__ == "__main__":
    main()
