"""What other CPUs, kernels and recorders put into a perf.data, on files made for the purpose."""

import json
import struct
from collections import namedtuple

from support import SKIDLESS, Field, TestCase, main, require_tool

KERNEL, USER, USER_DEFERRED = ((1 << 64) - mark for mark in (128, 512, 640))
IN_KERNEL = 0xffffffff81000000
HARDWARE, RAW, ATOM = 0, 4, 10  # types of PMU
PLAIN = Field.IDENTIFIER | Field.IP | Field.TID | Field.TIME
MEMORY = PLAIN | Field.ADDR | Field.DATA_SRC
LOAD, STORE = 2, 4
L1_HIT, HITM, PEER = 0xa << 5 | 1 << 19, 1 << 23, 1 << 39
READERS = ("report", "report --summary", "script", "mem report", "c2c report")

Event = namedtuple("Event", "name fields type config", defaults=(PLAIN, HARDWARE, 0))


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def record(kind, body):
    return struct.pack("<IHH", kind, 2, 8 + len(body)) + body


def sample(event, *rest, ip=0x1000, tid=7, time=1):
    return record(9, words(event + 1, ip, tid << 32 | 7, time, *rest))


def deferred_chain(cookie, *addresses, tid=7):
    return record(22, words(cookie, len(addresses), *addresses, tid << 32 | 7, 9, 1))


def recording(events, *records):
    """Each event has the period 1,000, and its index + 1 for an ID."""
    attrs = [struct.pack("<II5Q", event.type, 128, event.config, 1000, event.fields, 0, 1 << 18).ljust(128, b"\0")
             for event in events]
    table = 104 + 8 * len(events)
    start, data = table + 144 * len(events), b"".join(records)
    names = struct.pack("<II", len(events), 128) + b"".join(
        attr + struct.pack("<II64s", 0, 64, event.name.encode()) for attr, event in zip(attrs, events))
    return b"".join((b"PERFILE2", words(104, 144, table, 144 * len(events), start, len(data), 0, 0, 1 << 12, 0, 0, 0),
                     words(*range(1, len(events) + 1)), *(attr + words(104 + 8 * i, 8) for i, attr in enumerate(attrs)),
                     data, words(start + len(data) + 16, len(names)), names))


class Case(TestCase):
    def write(self, events, *records, name="perf.data"):
        (self.folder / name).write_bytes(recording(events, *records))

    def text(self, *arguments):
        return self.succeed(SKIDLESS, *arguments).stdout

    def json(self, *arguments):
        return json.loads(self.text(*arguments, "--json"))


class Hybrid(Case):
    def tables(self, *options):
        return [(event["event"], event["samples"]) for event in self.json("report", *options)["events"]]

    def write_one_more_of_each(self, events):
        self.write(events, *(sample(index) * (index + 1) for index in range(len(events))))

    def test_types_of_core_share_a_table(self):
        for names, common in ((("cpu_core/cycles:ppp/", "cpu_atom/cycles:ppp/"), "cycles:ppp"),
                              (("cpu_atom/cycles/P", "cpu_core/cycles/P"), "cycles:P"),
                              (("cpu_core/event=0xc4/pp", "cpu_atom/event=0xc4/p"), "cpu/event=0xc4/pp"),
                              (("armv8_cortex_a53/cycles/", "armv8_cortex_a72/cycles/"), "cycles")):
            with self.subTest(names):
                self.write_one_more_of_each([Event(name) for name in names])
                self.assertEqual(self.tables(), [(common, 3)])
                self.assertEqual(self.tables("-e", common), [(common, 3)])
                self.assertEqual(self.tables("-e", names[1].split("/")[0]), [(names[1], 2)])

    def test_events_without_names_are_told_by_their_pmus(self):
        self.write_one_more_of_each([Event("", config=RAW << 32), Event("", config=ATOM << 32)])
        self.assertEqual(self.tables(), [("cycles", 3)])

    def test_different_events_stay_apart(self):
        names = ("cpu_core/cycles/", "cpu_core/cycles/", "cpu_atom/branches/", "cpu_atom/cycles/", "cpu_atom/cycles/",
                 "uncore_imc_0/reads/", "uncore_imc_1/reads/")
        self.write_one_more_of_each([Event(name) for name in names])
        self.assertEqual(self.tables(), [("cycles", 1 + 4), ("cycles", 2 + 5), (names[2], 3), (names[5], 6), (names[6], 7)])

    def test_folded_stacks_have_both(self):
        self.write_one_more_of_each([Event("cpu_core/cycles/"), Event("cpu_atom/cycles/")])
        result = self.succeed(SKIDLESS, "report", "--folded")
        self.assertEqual((result.stdout.split()[-1], result.stderr), ("3000", ""))

    def test_work_that_moves_to_the_other_type_is_no_change(self):
        events = [Event("cpu_core/cycles/"), Event("cpu_atom/cycles/")]
        self.write(events, sample(0) * 1000, name="before")
        self.write(events, sample(1) * 1000, name="after")
        self.assertNotIn("cpu_", self.text("diff", "before", "after", "--fail-above", "1%"))


