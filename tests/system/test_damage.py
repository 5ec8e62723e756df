"""Damaged recordings through every command that reads one: a result or a message, never a crash.

For a longer search, set SKIDLESS_FUZZ_ROUNDS and name a build with the sanitizers.
"""

import json
import os
import random
import re
import struct

from support import CHECKOUT, SKIDLESS, Field, TestCase, a_test_for_each, main
from test_foreign_files import ATOM, MEMORY, PEER, USER_DEFERRED, Event, deferred_chain, recording, sample

CORPUS = CHECKOUT.parent / "shared/corpus"
ROUNDS = int(os.environ.get("SKIDLESS_FUZZ_ROUNDS", 30))
FILES = ("group-read-lost", "hybrid-rpl", "intel-pt-mixed", "lbr-cfl-callstack", "lbr-skl-cycles",
         "mem-cml-c2c-stores", "pebs-hsw-lost-samples", "pipe-group", "zstd-dwarf", "zstd2-file")
COMMANDS = ("script", "script --json -F +srcline", "script -F +brstacksym,+misc", "report",
            "report --json", "report -b", "report --folded", "report --summary --json",
            "mem report --json", "c2c report")
# Sizes, counts and the types of records do the most harm.
VALUES = (0, 1, 3, 7, 8, 9, 10, 64, 71, 80, 81, 83, 0x1b, 0xffff, 1 << 31, 1 << 61, -8, -1)


def spoil(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice((1, 2, 8, 64))):
        # The events are at the start of a file, and the features at its end.
        first, last = rng.choice(((0, 600), (len(data) - 3000, len(data)), (0, len(data))))
        width = rng.choice((1, 2, 4, 8))
        at = rng.randrange(max(first, 8), last - width) // width * width
        old = int.from_bytes(data[at:at + width], "little")
        new = rng.choice((rng.choice(VALUES), old ^ 1 << rng.randrange(8 * width)))
        data[at:at + width] = (new % (1 << 8 * width)).to_bytes(width, "little")
    return data[:rng.randrange(len(data))] if rng.random() < 0.1 else data


class Case(TestCase):
    def read(self, data, command):
        (self.folder / "bad.data").write_bytes(data)
        return self.skidless(*command.split(), "-i", "bad.data")

    def fuzz(self, name, data):
        statuses = set()
        for turn in range(ROUNDS):
            command = COMMANDS[turn % len(COMMANDS)]
            run = self.read(spoil(data, random.Random(f"{name} {turn}")), command)
            statuses.add(run.returncode)
            with self.subTest(command, turn=turn):
                self.assertIn(run.returncode, (0, 1), run.stderr)
                self.assertNotRegex(run.stderr, "Sanitizer|runtime error|out of memory")
                self.assertTrue(run.stderr or not run.returncode)
                self.assertIsNone(re.search("[\0-\x08\x0b-\x1f]", run.stdout + run.stderr))
                if "--json" in command and run.stdout:
                    json.loads(run.stdout)
        self.assertIn(1, statuses)


class MadeUp(Case):
    def test_a_hybrid_cpus_memory_samples_with_deferred_chains(self):
        events = [Event(f"cpu_{core}/mem-stores/P", MEMORY | Field.CALLCHAIN, ATOM) for core in ("core", "atom")]
        self.fuzz("deferred", recording(events, *(
            sample(cookie % 2, 0x600000, 2, USER_DEFERRED, cookie, 2 | PEER) + deferred_chain(cookie, 0x1000, cookie % 5)
            for cookie in range(40))))


@a_test_for_each(FILES)
class Others(Case):
    def check(self, name):
        if not CORPUS.is_dir():
            self.skipTest(f"there is no {CORPUS}")
        self.fuzz(name, (CORPUS / f"{name}.data").read_bytes())


class Ours(Case):
    def make(self, *command):
        self.succeed(SKIDLESS, *command, "--", "ls", "/")
        return (self.folder / "perf.data").read_bytes()

    def test_branches(self):
        self.fuzz("branches", self.make("record", "-b", "-c", 2003))

    def test_call_stacks(self):
        self.fuzz("call stacks", self.make("record", "-g", "-c", 10007))

    def test_accesses(self):
        self.fuzz("accesses", self.make("c2c", "record", "-c", 1009))

    def test_every_command_names_the_offset(self):
        data = self.make("record", "-b", "-c", 2003)
        start, size = struct.unpack_from("<2Q", data, 40)
        cases = {start + size // 2: data[:start + size // 2],
                 48: data[:48] + bytes(8) + data[56:start + size],  # unfinished
                 start: data[:start + 6] + bytes(2) + data[start + 8:]}  # a record without a size
        for offset, bad in cases.items():
            for command in COMMANDS:
                run = self.read(bad, command)
                self.assertEqual(run.returncode, 1, command)
                self.assertIn(f"damaged at offset {offset}:", run.stderr, command)

    def test_other_files_are_named_as_such(self):
        for data in (b"", b"PERF", b"#!/bin/sh\n" * 100):
            run = self.read(data, "script")
            self.assertEqual(run.returncode, 1)
            self.assertIn("bad.data is not a perf.data file", run.stderr)
        self.assertIn("is a folder", self.skidless("script", "-i", ".").stderr)


if __name__ == "__main__":
    main()
