"""Every CPU that `record` can model: the same samples, at the price of its own PEBS and LBR."""

import itertools
import re
import struct

from pmu import PmuCase
from support import CPUS, a_test_for_each, main, program, require_tool

LBR_DEPTHS = dict.fromkeys(CPUS, 32) | {"snb": 16, "knl": 8}
# The names under which the oldest CPUs can sample an event precisely.
PRECISE_NAMES = {
    ("snb", "instructions"): "inst_retired.prec_dist",
    ("skx", "instructions"): "inst_retired.prec_dist",
}

PEBS_INDEX = 0x3f5
CFG_C = [*range(0x1903, 0x192b, 4), *range(0x1983, 0x199f, 4)]


def places(samples):
    return [sample.ip for sample in samples]


class Interrupts(PmuCase):
    def samples_per_interrupt(self, cpu, *options):
        samples = self.record_on(cpu, *options, program("pmu/logged"))
        self.assertGreater(len(samples), 3000)
        self.assertEqual(self.driver["lost"], 0)
        return len(samples) / self.driver["pmis"]

    def test_basic_records_fill_the_buffer(self):
        for cpu, least, size in (("spr", 1000, 32), ("ptl", 900, 64)):
            with self.subTest(cpu):
                self.assertGreaterEqual(self.samples_per_interrupt(cpu, "-c", 503), least)
                self.assertEqual(self.driver["pebs_bytes"], size * (18_000_004 // 503))

    def test_records_with_lbr_entries_fill_the_buffer(self):
        for cpu, options in itertools.product(("icx", "spr", "ptl"),
                                              (["-b"], ["--call-graph", "lbr"])):
            with self.subTest(cpu=cpu, options=options):
                self.assertGreaterEqual(self.samples_per_interrupt(cpu, "-c", 1009, *options), 50)

    def test_skylake_interrupts_for_each_stack(self):
        for options in (["-b"], ["--call-graph", "lbr"]):
            with self.subTest(options):
                self.assertEqual(self.samples_per_interrupt("skx", "-c", 1009, *options), 1)

    def test_an_event_that_is_not_precise_interrupts_for_each_sample(self):
        self.assertEqual(self.samples_per_interrupt("spr", "-c", 1009, "-e", "branches:u"), 1)
        self.assertEqual(self.driver["pebs_records"], 0)

    def test_a_record_has_only_what_its_own_event_needs(self):
        """Architectural records take 16 bytes more where a page splits them."""
        for cpu, basic, extended, splits in (("spr", 32, 800, 0), ("ptl", 64, 880, 40)):
            with self.subTest(cpu):
                self.record_on(cpu, "-e", "loads/period=100/pp,calls/period=1000,branch_type=any/pp",
                               program("cli/calls"))
                self.assertIn(self.driver["pebs_bytes"] - 1000 * basic - 100 * extended,
                              range(16 * splits + 1))


@a_test_for_each(CPUS)
class SameSamples(PmuCase):
    def check(self, cpu):
        for event, ending in itertools.product(("instructions", "branches", "calls"), ("u", "upp")):
            with self.subTest(event=event, ending=ending):
                name = PRECISE_NAMES.get((cpu, event), event) if ending == "upp" else event
                expected = self.record_on("spr", "-c", 211, "-e", f"{event}:upp",
                                          program("exact/branches"))
                samples = self.record_on(cpu, "-c", 211, "-e", f"{name}:{ending}",
                                         program("exact/branches"))
                self.assertGreater(len(expected), 10)
                self.assertEqual(places(samples), places(expected))
                self.assertEqual({sample.exact for sample in samples}, {ending == "upp"})


@a_test_for_each(CPUS)
class SameBranches(PmuCase):
    def check(self, cpu):
        def stacks(model, kinds):
            samples = self.record_on(model, "-c", 211, "-e", "branches:u", "-j", kinds,
                                     program("exact/branches"))
            return [[branch[:4] for branch in sample.branches[:LBR_DEPTHS[cpu]]]
                    for sample in samples], max(len(sample.branches) for sample in samples)

        for kinds in ("any", "cond", "any_call", "ind_call", "any_ret", "ind_jmp", "call"):
            with self.subTest(kinds):
                self.assertEqual(stacks(cpu, kinds), (stacks("spr", kinds)[0], LBR_DEPTHS[cpu]))


@a_test_for_each(CPUS)
class StockTools(PmuCase):
    def check(self, cpu):
        perf, perf2bolt = require_tool("perf"), require_tool("perf2bolt-19")
        samples = self.record_on(cpu, "-b", "-c", 10007, program("cli/hot"))
        script = self.succeed(perf, "script", "-F", "brstack")
        self.assertEqual(script.stderr, "")
        self.assertEqual([[(int(source, 16), int(target, 16))
                           for source, target in re.findall(r"0x(\w+)/0x(\w+)/", line)]
                          for line in script.stdout.splitlines()],
                         [[branch[:2] for branch in sample.branches] for sample in samples])

        log = self.succeed(perf2bolt, "--aggregate-only", "-p", "perf.data", "-o", "hot.fdata",
                           program("cli/hot")).stdout
        self.assertIn(f"read {len(samples)} samples", log)
        self.assertRegex(log, r"traces mismatching disassembled .*: 0\b")
        self.assertRegex((self.folder / "hot.fdata").read_text(),
                         r"1 main \w+ 1 collatz_steps\S* 0 \d+ [1-9]")


class MissingFeatures(PmuCase):
    def test_call_stacks(self):
        for cpu in ("snb", "knl"):
            with self.subTest(cpu):
                self.assertRegex(self.refusal("--model", cpu, "--call-graph", "lbr"),
                                 ".*".join(CPUS[2:]))

    def test_a_period_that_the_reload_value_cannot_hold(self):
        self.assertRegex(self.refusal("--model", "ptl", "-c", 2**32 + 1), "4,?294,?967,?29")
        self.record_on("spr", "-c", 2**32 + 1, program("cli/calls"))


class RegisterTrace(PmuCase):
    def test_it_has_a_line_for_each_access(self):
        self.trace_on("spr", "-b", "-c", 101, program("cli/calls"))
        text = (self.folder / "msr.txt").read_text()
        self.assertRegex(text, r"\A([RW] 0x[0-9a-f]+ 0x[0-9a-f]+\n)+\Z")
        self.assertIn("\nW 0x3f2 0x1f000008\n", text)
        self.assertIn("\nW 0x14ce 0x7f0005\n", text)
        self.assertEqual((text.count("R"), text.count("W")),
                         (self.driver["msr_reads"], self.driver["msr_writes"]))

    def test_architectural_pebs_drains_before_it_goes_from_large_to_single(self):
        """A jump in the rate starts the batches again at one record."""
        samples = self.trace_on("ptl", "-F", 2000, "-e", "branches:upp", program("pmu/changing_rate"))
        index = [access for access in self.accesses if access.msr == PEBS_INDEX]
        changes = [(before, after) for before, after in zip(index, index[1:])
                   if after.kind == "W" and before.value >> 36 > 1 and after.value >> 36 == 1]
        self.assertTrue(changes)
        for before, after in changes:
            self.assertEqual((before.kind, after.value), ("R", 0x11_0000_0000))
        # What each read found is in the file, so no write took the offset from waiting records.
        self.assertEqual(sum(access.value & 0x7fffff0 for access in index if access.kind == "R"),
                         64 * len(samples))

    def test_no_write_to_a_pebs_configuration_repeats(self):
        for options in (["-c", 101], ["-F", 1000000], ["-e", "{calls:upp,loads}:S"],
                        ["-c", 1009, "-e", "calls/branch_type=call/pp,loads/branch_type=cond/pp"]):
            with self.subTest(options):
                self.trace_on("ptl", *options, program("pmu/logged"))
                self.assertGreater(self.driver["drains"], 5)
                writes = [self.writes_to(msr) for msr in CFG_C]
                self.assertTrue(any(writes))
                self.assertEqual([first for values in writes
                                  for first, second in zip(values, values[1:]) if first == second], [])


@a_test_for_each(CPUS)
class RawRecords(PmuCase):
    # A basic record's size and the offset of its IP. Sandy Bridge's is of the next instruction.
    LAYOUTS = {"snb": (176, 8), "knl": (192, 0xb0), "skx": (200, 0xb0),
               **dict.fromkeys(("ptl", "ptl-e", "cwf"), (64, 16))}

    def check(self, cpu):
        samples = self.record_on(cpu, "-c", 31, "-e", "calls:upp", "--raw-pebs", "pebs.bin",
                                 program("cli/calls"))
        raw = (self.folder / "pebs.bin").read_bytes()
        size, offset = self.LAYOUTS.get(cpu, (32, 8))
        self.assertEqual((self.driver["pebs_bytes"], self.driver["pebs_records"], len(samples)),
                         (len(raw), len(raw) // size, 100000 // 31))
        ips = [struct.unpack_from("<Q", raw, at)[0] for at in range(offset, len(raw), size)]
        self.assertEqual(ips, [ip + (18 if cpu == "snb" else 0) for ip in places(samples)])


if __name__ == "__main__":
    main()