class Memory(Case):
    def test_an_e_cores_stores_are_stores_whatever_the_kernel_said(self):
        for stores in (Event("r6d0", MEMORY, ATOM, 0x6d0), Event("r6d0", MEMORY, RAW, 0x6d0),
                       Event("cpu_atom/mem-stores/P", MEMORY, ATOM, 0x1234)):
            with self.subTest(stores):
                self.write([Event("r5d0", MEMORY, stores.type, 0x5d0), stores],
                           sample(0, 0x600000, LOAD | L1_HIT) * 2, sample(1, 0x600000, LOAD | L1_HIT) * 3)
                memory, lines = self.json("mem", "report"), self.json("c2c", "report")
                self.assertEqual((memory["loads"]["samples"], memory["stores"]["samples"]), (2, 3))
                self.assertEqual((lines["loads"], lines["stores"]), (2, 3))
                self.assertEqual(self.text("script", "-F", "data_src").count("OP STORE"), 3)

    def test_l0_is_a_level(self):
        self.write([Event("loads", MEMORY)], *(sample(0, 0x600000, LOAD | bits | 7 << 33) for bits in (2 << 5, L1_HIT)))
        self.assertEqual([(row["level"], row["samples"]) for row in self.json("mem", "report")["loads"]["levels"]], [("L0", 2)])
        self.assertEqual(self.text("script", "-F", "data_src").count("LVL L0 hit"), 2)

    def test_a_line_that_peers_serve_is_contended_if_it_is_written(self):
        self.write([Event("spe", MEMORY)], *(
            sample(0, line + 8 * (turn % 2), source, tid=7 + turn % 2, time=turn) for turn in range(100)
            for line, source in ((0x600000, LOAD | PEER), (0x600000, STORE | L1_HIT), (0x700000, LOAD | PEER))))
        self.assertEqual([(line["address"], line["peer"], line["hitm"], line["sharing"])
                          for line in self.json("c2c", "report")["lines"]], [("0x600000", 100, 0, "false")])
        self.assertRegex(self.text("c2c", "report"), r"(?s)by a peer.*: 200 of the loads.*Line 0x600000.* peer +data")

    def test_a_peer_that_had_modified_the_line_counts_once(self):
        self.write([Event("loads", MEMORY)], sample(0, 0x600000, LOAD | PEER | HITM) * 5)
        report = self.json("c2c", "report")
        self.assertEqual((report["hitm"], report["peer"]), (5, 0))


