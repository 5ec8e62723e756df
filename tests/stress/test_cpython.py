"""The parts of CPython's own test suite that lean on the kernel end as they do natively."""

from pathlib import Path
from xml.etree import ElementTree

from support import SKIDLESS, WINDOWS, TestCase, a_test_for_each, main, require_tool

TIMEOUT = 1200


@a_test_for_each(["signal", "threading", "subprocess", "os", "ctypes", "mmap"])
class CPython(TestCase):
    def outcomes(self, name, *prefix):
        """{test: what went wrong, or that it was skipped}"""
        report = Path(self.folder, "report.xml")
        report.unlink(missing_ok=True)
        result = self.command(*prefix, require_tool("/usr/bin/python3"), "-m", "test",
                              "--junit-xml", report, f"test_{name}", timeout=TIMEOUT)
        self.assertTrue(report.exists(), result.stdout + result.stderr)
        return {case.get("name"): {part.tag for part in case} & {"failure", "error", "skipped"}
                for case in ElementTree.parse(report).iter("testcase")}

    def check(self, name):
        if self.command(require_tool("/usr/bin/python3"), "-c", "import test.test_mmap").returncode:
            self.skipTest("libpython3.11-testsuite is not installed")
        native = self.outcomes(name)
        self.assertGreater(sum(not outcome for outcome in native.values()), 30)
        for mode in (["record", "-b"], WINDOWS):
            with self.subTest(" ".join(mode)):
                ours = self.outcomes(name, SKIDLESS, *mode, "-o", "results")
                self.assertEqual({test: ours.get(test) for test in native
                                  if ours.get(test) not in (native[test], set())}, {})


if __name__ == "__main__":
    main()
