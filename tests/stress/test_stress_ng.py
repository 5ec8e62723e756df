"""stress-ng's stressors check their own results in every mode."""

import re

from support import MODES, WINDOWS, TestCase, a_test_for_each, main, require_tool

STRESSORS = {
    "cpu": "cpu bsearch context far-branch fp-error funccall longjmp matrix qsort str vecmath",
    "memory": "brk madvise malloc memcpy memfd mincore mlock mmap mmapfixed mprotect mremap shm "
              "shm-sysv stack vm",
    "signals": "alarm itimer kill sigabrt sigchld sigfd sigfpe signal signest sigpending sigpipe "
               "sigq sigrt sigsegv sigsuspend sigtrap timer",
    "threads": "clone exit-group fork futex mutex pthread sem switch vfork wait yield",
    "files": "copy-file dup fallocate fcntl fifo flock hdd open pipe poll rename seek sendfile "
             "splice tee",
}
# These do what docs/commands.md says runs natively. The others must be followed throughout.
RUN_NATIVELY = {"clone": "CLONE_UNTRACED", "sigsegv": "rdtsc"}


@a_test_for_each(" ".join(STRESSORS.values()).split())
class StressNg(TestCase):
    def check(self, name):
        argv = (require_tool("stress-ng"), f"--{name}", 2, "--verify", "--timeout", 1)
        native = self.command(*argv)
        if native.returncode or "skip" in native.stderr:
            self.skipTest(f"it does not run natively here: {native.stderr}")
        for mode in (*MODES, WINDOWS):
            with self.subTest(" ".join(mode)):
                result = self.skidless(*mode, "-o", "results", *argv)
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertNotIn("fail:", result.stderr)
                for cause in re.findall("ran natively: (.*)", result.stderr):
                    self.assertIn(RUN_NATIVELY.get(name, "no cause"), cause)
                (self.folder / "results").unlink()


if __name__ == "__main__":
    main()
