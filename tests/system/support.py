"""What the system tests share: finding and running the command, and reading what it writes.

A test file derives its cases from TestCase and ends by calling main(). SKIDLESS_BUILD names the
build folder; the default is build/ in the checkout.
"""

import contextlib
import os
import re
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import unittest
from collections import namedtuple
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SKIDLESS_BUILD", CHECKOUT / "build")).resolve()
SKIDLESS = BUILD / "skidless"
SOURCES = CHECKOUT / "tests/system/programs"

TIMEOUT = 60  # seconds; it only ends a hang
SKIPPED = 77  # the exit status of a test file, or a test program, that cannot run here
NOBODY = 65534

# The engine's three ways to run a program: counting, tracing stretches and tracing everything.
MODES = (["stat"], ["record", "-b"], ["stat", "-e", "branch-misses"])
CPUS = ("snb", "knl", "skx", "icx", "spr", "gnr", "srf", "lnl", "lnl-e", "ptl", "ptl-e", "cwf")


def program(name):
    """The built form of programs/FOLDER/NAME.c, .cpp or .S, given "FOLDER/NAME"."""
    path = BUILD / "tests/system/programs" / name
    if not path.exists():
        raise AssertionError(f"{path} has not been built")
    return path


def symbols(path):
    """{name: address} for a program that is not position independent."""
    rows = (line.split() for line in run("nm", "--defined-only", path).stdout.splitlines())
    return {name: int(address, 16) for address, _, name in rows}


def require_tool(*names):
    """The path of the first of these commands that is installed. CI must have them all."""
    for name in names:
        if path := shutil.which(name):
            return path
    reason = f"{' or '.join(names)} is not installed"
    if os.environ.get("CI") == "true":
        raise AssertionError(reason)
    raise unittest.SkipTest(reason)


def run(*argv, timeout=TIMEOUT, input=None, **options):
    """Runs a command to its end and returns a CompletedProcess with its output as text.

    It has a process group of its own, so that a hang leaves nothing behind. Death by a signal is
    a negative returncode. Other options are those of Popen.
    """
    argv = [str(word) for word in argv]
    defaults = {
        "stdin": subprocess.DEVNULL if input is None else subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "errors": "backslashreplace",
        "start_new_session": True,
    }
    with subprocess.Popen(argv, **(defaults | options)) as process:
        try:
            stdout, stderr = process.communicate(input, timeout)
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)


def read_counts(text, separator=","):
    """{event: count} from the output of `stat -x`. Messages and comments are passed over."""
    rows = (line.split(separator) for line in text.splitlines())
    return {row[2]: int(row[0]) for row in rows if len(row) >= 5 and row[0].isdigit()}


Branch = namedtuple("Branch", "source target mispredicted predicted")
# event is an index into the file's events; branches come newest first.
Sample = namedtuple("Sample", "event ip pid tid time period exact branches")


class PerfData:
    """The samples of a perf.data file, in file order. Shares no code with the product."""

    RECORD_SAMPLE = 9
    MISC_EXACT_IP = 1 << 14
    SAMPLE_BRANCH_STACK = 1 << 11
    # The one-word fields of a sample in file order, each with its bit in sample_type.
    WORDS = {"identifier": 16, "ip": 0, "task": 1, "time": 2, "addr": 3, "id": 6, "stream": 9,
             "cpu": 7, "period": 8}

    def __init__(self, path):
        data = Path(path).read_bytes()
        magic, _, entry_size, attrs, attrs_size, start, size = struct.unpack_from("<8s6Q", data)
        assert magic == b"PERFILE2", f"{path} is not a perf.data file"

        self._events = {}
        for index, entry in enumerate(range(attrs, attrs + attrs_size, entry_size)):
            (sample_type,) = struct.unpack_from("<Q", data, entry + 24)
            ids, ids_size = struct.unpack_from("<2Q", data, entry + entry_size - 16)
            for identifier in struct.unpack_from(f"<{ids_size // 8}Q", data, ids):
                self._events[identifier] = index
        self._fields = [name for name, bit in self.WORDS.items() if sample_type >> bit & 1]
        self._has_branches = sample_type & self.SAMPLE_BRANCH_STACK

        self.samples = []
        offset = start
        while offset < start + size:
            kind, misc, length = struct.unpack_from("<IHH", data, offset)
            assert length >= 8, f"{path} has an empty record at {offset}"
            if kind == self.RECORD_SAMPLE:
                words = struct.unpack_from(f"<{length // 8 - 1}Q", data, offset + 8)
                self.samples.append(self._sample(misc, words))
            offset += length
        assert offset == start + size, f"the last record of {path} overruns the data"

    def _sample(self, misc, words):
        fields = dict(zip(self._fields, words))
        rest = words[len(fields):]
        branches = ()
        if self._has_branches:
            count, rest = rest[0], rest[1:]
            branches = tuple(Branch(source, target, bool(flags & 1), bool(flags & 2))
                             for source, target, flags in zip(rest[::3], rest[1::3], rest[2::3]))
            rest = rest[3 * count:]
            assert len(branches) == count, "a branch stack overruns its sample"
        assert not rest, "a sample has fields that this reader does not know"
        tid, pid = divmod(fields["task"], 1 << 32)
        return Sample(self._events[fields["identifier"]], fields["ip"], pid, tid, fields["time"],
                      fields["period"], bool(misc & self.MISC_EXACT_IP), branches)


class TestCase(unittest.TestCase):
    """A test with an empty folder of its own, self.folder, in which its commands run."""

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="skidless-test-"))
        self.addCleanup(shutil.rmtree, self.folder)

    def command(self, *argv, **options):
        """As run(), in the test's folder."""
        return run(*argv, **({"cwd": self.folder} | options))

    def succeed(self, *argv, **options):
        """As command(), and the exit status must be 0."""
        result = self.command(*argv, **options)
        self.assertEqual(result.returncode, 0, f"{' '.join(result.args)}\n{result.stderr}")
        return result

    def skidless(self, *arguments, **options):
        return self.command(SKIDLESS, *arguments, **options)

    def stat(self, *arguments, **options):
        """{event: count} from a run of `skidless stat ARGUMENTS`, which must succeed."""
        output = self.folder / "counts.csv"
        self.succeed(SKIDLESS, "stat", "-x,", "-o", output, *arguments, **options)
        return read_counts(output.read_text())

    def record(self, *arguments, **options):
        """The samples from a run of `skidless record ARGUMENTS`, which must succeed."""
        output = self.folder / "perf.data"
        self.succeed(SKIDLESS, "record", "-o", output, *arguments, **options)
        return PerfData(output).samples


def a_test_for_each(names):
    """Decorates a class, so that its check(name) becomes a test of its own for each name."""
    def add_tests(case):
        assert names, f"{case.__name__} has nothing to test"
        for name in names:
            setattr(case, "test_" + re.sub(r"\W", "_", str(name)),
                    lambda self, name=name: self.check(name))
        return case
    return add_tests


def main():
    """Runs the calling file's tests, and adds its skips to the list that CTest prints."""
    result = unittest.main(exit=False, verbosity=2).result
    if path := os.environ.get("SKIDLESS_SKIPS"):
        with open(path, "a", encoding="utf-8") as skips:
            for test, reason in result.skipped:
                name = test.id().replace("__main__", Path(sys.argv[0]).stem)
                print(f"Skipped {name}: {reason}", file=skips)
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(SKIPPED if len(result.skipped) >= result.testsRun else 0)
