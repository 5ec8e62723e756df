"""Random programs give the output, counts, samples and branch stacks of a single-stepped run.

SKIDLESS_SEEDS=N tries more of them.
"""

import os
import random

from random_program import random_program
from stepping import EVENTS, FILTERS, SteppingCase
from support import MODES, SKIDLESS, SOURCES, a_test_for_each, main

SEEDS = int(os.environ.get("SKIDLESS_SEEDS", 12))


@a_test_for_each(range(SEEDS))
class Seed(SteppingCase):
    def check(self, seed):
        path, choices = self.folder / "random", random.Random(seed)
        (self.folder / "random.S").write_text(random_program(seed))
        self.succeed("gcc", "-nostdlib", "-static", "-I", SOURCES, "-o", path, "random.S")
        stepped = self.step(path)

        for mode in (*MODES, ["record"]):
            with self.subTest(mode):
                result = self.succeed(SKIDLESS, *mode, path)
                self.assertEqual(result.stdout, stepped.stdout)
                self.assertNotIn("ran natively", result.stderr)
        self.assert_counts(path, stepped)

        for event in ("instructions", choices.choice(list(EVENTS))):
            self.assert_event_samples(path, stepped, event, choices.randint(65, 150))
        self.assert_branch_stacks(path, stepped, "any", choices.randint(1, 40))
        for branch_filter in ("any", choices.choice(list(FILTERS))):
            self.assert_branch_stacks(path, stepped, branch_filter, choices.randint(96, 150),
                                      flags=False)


if __name__ == "__main__":
    main()
