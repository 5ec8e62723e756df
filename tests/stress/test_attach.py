"""A busy server's answers stay right through many visits, and through visits that are killed."""

from attaching import AttachingTest
from support import main

ROUNDS = 1000


class Attach(AttachingTest):
    def test_attach_and_detach(self):
        self.attach_and_detach(ROUNDS)

    def test_attach_during_forks(self):
        self.attach_during_forks(ROUNDS)

    def test_kill_at_random_moments(self):
        self.kill_at_random_moments(ROUNDS)


if __name__ == "__main__":
    main()
