"""skidless script, held against perf script on our recordings, perf's and other people's."""

import json
import os
import re
import struct
import subprocess

from support import CHECKOUT, SKIDLESS, TestCase, a_test_for_each, main, require_tool

CORPUS = CHECKOUT.parent / "shared/corpus"
COMMON = "comm,pid,tid,time,period,event,ip"
LOOP = "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"
# Without the C library, whose aliases and stubs perf names otherwise than we do.
SOURCE = """#include <linux/prctl.h>
#include <sys/syscall.h>
#define CALL(number, a, b) \\
    { long n = number; __asm__ volatile("syscall" : "+a"(n) : "D"(a), "S"(b) : "rcx", "r11"); }
volatile long cells[4096];
__attribute__((noinline)) void leaf(int i) { cells[i * 67 % 4096] += i; }
__attribute__((noinline)) void work(void) { for (int i = 0; i < 40000; i++) leaf(i); }
__attribute__((noinline)) int main(void)
{ work(); CALL(SYS_prctl, PR_SET_NAME, "a\\033[2Jb"); work(); return 0; }
void _start(void) { CALL(SYS_exit, main(), 0); }
"""


def words(text):
    """Later versions of perf have other spacing, and end a branch with its speculation."""
    text = re.sub(r"(/[MP-]/[X-]/[A-]/\d+/\w*)/[\w-]+", r"\1", text)
    return [line.replace(" (", "(").split() for line in text.splitlines()]


class Case(TestCase):
    def script(self, *arguments, **options):
        return self.succeed(SKIDLESS, "script", *arguments, **options).stdout

    def samples(self, *arguments):
        return json.loads(self.script("--json", *arguments))["samples"]

    def check_against_perf(self, *arguments):
        theirs = self.succeed(require_tool("perf"), "script", "-f", "--no-itrace", *arguments)
        ours, theirs = words(self.script(*arguments)), words(theirs.stdout)
        self.assertTrue(any(ours))
        for our_line, their_line in zip(ours, theirs):
            self.assertEqual(our_line, their_line)
        self.assertEqual(len(ours), len(theirs))


