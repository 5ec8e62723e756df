"""--isa shows the program a fixed CPU, and the choice stays with the result."""

import json
import re
import unittest

from support import MODES, SKIDLESS, TestCase, a_test_for_each, main, program, run

LOADER = "/lib64/ld-linux-x86-64.so.2"
V2, V3, V4 = LEVELS = ("x86-64-v2", "x86-64-v3", "x86-64-v4")

# Leaf 1's eax and ecx, and leaf 7's ebx, from the psABI's lists and the bits in Intel's manual.
WORDS = {V2: ("106a5", "982201", "0"), V3: ("306c3", "3cd83201", "128"),
         V4: ("50654", "3cd83201", "d0030128")}


def supported_levels(loader_help):
    return set(re.findall(r"(x86-64-v\d) \(supported", loader_help))


def require_level(level):
    if level not in supported_levels(run(LOADER, "--help").stdout):
        raise unittest.SkipTest(f"this machine lacks {level}")


def settings(text):
    return dict(line.split("=", 1) for line in text.splitlines())


class IsaCase(TestCase):
    def output(self, level, *argv, mode=("stat",)):
        require_level(level)
        return self.succeed(SKIDLESS, *mode, "--isa", level, "--", *argv).stdout

    def refusal(self, status, *arguments):
        result = self.skidless(*arguments)
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stderr


@a_test_for_each(LEVELS)
class Levels(IsaCase):
    def check(self, level):
        rank = LEVELS.index(level)
        self.assertEqual(supported_levels(self.output(level, LOADER, "--help")),
                         set(LEVELS[:rank + 1]))
        signature, ecx, ebx = WORDS[level]
        leaf_1 = f"{signature} 10800 {ecx} 7888111"
        expected = {
            "sse4.2": "1", "avx2": "011"[rank], "avx512vl": "001"[rank], "aes": "0", "intel": "1",
            "ifunc": str(128 << rank), "hwcap2": "0", "l1": "32768", "l2": "1048576",
            "l3": "8388608", "1.0": leaf_1, "1.5": leaf_1, "7.0": f"0 {ebx} 0 0",
            "7.1": "0 0 0 0", "40000000.0": "0 0 0 0"}
        if rank:
            expected["xcr0"] = "0 7" if level == V3 else "0 e7"
        for mode in (*MODES, ["record", "--intr-regs", "-c", "1009"], ["c2c", "record"]):
            with self.subTest(mode):
                seen = settings(self.output(level, program("isa/ask"), mode=mode))
                del seen["d.0"]
                self.assertEqual(seen, expected)


class Programs(IsaCase):
    def test_the_xsave_area_holds_all_that_the_host_saves(self):
        def size(text):
            return int(settings(text)["d.0"].split()[1], 16)

        shown = size(self.output(V3, program("isa/ask")))
        self.assertGreaterEqual(shown, size(self.succeed(program("isa/ask")).stdout))

    def test_descendants_get_the_same_auxiliary_vector(self):
        text = self.output(V2, "sh", "-c", f"A=1 {LOADER} --list-diagnostics; true")
        self.assertRegex(text, r"a_type=0x10\n.*a_val=0x7888111\n")
        self.assertIn("dl_hwcap2=0x0\n", text)

    def test_glibc_chooses_its_functions_by_the_level(self):
        def instructions(level):
            require_level(level)
            return self.stat("--isa", level, "-e", "instructions",
                             program("code/libc_tour"))["instructions"]

        self.assertEqual(instructions(V2), instructions(V2))
        self.assertNotEqual(instructions(V2), instructions(V3))

    def test_counts_stay_exact(self):
        expected = {"instructions": 704, "taken-branches": 99, "loads": 0, "stores": 0}
        for extra in ([], ["-e", "branch-misses"], ["-e", "cycles"]):
            counts = self.stat("--isa", V2, "-e", ",".join(expected), *extra,
                               program("isa/counted"))
            self.assertEqual({name: counts[name] for name in expected}, expected)

    def test_a_signal_sees_all_of_the_instruction_or_none(self):
        for mode in MODES:
            with self.subTest(mode):
                self.output(V3, program("isa/interrupted"), mode=mode)

    def test_the_level_holds_during_a_delay(self):
        text = self.output(V2, program("isa/ask"), mode=["record", "-D", "5000"])
        self.assertEqual(settings(text)["ifunc"], "128")


class Refusals(IsaCase):
    def test_a_level_above_the_host(self):
        # The inner skidless has the outer one's CPU for its host.
        for host, level, lacks in ((V2, V3, "AVX, AVX2, BMI1"), (V3, V4, "AVX512F, AVX512BW")):
            require_level(host)
            text = self.refusal(125, "stat", "--isa", host, SKIDLESS, "stat", "--isa", level,
                                "touch", "ran")
            self.assertIn(f"cannot run {level}: its CPU lacks {lacks}", text)
            self.assertFalse((self.folder / "ran").exists())

    def test_an_unknown_level(self):
        for level in ("x86-64-v5", "avx2", ""):
            self.assertIn(f"{V3} or {V4}, not '{level}'",
                          self.refusal(125, "stat", "--isa", level, "true"))

    def test_code_that_would_run_natively(self):
        self.assertIn("--isa cannot be used with --windows",
                      self.refusal(125, "record", "--isa", V2, "--windows", "true"))
        self.assertIn("--isa cannot be used with -p",
                      self.refusal(125, "record", "--isa", V2, "--no-windows", "-p", "4194303"))


class Results(IsaCase):
    def save(self, name, *arguments):
        self.succeed(SKIDLESS, *arguments, "-o", name, program("cli/hot"))

    def test_stat_names_the_level(self):
        for form, pattern in (([], f"ISA {V2}\\):"), (["-x,"], f",{V2} exact\n"),
                              (["--json"], f'"isa": "{V2}"')):
            result = self.succeed(SKIDLESS, "stat", "--isa", " X86-64-V2 ", *form, "true")
            self.assertRegex(result.stderr, pattern)

    def test_reports_name_the_level(self):
        self.save("perf.data", "mem", "record", "--isa", V2)
        for command in (["report"], ["mem", "report"]):
            self.assertIn(f", ISA {V2}\n", self.succeed(SKIDLESS, *command).stdout)
            self.assertEqual(json.loads(self.succeed(SKIDLESS, *command, "--json").stdout)["isa"], V2)

    def test_diff_takes_only_equal_levels(self):
        require_level(V3)
        for command in (["stat", "--json"], ["record"], ["record", "-e", "cycles"]):
            self.save("host", *command)
            self.save("two", *command, "--isa", V2)
            self.save("again", *command, "--isa", V2)
            self.save("three", *command, "--isa", V3)
            self.succeed(SKIDLESS, "diff", "two", "again", "--fail-above", "0")
            self.assertIn(f"the ISA differs: {V2} in two, {V3} in three",
                          self.refusal(1, "diff", "two", "three"))
            self.assertIn(f"the ISA differs: host in host, {V2} in two",
                          self.refusal(1, "diff", "host", "two"))


if __name__ == "__main__":
    main()
