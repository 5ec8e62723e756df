"""Go, Java and Node, with threads and garbage collection, give native output run after run."""

from native import NativeCase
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


if __name__ == "__main__":
    main()
