"""skidless report --annotate, held against perf annotate, objdump and known branch rates."""

import json
import os
import re
from collections import Counter

from support import SKIDLESS, PerfData, TestCase, main, require_tool

SOURCE = """volatile long total;
void other(void);
__attribute__((noinline)) static void twin(void) { for (int i = 0; i < 9000; i++) total++; }
__attribute__((noinline)) void work(void)
{
\tfor (unsigned i = 0; i < 100000; i++)
\t\tif (i % 4 == 0)
\t\t\ttotal += i; /* \033[2J */
}
int main(void) { void (*volatile call)(void) = work; call(); twin(); other(); return 0; }
"""
OTHER = """extern volatile long total;
__attribute__((noinline)) static void twin(void) { for (int i = 0; i < 9000; i++) total--; }
void other(void)
{
	for (int i = 0; i < 999; i++)
		__asm__("nopl (%%rsp); movzwl (%%rsp), %%eax; movsbq %%al, %%rax; movslq %%eax, %%rax;"
			"movq (%%rsp), %%xmm0; cvtsi2sdl (%%rsp), %%xmm0; seta %%al" ::: "rax", "xmm0");
	twin();
}
"""


class Annotate(TestCase):
    def setUp(self):
        super().setUp()
        (self.folder / "prog.c").write_bytes(SOURCE.replace("\n", "\r\n").encode())
        (self.folder / "other.c").write_text(OTHER)
        self.build("-g")
        self.record("-b", "-e", "instructions:upp", "-c", 211, "--", "./prog")

    def build(self, *flags):
        self.succeed(require_tool("cc"), "-O0", "-no-pie", "-Wl,--build-id", *flags, "prog.c",
                     "other.c", "-o", "prog")

    def annotate(self, name):
        run = self.succeed(SKIDLESS, "report", "--json", "--annotate", name)
        (event,) = json.loads(run.stdout)["events"]
        return event

    def refusal(self, name):
        run = self.skidless("report", "--annotate", name)
        self.assertEqual(run.returncode, 1)
        return run.stderr

    def test_shares_equal_those_of_perf(self):
        text = self.succeed(require_tool("perf"), "annotate", "--stdio", "-i", "perf.data", "-s",
                            "work").stdout
        theirs = {int(address, 16): float(share) for share, address
                  in re.findall(r"^ +(\d+\.\d\d) +: +([0-9a-f]+):", text, re.M)}
        ours = {int(row["address"], 16): 100 * row["share"]
                for row in self.annotate("work")["instructions"]}
        self.assertEqual(ours.keys(), theirs.keys())
        for address, share in ours.items():
            self.assertAlmostEqual(share, theirs[address], delta=0.0051)

    def test_branches_read_as_in_objdump(self):
        for name in ("work", "main"):
            text = self.succeed(require_tool("objdump"), "--no-show-raw-insn",
                                f"--disassemble={name}", "prog").stdout
            theirs = re.findall(r"\t((?:j|call).*)", text)
            ours = [row["text"] for row in self.annotate(name)["instructions"]
                    if row["text"].startswith(("j", "call"))]
            self.assertEqual(ours, theirs)
            self.assertEqual(len(ours), 3)

    def test_mnemonics_are_those_of_the_assembler(self):
        text = "; ".join(" ".join(row["text"].split())
                         for row in self.annotate("other")["instructions"])
        self.assertIn("nopl (%rsp); movzwl (%rsp), %eax; movsbq %al, %rax; movslq %eax, %rax; "
                      "movq (%rsp), %xmm0; cvtsi2sdl (%rsp), %xmm0; seta %al", text)

    def test_branch_counts_and_rates(self):
        branches = [branch for sample in PerfData(self.folder / "perf.data").samples
                    for branch in sample.branches]
        taken = Counter(branch[0] for branch in branches)
        missed = Counter(branch[0] for branch in branches if branch[2])
        rows = [row for row in self.annotate("work")["instructions"] if "taken" in row]
        for row in rows:
            address = int(row["address"], 16)
            self.assertEqual((row["taken"], row["mispredicted"]), (taken[address], missed[address]))
        (test,) = (row for row in rows if row["line"] == 7)
        self.assertAlmostEqual(test["taken_rate"], 0.75, delta=0.02)

    def test_source_is_interleaved_and_stays_text(self):
        text = self.succeed(SKIDLESS, "report", "--annotate", " Work ").stdout
        self.assertRegex(text, r"% +prog.c:8 {26}total \+= i; /\* \\x1b\[2J \*/\n.*% +[0-9a-f]+:")
        self.assertAlmostEqual(sum(line["share"] for line in self.annotate("work")["lines"]), 1)

    def test_a_stale_or_missing_source_is_noted(self):
        self.assertEqual(self.annotate("work")["notes"], [])
        os.utime(self.folder / "prog", (1, 1))
        self.assertIn("is newer than the binary", self.annotate("work")["notes"][0])
        (self.folder / "prog.c").unlink()
        self.assertIn("prog.c cannot be read", self.annotate("work")["notes"][0])
        os.mkfifo(self.folder / "prog.c")
        self.assertIn("not a regular file", self.annotate("work")["notes"][0])

    def test_a_changed_binary_is_not_shown(self):
        self.build("-O1")
        self.assertIn("prog has changed since the recording", self.refusal("work"))

    def test_an_unknown_name_gets_the_nearest(self):
        self.assertIn("the nearest are work, ", self.refusal("worc"))
        self.assertIn("the nearest are", self.refusal("x" * 300))

    def test_an_ambiguous_name_gets_spellings_that_work(self):
        names = re.findall(r"twin@0x[0-9a-f]+", self.refusal("twin"))
        self.assertEqual({os.path.basename(self.annotate(name)["lines"][0]["file"])
                          for name in names}, {"prog.c", "other.c"})


if __name__ == "__main__":
    main()
