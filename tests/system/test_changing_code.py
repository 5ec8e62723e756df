"""Code that is made or changed at run time is counted, sampled and named like any other.

Whether it also runs as it does natively is for test_hazards.py and test_runtimes.py.
"""

import os
import re
import resource
import subprocess
from pathlib import Path

from support import MODES, SKIDLESS, TestCase, main, program, require_tool
from test_exact_counts import on_paper

HOT_SCRIPT = """
function hottest(n) {
    let sum = 0;
    for (let i = 0; i < n; i++) sum = (sum * 31 + i) % 1000003;
    return sum;
}
for (let i = 0; i < 3000; i++) hottest(30000);
console.log(process.pid);
"""


def shrink_cache():
    """It takes a sixteenth of the address limit."""
    resource.setrlimit(resource.RLIMIT_AS, (200 << 20, 200 << 20))


class ChangingCode(TestCase):
    def test_counts_are_exact_even_if_the_cache_fills(self):
        expected = on_paper("rewrites")
        for extra in ([], ["-e", "branch-misses"]):
            for limit in (None, shrink_cache):
                with self.subTest(extra=extra, limit=limit):
                    counts = self.stat("-e", ",".join(expected), *extra, program("exact/rewrites"),
                                       preexec_fn=limit)
                    counts.pop("branch-misses", None)
                    self.assertEqual(counts, expected)

    def test_samples_fall_on_the_same_instructions_even_if_the_cache_fills(self):
        for limit in (None, shrink_cache):
            with self.subTest(limit=limit):
                samples = self.record("-e", "instructions:upp", "-c", 108 * 7,
                                      program("exact/rewrites"), preexec_fn=limit)
                self.assertEqual(len(samples), 5000 // 7)
                self.assertEqual(len({sample.ip for sample in samples}), 1)

    def test_threads_stay_in_a_cache_that_fills(self):
        for mode in MODES:
            with self.subTest(" ".join(mode)):
                result = self.succeed(SKIDLESS, *mode, "-o", "results",
                                      program("parts/prolific_jit"), preexec_fn=shrink_cache)
                self.assertNotIn("ran natively", result.stderr)

    def test_a_small_function_takes_little_memory(self):
        def peak(functions):
            process = subprocess.Popen([SKIDLESS, "stat", "-o", self.folder / "results",
                                        program("parts/many_functions"), str(functions)])
            _, process.returncode, usage = os.wait4(process.pid, 0)
            self.assertEqual(process.returncode, 0)
            return usage.ru_maxrss * 1024

        self.assertLess((peak(150_000) - peak(30_000)) / 120_000, 420)

    def test_a_perf_map_names_the_code_of_node(self):
        node, perf = require_tool("node"), require_tool("perf")
        for options in ([], ["--windows=50"]):
            with self.subTest(options):
                pid = self.succeed(SKIDLESS, "record", "-b", *options, node, "--perf-basic-prof",
                                   "-e", HOT_SCRIPT).stdout
                self.addCleanup(Path(f"/tmp/perf-{int(pid)}.map").unlink)
                for reader in ([SKIDLESS, "report"], [perf, "report", "--stdio", "--no-branch-stack"]):
                    text = self.succeed(*reader).stdout
                    self.assertRegex(re.search(r"(?m)^ *[\d.]+%.*", text)[0], r"\[JIT\].*hottest")


if __name__ == "__main__":
    main()
