"""Rounds of attaching to a busy server, for the quick tests and the long ones."""

import os
import random
import re
import select
import signal
import subprocess
import time
from pathlib import Path

from support import SKIDLESS, SKIPPED, SOME_WINDOWS, TIMEOUT, TestCase, program

OUR_MEMORY = re.compile(r"(?m)^555[45][0-4][0-9a-f]{7}-|SYSV|memfd:skidless")
CAP_SYS_ADMIN = 21
WAYS = (["--windows=50"], ["--no-windows"])


def wait_until(condition, what):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"never came true: {what}")
        time.sleep(0.001)


def tracers(pid):
    found = set()
    for task in Path(f"/proc/{pid}/task").iterdir():
        try:
            found.add(int(re.search(r"TracerPid:\s*(\d+)", (task / "status").read_text())[1]))
        except (FileNotFoundError, ProcessLookupError):
            pass
    return found - {0}


def has_our_memory(pid):
    return bool(OUR_MEMORY.search(Path(f"/proc/{pid}/maps").read_text()))


def descriptors(pid):
    return {path.name: os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()}


def status(pid, field):
    return re.search(rf"(?m)^{field}:\s*(\S+)", Path(f"/proc/{pid}/status").read_text())[1]


def children(pid):
    listing = subprocess.run(["pgrep", "-P", str(pid)], stdout=subprocess.PIPE, check=False)
    return [int(child) for child in listing.stdout.split()]


def wait_until_handled(pid):
    """Until the process has taken the signals that were sent to it, and has gone back to sleep."""
    wait_until(lambda: not int(status(pid, "ShdPnd"), 16), "it has taken the signal")
    wait_until(lambda: status(pid, "State") == "S", "it has acted on the signal")


class AttachingTest(TestCase):
    def setUp(self):
        super().setUp()
        self.require_attaching(os.geteuid())

    def require_attaching(self, user):
        scope = Path("/proc/sys/kernel/yama/ptrace_scope")
        if user and scope.exists() and int(scope.read_text()):
            self.skipTest("kernel.yama.ptrace_scope lets only root attach")

    def require_reading_filters(self):
        if not int(status("self", "CapEff"), 16) >> CAP_SYS_ADMIN & 1 or status("self", "Seccomp") != "0":
            self.skipTest("reading a seccomp filter takes CAP_SYS_ADMIN, and no filter of our own")

    def start(self, *argv, **options):
        process = subprocess.Popen([str(word) for word in argv], cwd=self.folder, text=True,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def start_busy(self, *argv, confine=""):
        """@confine has the words of programs/windows/confine.h."""
        server = self.start("env", f"CONFINE={confine}", *argv)
        line = server.stdout.readline()
        if not line and server.wait() == SKIPPED:
            self.skipTest(server.stderr.read())
        self.assertEqual(line, "busy\n", line or server.stderr.read())
        return server

    def start_server(self, name="windows/server", confine=""):
        return self.start_busy(program(name), confine=confine)

    def check_alive(self, server):
        if server.poll() is not None:
            self.fail(f"the server ended with {server.returncode}: {server.stderr.read()}")

    def check_untouched(self, server, pid=None):
        self.check_alive(server)
        self.assertEqual(tracers(pid or server.pid), set())
        self.assertFalse(has_our_memory(pid or server.pid))

    def finish(self, server):
        _, errors = server.communicate(timeout=TIMEOUT)
        self.assertEqual((server.returncode, errors), (0, ""))

    def attach_and_detach(self, rounds):
        server, rng = self.start_server(), random.Random(1)
        messages = ""
        for number in range(rounds):
            messages += self.succeed(SKIDLESS, "record", "-b", "-p", server.pid, *WAYS[number % 2],
                                     "--duration", f"{rng.randint(1, 30)}ms").stderr
            self.check_untouched(server)
        self.assertRegex(messages, SOME_WINDOWS)
        self.finish(server)

    def attach_during_forks(self, rounds):
        server = self.start_server("windows/spawner")
        for _ in range(rounds):
            result = self.succeed(SKIDLESS, "record", "-b", "-p", server.pid, "--no-windows",
                                  "--duration", "20ms")
            self.assertNotIn("ran natively", result.stderr)
            self.check_untouched(server)
        self.finish(server)

    def kill_at_random_moments(self, rounds):
        server, rng = self.start_server(), random.Random(2)
        for number in range(rounds):
            recorder = self.start(SKIDLESS, "record", "-b", "-p", server.pid, *WAYS[number % 2],
                                  start_new_session=True)
            # Half of the moments count from its start, and half from when it is surely at work.
            if number % 4 >= 2:
                wait_until(lambda: has_our_memory(server.pid), "our memory is in the server")
            time.sleep(rng.uniform(0, 0.05))
            os.killpg(recorder.pid, signal.SIGKILL)
            recorder.communicate(timeout=TIMEOUT)  # until its child has closed the pipes too
            self.check_untouched(server)
        self.finish(server)

    def kill_the_tracer(self, server, way):
        """Kills the child that does the work, once @server, which echoes lines, runs in the cache."""
        recorder = self.start(SKIDLESS, "record", "-b", "-p", server.pid, *way)
        wait_until(lambda: has_our_memory(server.pid), "our memory is in the server")
        for _ in range(3):  # the first may have been under way, and the second is translated
            print(file=server.stdin, flush=True)
            self.assertEqual(server.stdout.readline(), "\n")
        tracer, = children(recorder.pid)
        end = os.pidfd_open(tracer)
        os.kill(tracer, signal.SIGKILL)
        select.select([end], [], [], TIMEOUT)
        os.close(end)
        recorder.communicate(timeout=TIMEOUT)
