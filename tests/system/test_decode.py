"""skidless decode: every format, damaged buffers, long ones and garbled ones."""

import json
import random
import re
import struct

from support import SKIDLESS, TestCase, main


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def filler(size):
    return words(size, 0).ljust(size, b"\xee")


# Word n of each of these holds n, where its value is free.
FIXED = words(*range(25))
ADAPTIVE = words(0x0238_0009_0100_003F, *range(1, 64), 0x2_0000_0201, 3, *range(66, 71))
BASIC = words(0x0020_0000_0000_0000, 0x401000, 1, 2)
ARCH_BASIC = words(0x8000_0000_4000_0040, 0, 0x401000, 1, 2, 0, 0, 0)
FRAGMENTS = (words(0xC000_0000_C000_0080, 0, 2, 3, 4, 0x10005, *range(6, 16)) + filler(32)
             + words(0x2002_0110_4000_02D0, 0, *range(2, 86), 0x4, 0, 88, 0))


class Decode(TestCase):
    def decode(self, data, *arguments):
        (self.folder / "pebs.bin").write_bytes(data)
        return self.skidless("decode", "-i", "pebs.bin", *arguments)

    def records(self, data, *arguments):
        result = self.decode(data, "--json", *arguments)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return json.loads(result.stdout)["records"]

    def test_each_fixed_format_adds_its_fields(self):
        added = [{}, {"status": "0x12"}, {"status": "0x12", "ip": "0x16"},
                 {"counters": "0x12", "ip": "0x16", "tsc": "0x18"}]
        for number, size in enumerate((144, 176, 192, 200)):
            with self.subTest(number):
                _, record = self.records(FIXED[:size] * 2, "--format", number)
                registers = record.pop("registers")
                self.assertEqual([registers[name] for name in ("rip", "rbx", "rsp", "r15")],
                                 ["0x1", "0x3", "0x9", "0x11"])
                self.assertEqual(list(record.pop("memory", {}).values()),
                                 ["0x13", "0x14", "0x15", "0x17"][:(0, 3, 4, 4)[number]])
                self.assertEqual(record, {"offset": size, "size": size} | added[number])

    def test_an_adaptive_record_shows_every_group(self):
        (record,) = self.records(ADAPTIVE, "--model", "lnl")
        self.assertEqual((record["retire_latency"], record["memory"]["address"]), (9, "0x4"))
        self.assertEqual(record["registers"]["rbx"], "0xd")
        self.assertEqual(int(record["xmm"]["xmm15"], 16), 57 << 64 | 56)
        self.assertEqual(record["lbr"][1], {"from": "0x3d", "to": "0x3e", "info": "0x3f"})
        self.assertEqual(record["snapshot"], {"gp0": "0x42", "gp9": "0x43", "fixed1": "0x44",
                                              "slots": "0x45", "metrics": "0x46"})

    def test_fragments_and_filler_make_one_record(self):
        first, second = self.records(FRAGMENTS + ARCH_BASIC + filler(16) + bytes(40),
                                     "--format", " ARCH ")
        self.assertEqual((first["fragments"], first["retire_latency"]), (2, 5))
        self.assertEqual((len(first["lbr"]), first["snapshot"]), (8, {"gp2": "0x58"}))
        self.assertEqual(second["offset"], len(FRAGMENTS))

    def test_the_text_has_the_values_of_the_json(self):
        text = self.decode(ADAPTIVE, "--model", "lnl").stdout
        self.assertRegex(text, "^record 0: offset=0 size=568 ip=0x1 counters=0x2 tsc=0x3")
        self.assertEqual(re.findall(r"(\w+)=(0x\w+)", text), re.findall(
            r'"(\w+)": "(0x\w+)"', json.dumps(self.records(ADAPTIVE, "--model", "lnl"))))

    def test_the_records_before_a_damaged_one_are_printed(self):
        cases = [("4", BASIC, BASIC[:9], "ends inside"), ("4", BASIC, bytes(32), "its size"),
                 ("5", BASIC, ADAPTIVE, "groups"), ("arch", ARCH_BASIC, FRAGMENTS[:128], "inside"),
                 ("arch", ARCH_BASIC, bytes(16) + ARCH_BASIC, "more data follows"),
                 ("arch", ARCH_BASIC, FRAGMENTS[:128] + filler(4096) * 300, "longer than 1 MiB")]
        for name, good, bad, cause in cases:
            with self.subTest(cause):
                result = self.decode(good * 2 + bad, "--format", name)
                self.assertEqual((result.returncode, result.stdout.count("record")), (1, 2))
                self.assertRegex(result.stderr, f"at offset {2 * len(good)} .*{cause}")

    def test_a_long_stream_crosses_windows(self):
        count = 4000
        (self.folder / "long.bin").write_bytes((filler(16) + FRAGMENTS) * count)
        with open(self.folder / "long.bin", "rb") as stream:
            text = self.succeed(SKIDLESS, "decode", "--model", "ptl", "-i", "-", stdin=stream).stdout
        size = 16 + len(FRAGMENTS)
        self.assertEqual(re.findall(r"offset=(\d+)", text), [str(size * i) for i in range(count)])

    def test_an_empty_buffer_has_no_records(self):
        self.assertEqual(self.records(b""), [])

    def test_bad_usage_and_unreadable_files_are_named(self):
        for arguments, status, message in [([], 2, "-i FILE"), (["-i", "none"], 1, "No such file"),
                                           (["-i", "."], 1, "Is a directory"),
                                           (["--format", "7"], 2, "0 to 6 or arch")]:
            with self.subTest(arguments):
                result = self.skidless("decode", *arguments)
                self.assertEqual(result.returncode, status)
                self.assertIn(message, result.stderr)

    def test_garbled_buffers_give_whole_records_and_then_an_offset(self):
        draws = random.Random(4)
        seeds = [("1", FIXED), ("6", BASIC + ADAPTIVE), ("arch", ARCH_BASIC + FRAGMENTS)]
        for _ in range(150):
            name, seed = draws.choice(seeds)
            data = bytearray(seed * 3)
            for _ in range(draws.randrange(1, 4)):
                start = draws.choice((0, 32, 64, 192, 224, draws.randrange(len(seed))))
                data[len(seed) + start + draws.randrange(8)] ^= 1 << draws.randrange(8)
            del data[draws.randrange(2 * len(data)):]
            result = self.decode(data, "--json", "--format", name)
            output = json.loads(result.stdout)
            self.assertEqual(result.returncode, 1 if output["error"] else 0, result.stderr)
            self.assertEqual(sum(record["size"] for record in output["records"]),
                             output["error"]["offset"] if output["error"] else len(data))


if __name__ == "__main__":
    main()