class Ours(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "prog.c").write_text(SOURCE)
        self.succeed(require_tool("cc"), "-O1", "-g", "-static", "-nostdlib", "prog.c", "-o", "prog")

    def sample(self, *options):
        return self.record("-c", 2003, *options, "--", "./prog")

    def test_fields_equal_those_of_perf(self):
        self.sample("-b", "--intr-regs=ax,sp,r12")
        for fields in ("-comm", "pid,tid,time,period,event,ip,sym,symoff,dso", "misc,ip", "iregs",
                       "brstack,dso"):
            with self.subTest(fields):
                self.check_against_perf("-i", "perf.data", "--ns", "-F", fields)

    def test_names_of_branches_and_callers_equal_those_of_perf(self):
        self.sample("-b")
        self.check_against_perf("-i", "perf.data", "--comm", "prog", "-F", "brstacksym")
        self.sample("--call-graph", "lbr")
        ours = words(self.script("-F", "ip,sym"))
        theirs = self.succeed(require_tool("perf"), "script", "-i", "perf.data", "-F", "ip,sym")
        # perf 6.1 gives a caller as an offset in its file, and later versions as an address.
        self.assertEqual([line[1:] for line in ours], [line[1:] for line in words(theirs.stdout)])
        self.assertIn("main", self.script("-F", "ip,sym"))
        self.assertEqual({len(s["callchain"]) for s in self.samples("--max-stack", 1)}, {1})
        self.assertFalse(any("callchain" in sample for sample in self.samples("-G")))

    def test_memory_fields_equal_those_of_perf(self):
        self.succeed(SKIDLESS, "mem", "record", "--ldlat", 3, "-c", 211, "--", "./prog")
        self.check_against_perf("-i", "perf.data", "-F", "event,addr,weight")

    def test_json_has_the_values_of_the_file(self):
        expected = [(s.tid, s.time, s.ip, [(b.source, b.target) for b in s.branches])
                    for s in self.sample("-b")]
        found = [(s["tid"], s["time"], int(s["ip"], 16),
                  [(int(b["from"]["ip"], 16), int(b["to"]["ip"], 16)) for b in s["brstack"]])
                 for s in self.samples("-F", "tid,time,ip,brstack")]
        self.assertEqual(found, expected)

    def test_a_name_cannot_steer_the_terminal(self):
        self.sample()
        self.assertEqual({sample["comm"] for sample in self.samples()}, {"prog", "a\033[2Jb"})
        self.assertNotIn("\033", self.script())

    def test_fields_are_taken_as_typed(self):
        self.sample()
        self.assertEqual(self.script("-F", " IP, Sym "), self.script("-F", "ip", "-F", "+sym"))
        for fields, status, message in (("ip,nonsense", 2, "no field 'nonsense'"),
                                        ("brstack", 1, "'skidless record -b' gives it")):
            run = self.skidless("script", "-F", fields)
            self.assertEqual((run.returncode, run.stdout), (status, ""))
            self.assertIn(message, run.stderr)

    def test_a_full_disk_is_an_error(self):
        self.sample()
        with open("/dev/full", "wb") as full:
            run = self.skidless("script", stdout=full)
        self.assertEqual(run.returncode, 1)
        self.assertIn("No space left", run.stderr)

    def test_a_cut_file_gives_its_start_and_the_offset(self):
        self.sample()
        whole, data = self.script("-F", "time,ip"), (self.folder / "perf.data").read_bytes()
        (self.folder / "cut.data").write_bytes(data[:len(data) // 2])
        run = self.skidless("script", "-F", "time,ip", "-i", "cut.data")
        self.assertEqual(run.returncode, 1)
        self.assertIn(f"damaged at offset {len(data) // 2}", run.stderr)
        self.assertTrue(run.stdout and whole.startswith(run.stdout))
        run = self.skidless("script", "--json", "-i", "cut.data")
        self.assertEqual(run.returncode, 1)
        self.assertTrue(json.loads(run.stdout)["samples"])

    def test_a_file_that_shrinks_under_us_is_reported(self):
        """A full pipe holds script near the start. Only whole pages past the end raise SIGBUS."""
        self.record("-b", "-e", "instructions:upp", "-c", 211, "--", "./prog")
        path, command = self.folder / "perf.data", [SKIDLESS, "script", "-F", "ip,brstack"]
        data, whole = path.read_bytes(), self.script(*command[2:]).encode()
        self.assertGreater(len(data), 1 << 20)
        for size in (0, len(data) // 8192 * 4096, len(data) // 2 + 3, len(data) - 8):
            path.write_bytes(data)
            with subprocess.Popen(command, cwd=self.folder, bufsize=0, stdout=subprocess.PIPE,
                                  stderr=subprocess.PIPE) as run:
                first = run.stdout.read(1)
                os.truncate(path, size)
                rest, errors = run.communicate(timeout=20)
            self.assertEqual(run.returncode, 1)
            self.assertIn(f"offset {size}: it was cut short while it was read", errors.decode())
            good = (first + rest).splitlines()[:-1]  # the cut may fall within the last
            self.assertTrue(good and good == whole.splitlines()[:len(good)])


class Made(Case):
    def test_every_size_of_attr(self):
        def record(kind, body):
            return struct.pack("<IHH", kind, 2, 8 + len(body)) + body

        for size in (*range(64, 152, 8), 512):
            attr = struct.pack("<II3Q", 1, size, 0, 1000, 1).ljust(size, b"\0")  # samples have an IP
            (self.folder / "perf.data").write_bytes(
                b"PERFILE2" + struct.pack("<Q", 16) + record(64, attr + bytes(8)) +
                record(200, b"unknown!") + record(9, struct.pack("<Q", 0xabc)))
            self.assertEqual(self.script("-F", "period,ip").split(), ["1000", "abc"], size)


class Perfs(Case):
    """perf samples its clock, which needs no PMU."""

    def sample(self, *options):
        run = self.command(require_tool("perf"), "record", "-N", "-e", "cpu-clock:u", *options, "-o",
                           "perf.data", "--", "sh", "-c", f"({LOOP}) & {LOOP}; wait")
        if run.returncode:
            self.skipTest(f"perf cannot record: {run.stderr.strip()}")

    def test_the_buffers_of_all_cpus_come_in_the_order_of_time(self):
        for options in ([], ["-z"]):
            self.sample(*options)
            times = [sample["time"] for sample in self.samples()]
            self.assertEqual(times, sorted(times))
            self.check_against_perf("-i", "perf.data", "--ns", "-F", COMMON + ",dso")

    def test_a_folder_of_threads_is_read(self):
        for options in ([], ["-z"]):
            self.sample("--threads", *options)
            self.assertTrue(self.samples())
            self.check_against_perf("-i", "perf.data", "--ns", "-F", COMMON + ",dso")


OTHERS = {
    "branch-arm-hw-index": "cpu,brstack",
    "hybrid-rpl": COMMON + ",dso",
    "i686-six-events": COMMON + ",cpu,dso",
    "intel-pt-mixed": COMMON + ",dso",
    "lbr-amd-spec": COMMON + ",brstack",
    "lbr-cfl-callstack": COMMON + ",brstackoff",
    "lbr-skl-cycles": COMMON + ",brstack,dso",
    "lbr-snb-raw-callchain": COMMON + ",cpu,brstack",
    "mem-cml-c2c-stores": "event,addr,data_src,weight,phys_addr",
    "mem-ivb-4socket": "addr,data_src,weight",
    "mem-skx-weight-struct": "comm,addr,weight,ins_lat",
    "pebs-hsw-lost-samples": COMMON,
    "pipe-group": COMMON + ",dso",
    "zstd-dwarf": COMMON + ",dso,uregs",
    "zstd-pipe": COMMON + ",dso",
}


@a_test_for_each(OTHERS)
class Others(Case):
    def setUp(self):
        super().setUp()
        if not CORPUS.is_dir():
            self.skipTest(f"there is no {CORPUS}")

    def check(self, name):
        self.check_against_perf("-i", CORPUS / f"{name}.data", "-G", "-F", OTHERS[name])

    def test_a_pipe_gives_what_its_file_does(self):
        for name in ("pipe-group", "zstd-pipe", "zstd2-file"):
            path = CORPUS / f"{name}.data"
            with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
                self.assertEqual(self.script("-i", "-", stdin=cat.stdout), self.script("-i", path))

    def test_filters_keep_what_those_of_perf_do(self):
        path = CORPUS / "i686-six-events.data"
        samples = self.samples("-i", path, "-F", "+pid")
        middle = samples[len(samples) // 2]
        time = "%d.%09d" % divmod(middle["time"], 10 ** 9)
        for option, value in (("--comm", middle["comm"]), ("--pid", middle["pid"]),
                              ("--tid", middle["tid"]), ("--cpu", "1-2"),
                              ("--time", f"{time},"), ("--time", f",{time}")):
            with self.subTest(option, value=value):
                self.check_against_perf("-i", path, "-F", COMMON, option, value)

    def test_a_group_gives_a_line_for_each_counter(self):
        events = self.script("-i", CORPUS / "group-read-lost.data", "-F", "event").split()
        self.assertEqual(events, ["cycles:", "instructions:"] * 34)


if __name__ == "__main__":
    main()