class DeferredChains(Case):
    EVENTS = [Event("cycles", PLAIN | Field.CALLCHAIN)]

    @staticmethod
    def waiting(cookie, **fields):
        return sample(0, 4, KERNEL, IN_KERNEL, USER_DEFERRED, cookie, ip=IN_KERNEL, **fields)

    def chains(self):
        return [[int(word, 16) for word in lines.split()] for lines in self.text("script", "-F", "ip").strip().split("\n\n")]

    def test_each_sample_gets_the_callers_with_its_cookie_and_thread(self):
        self.write(self.EVENTS, deferred_chain(0x52, 0x30, 0x20), self.waiting(0x51), self.waiting(0x51, tid=8),
                   self.waiting(0x51), self.waiting(0x52), deferred_chain(0x51, 0x40, tid=8), deferred_chain(0x51, 0x10, 0x20))
        self.assertEqual(self.chains(), [[IN_KERNEL, 0x10, 0x20], [IN_KERNEL, 0x40], [IN_KERNEL, 0x10, 0x20],
                                         [IN_KERNEL, 0x30, 0x20]])

    def test_a_cookie_whose_callers_were_lost_is_no_address(self):
        self.write(self.EVENTS, self.waiting(0x51))
        self.assertEqual(self.chains(), [[IN_KERNEL]])

    def test_stacks_are_those_of_a_chain_that_was_not_deferred(self):
        self.write(self.EVENTS, sample(0, 2, USER_DEFERRED, 0x51), deferred_chain(0x51, 0x1000, 0x20, 0x30))
        self.write(self.EVENTS, sample(0, 4, USER, 0x1000, 0x20, 0x30), name="plain")
        self.assertEqual(self.text("report", "--folded"), self.text("report", "--folded", "-i", "plain"))

    def test_a_chain_that_overruns_its_record_is_damage(self):
        self.write(self.EVENTS, self.waiting(0x51), record(22, words(0x51, 1 << 40, 0x10)))
        self.assertIn("fields overrun", self.skidless("script").stderr)


class Layouts(Case):
    EVENTS = [Event("cycles")]

    def write_folder(self, *parts):
        (self.folder / "perf.data").mkdir()
        self.write(self.EVENTS, name="perf.data/data")
        for number, part in enumerate(parts):
            (self.folder / f"perf.data/data.{number}").write_bytes(part)

    def test_tracing_data_may_lie_in_its_record_or_after_it(self):
        for tracing in (record(66, struct.pack("<I", 68) + bytes(68)), record(66, words(64)) + bytes(64)):
            self.write(self.EVENTS, tracing, sample(0) * 10)
            self.assertEqual(self.json("report", "--summary")["samples"], 10)

    def test_the_parts_of_a_folder_are_read_in_the_order_of_time(self):
        # They are longer than a page, and there are more than descriptors.
        self.write_folder(b"", *(b"".join(sample(0, ip=time, time=time) for time in range(first, 6001, 30))
                                 for first in range(1, 31)))
        ips = self.succeed("prlimit", "--nofile=16", SKIDLESS, "script", "-F", "ip").stdout
        self.assertEqual([int(ip, 16) for ip in ips.split()], list(range(1, 6001)))
        self.assertIn("cycles", self.text("diff", "perf.data", "perf.data"))

    def test_a_damaged_or_missing_part_is_named_and_costs_only_itself(self):
        self.write_folder(sample(0), sample(0) + sample(0)[:-8], sample(0) * 4)
        for message, samples in (("perf.data/data.1 is damaged at offset 40:", 6), ("lacks the file data.1", 5)):
            result = self.skidless("report", "--summary", "--json")
            self.assertEqual((result.returncode, json.loads(result.stdout)["samples"]), (1, samples))
            self.assertIn(message, result.stderr)
            (self.folder / "perf.data/data.1").unlink(missing_ok=True)

    def test_a_file_of_counts_is_said_to_be_one(self):
        for redirection in ("-o perf.data", "-o - >perf.data"):
            made = self.command("sh", "-c", f"{require_tool('perf')} stat -e task-clock:u record {redirection} true")
            if made.returncode:
                self.skipTest(f"perf cannot count: {made.stderr.strip()}")
            for reader in (*READERS, "diff perf.data perf.data"):
                result = self.skidless(*reader.split())
                self.assertEqual((result.returncode, result.stdout), (1, ""))
                self.assertIn("holds the counts of 'perf stat record'", result.stderr)


if __name__ == "__main__":
    main()
