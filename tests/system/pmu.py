"""What the tests of the driver and the model share: a recording with the driver's side of it."""

import json
from collections import namedtuple

from support import TestCase

Access = namedtuple("Access", "kind msr value")  # kind is "R" or "W"


class PmuCase(TestCase):
    def record_on(self, cpu, *arguments):
        """As record(). The driver's statistics are left in self.driver."""
        samples = self.record("--model", cpu, "--driver-stats", "driver.json", *arguments)
        self.driver = json.loads((self.folder / "driver.json").read_text())
        return samples

    def trace_on(self, cpu, *arguments):
        """As record_on(). The register accesses are left in self.accesses."""
        samples = self.record_on(cpu, "--trace-msr", "msr.txt", *arguments)
        rows = (line.split() for line in (self.folder / "msr.txt").read_text().splitlines())
        self.accesses = [Access(kind, int(msr, 16), int(value, 16)) for kind, msr, value in rows]
        return samples

    def writes_to(self, msr):
        return [access.value for access in self.accesses if access[:2] == ("W", msr)]

    def refusal(self, *arguments):
        """What `record ARGUMENTS` says as it refuses to start a program."""
        result = self.skidless("record", *arguments, "touch", "ran")
        self.assertEqual(result.returncode, 125, result.stderr)
        self.assertEqual(list(self.folder.iterdir()), [])
        return result.stderr
