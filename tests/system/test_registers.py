"""record --intr-regs: a sample has the registers that its instruction left."""

import errno

from random_program import random_program
from stepping import EVENTS
from support import SOURCES, TestCase, a_test_for_each, main, program, symbols

# In the order of parts/stepper.c.
NAMES = ["ax", "bx", "cx", "dx", "si", "di", "bp", "sp", *(f"r{n}" for n in range(8, 16)), "flags",
         *(f"xmm{n}" for n in range(16))]
OPTION = "--intr-regs=" + ",".join(NAMES)
ZERO_FLAG = 0x40
# A system call copies the stepper's trap flag to r11, and only a tracer sees the resume flag.
STEPPING_BITS = {"r11": 0x100, "flags": 0x10000}
SYSCALL_LENGTH = 2


class OnPaper(TestCase):
    def test_sums_under_a_storm_of_signals(self):
        for period, options in ((1, []), (7, []), (4001, []), (4001, ["--call-graph", "lbr"]),
                                (4001, ["-e", "returns:upp"])):
            with self.subTest(period=period, options=options):
                samples = self.record(OPTION, "-e", "calls:upp", "-c", period, *options,
                                      program("registers/sums"))
                samples = [sample for sample in samples if sample.event == 0]
                self.assertEqual(len(samples), 60000 // period)
                for turn, sample in zip(range(period, 60001, period), samples):
                    got = sample.registers
                    self.assertEqual(
                        (got["bx"], got["r10"], got["r11"], got["cx"], got["xmm7"],
                         not got["flags"] & ZERO_FLAG),
                        (turn, turn * (turn + 1) // 2, 3 * turn, 200 - (turn - 1) % 200,
                         turn | 2 * turn << 64, turn % 2))

    def test_a_system_call_shows_its_result(self):
        path = program("registers/system_calls")
        at = symbols(path)
        after = {sample.ip: sample.registers
                 for sample in self.record(OPTION, "-e", "instructions:upp", "-c", 1, path)}
        fails, raises = after[at["fails"]], after[at["raises"]]
        self.assertEqual((fails["ax"], fails["cx"], fails["r11"]),
                         (2**64 - errno.EBADF, at["fails"] + SYSCALL_LENGTH, fails["flags"]))
        self.assertEqual((raises["ax"], raises["cx"], raises["sp"], raises["xmm3"]),
                         (0, at["raises"] + SYSCALL_LENGTH, fails["sp"], 10))
        self.assertEqual((after[at["waits"]], after[at["ends"]]), ({}, {}))


def comparable(address, registers):
    return address, {name: value & ~STEPPING_BITS.get(name, 0) for name, value in registers.items()}


@a_test_for_each(range(4))
class LikeTheStepper(TestCase):
    maxDiff = None

    def step(self, path):
        """A list of (letters, address, registers)."""
        log = self.folder / "steps"
        self.succeed(program("parts/stepper"), "--registers", log, path)
        return [(letters, int(address, 16), {name: int(x, 16) for name, x in zip(NAMES, values)})
                for _, address, _, letters, *values in map(str.split, log.read_text().splitlines())]

    def check(self, seed):
        path = self.folder / "random"
        # The stepper and skidless are different parents.
        (self.folder / "random.S").write_text(random_program(seed).replace("getppid", "getuid"))
        self.succeed("gcc", "-nostdlib", "-static", "-I", SOURCES, "-o", path, "random.S")
        steps = self.step(path)
        for event, period in (("instructions", 1), ("instructions", 4507), ("loads", 67),
                              ("taken-branches", 211)):
            with self.subTest(event=event, period=period):
                expected = [comparable(*step) for letters, *step in steps
                            if set(letters) & set(EVENTS[event])][period - 1::period]
                samples = self.record(OPTION, "-e", event + ":upp", "-c", period, path)
                self.assertTrue(expected)
                self.assertEqual(len(samples), len(expected))
                for sample, wanted in zip(samples, expected):
                    self.assertEqual(comparable(sample.ip, sample.registers), wanted)


if __name__ == "__main__":
    main()
