"""Runs one program under one tool, within a time limit, and checks that it behaved as natively."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

TITLES = {"stat": "stat", "record": "record -b", "stacks": "record -g", "detailed": "stat -d",
          "mem": "mem record", "windows": "--windows", "cachegrind": "cachegrind"}
TOOLS = tuple(TITLES)
MEMORY_TOOLS = ("detailed", "mem")  # those that model the caches
ENVIRONMENT = {"PYTHONHASHSEED": "0", "SKIDLESS_PMU": "model"}
KERNEL_SAMPLING = ("-e", "cpu-clock:u", "-F", "20000")
WATCH_SECONDS = 0.01

Watcher = Callable[[int], None]


class RunFailed(Exception):
    pass


@dataclass
class Runner:
    build: Path
    folder: Path  # holds the inputs, and is where programs run
    timeout: float
    native_outputs: dict[tuple[str, ...], bytes] = field(default_factory=dict)

    def tool(self, name: str) -> list[str]:
        """The words that go before a program. Recordings go to perf.data."""
        skidless = str(self.build / "skidless")
        words: dict[str, list[str]] = {
            "native": [],
            "stat": [skidless, "stat"],
            "record": [skidless, "record", "-b"],
            "windows": [skidless, "record", "-b", "--windows"],
            "stacks": [skidless, "record", "--call-graph", "lbr"],
            "detailed": [skidless, "stat", "-d"],
            "mem": [skidless, "mem", "record"],
            "hardware": [skidless, "record", "--pmu", "hardware", *KERNEL_SAMPLING],
            # It would otherwise copy each library to ~/.debug, and wait a second for BPF events.
            "perf": ["perf", "record", "--no-buildid-cache", "--no-bpf-event", *KERNEL_SAMPLING],
            "cachegrind": ["valgrind", "--tool=cachegrind", "--cache-sim=yes", "--branch-sim=yes"],
        }
        return words[name]

    def run(self, tool: Sequence[str], program: Sequence[str],
            watch: Watcher | None = None) -> float:
        """Returns the wall time in seconds. watch(pid) is called often while the tool runs."""
        key = tuple(program)
        if key not in self.native_outputs:  # this also warms the page cache
            self.native_outputs[key] = self._execute(program, None)[1]
        seconds, output = self._execute([*tool, *program], watch)
        if output != self.native_outputs[key]:
            raise RunFailed(f"{' '.join([*tool, *program])}: its output is not the native one")
        return seconds

    def time(self, argv: Sequence[str]) -> float:
        """The wall time of a command whose output is thrown away."""
        return self._execute(argv, None, os.devnull)[0]

    def _execute(self, argv: Sequence[str], watch: Watcher | None,
                 output: str = "stdout") -> tuple[float, bytes]:
        stdout, stderr = self.folder / output, self.folder / "stderr"
        with stdout.open("wb") as out, stderr.open("wb") as err:
            start = time.perf_counter()
            process = subprocess.Popen(argv, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=out,
                                       stderr=err, env={**os.environ, **ENVIRONMENT},
                                       start_new_session=True)
        try:
            ended = wait_for_end(process.pid, start + self.timeout, watch)
            seconds = time.perf_counter() - start
        finally:
            os.killpg(process.pid, signal.SIGKILL)  # not yet reaped, so the group is still ours
            status = process.wait()
        if not ended:
            raise RunFailed(f"{' '.join(argv)}: still running after {self.timeout:g} s")
        if status:
            raise RunFailed(f"{' '.join(argv)}: exit status {status}\n"
                            + stderr.read_text(errors="replace"))
        return seconds, stdout.read_bytes()


def wait_for_end(pid: int, deadline: float, watch: Watcher | None) -> bool:
    """Popen.wait() with a timeout polls, which would add up to 50 ms to a timing."""
    pidfd = os.pidfd_open(pid)
    try:
        while (left := deadline - time.perf_counter()) > 0:
            if select.select([pidfd], [], [], WATCH_SECONDS if watch else left)[0]:
                return True
            if watch:
                watch(pid)
        return False
    finally:
        os.close(pidfd)
