"""More events than counters, on every CPU: several PMUs by default, and turns on request."""

import json

from support import CPUS, SKIDLESS, TestCase, a_test_for_each, main, program

MANY = ["branches", "calls", "returns", "loads", "stores", "conditional-branches"] * 2


@a_test_for_each(CPUS)
class EveryCpu(TestCase):
    def check(self, cpu):
        wanted = self.stat(program("cli/calls"))
        found = self.stat("--model", cpu, program("cli/calls"))
        self.assertGreaterEqual(len(found), 8)
        self.assertEqual(found, {name: wanted[name] for name in found})


class Turns(TestCase):
    def events(self, *options):
        self.succeed(SKIDLESS, "stat", "--json", "-o", "out", *options, program("cli/hot"))
        return json.loads((self.folder / "out").read_text())["events"]

    def test_counts_are_unscaled_by_default_and_estimated_on_request(self):
        exact = self.events("--model", "skx", "-e", ",".join(MANY))
        self.assertEqual({(event["kind"], event["percent_running"]) for event in exact},
                         {("exact", 100)})
        rotated = self.events("--model", "skx", "--multiplex", "-e", ",".join(MANY))
        for estimate, true in zip(rotated, exact):
            self.assertEqual(estimate["kind"], "estimated")
            self.assertAlmostEqual(estimate["percent_running"], 100 * 4 / 12, delta=8)
        self.assertAlmostEqual(rotated[0]["count"] / exact[0]["count"], 1, delta=0.05)
        self.assertNotEqual(rotated[0]["count"], exact[0]["count"])

    def test_a_pinned_event_stays_on_and_can_keep_a_group_off(self):
        pinned, *group = self.events("--model", "knl", "--multiplex", "-e", "loads:D,{calls,stores}")
        self.assertEqual((pinned["kind"], pinned["count"]),
                         ("exact", self.events("-e", "loads")[0]["count"]))
        self.assertEqual([(event["count"], event["percent_running"]) for event in group],
                         [(None, 0)] * 2)

    def test_a_group_that_can_never_fit_is_refused(self):
        for command in (["stat", "--multiplex"], ["record"]):
            result = self.skidless(*command, "--model", "knl", "-e", "{calls,loads,stores}", "true")
            self.assertEqual(result.returncode, 125)
            self.assertRegex(result.stderr, "'stores': it does not fit")

    def test_record_takes_turns_and_says_so(self):
        options = ["--model", "knl", "-e", "branches,instructions:pp,calls:pp", "-c", 1009]
        result = self.succeed(SKIDLESS, "record", *options, program("cli/hot"))
        self.assertRegex(result.stderr, r"calls:pp, exact, on a counter \d\d% of the time")
        self.assertEqual({s.event for s in self.record(*options, program("cli/hot"))}, {0, 1, 2})


if __name__ == "__main__":
    main()
