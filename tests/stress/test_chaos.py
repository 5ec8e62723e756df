"""Threads, forks and execs that are killed at random moments cause no crash, hang or false warning."""

from support import MODES, WINDOWS, TestCase, main, program

SECONDS = 20


class Chaos(TestCase):
    def test_every_mode(self):
        for mode in (*MODES, WINDOWS):
            with self.subTest(" ".join(mode)):
                result = self.skidless(*mode, "-o", "results", program("parts/chaos"), SECONDS)
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertNotRegex(result.stderr, r"(?m)^(?!skidless: ).|ran natively")
                (self.folder / "results").unlink()


if __name__ == "__main__":
    main()
