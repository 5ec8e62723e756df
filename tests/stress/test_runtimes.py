"""Runtimes with threads, JITs and garbage collection, a browser and a database give native output
run after run."""

from native import NativeCase
from real_software import STAT_AND_BRANCHES, RealSoftware
from support import MODES, WINDOWS, a_test_for_each, main

RUNS = 20
REPEATED = (["record", "-b"], WINDOWS)
OTHERS = [mode for mode in MODES if mode not in REPEATED] + [
    ["record", "--call-graph", "lbr"], ["record", "--intr-regs=ax"]]


@a_test_for_each(["go", "java", "node"])
class Runtimes(NativeCase):
    def check(self, name):
        command = getattr(self, name)()
        self.assert_native(*command, modes=REPEATED, runs=RUNS)
        self.assert_native(*command, modes=OTHERS)


class Others(RealSoftware):
    def test_luajit(self):
        self.check_luajit(runs=100)

    def test_chromium_in_its_sandbox(self):
        self.check_chromium(STAT_AND_BRANCHES)

    def test_postgresql_under_pgbench(self):
        self.check_postgresql(transactions=5000)


if __name__ == "__main__":
    main()
