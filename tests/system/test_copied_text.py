"""Code that a program has replaced with a copy in anonymous memory keeps its names."""

from collections import Counter

from attaching import AttachingTest
from support import SKIDLESS, main, program, require_tool


class CopiedText(AttachingTest):
    def hottest(self, reader=SKIDLESS):
        lines = self.succeed(reader, "script", "-F", "ip,sym").stdout.splitlines()
        return Counter(line.split()[1] for line in lines).most_common(1)[0][0]

    def test_a_copy_has_the_names_of_the_file(self):
        for way in ("move", "fill"):
            with self.subTest(way):
                self.succeed(SKIDLESS, "record", "-b", program("cli/copied_text"), way, 10**6)
                self.assertEqual(self.hottest(), "spin")
                self.assertEqual(self.hottest(require_tool("perf")), "spin")

    def test_other_code_in_that_place_has_not(self):
        self.succeed(SKIDLESS, "record", "-b", program("cli/copied_text"), "other", 10**6)
        self.assertEqual(self.hottest(), "[unknown]")

    def check_attached(self, *options):
        server = self.start(program("cli/copied_text"), "move", 0)
        self.assertEqual(server.stdout.readline(), "busy\n")
        self.succeed(SKIDLESS, "record", *options, "-p", server.pid, "--duration", "500ms")
        self.assertEqual(self.hottest(), "spin")

    def test_a_copy_that_was_made_before_we_attached(self):
        self.check_attached("-b", "--windows=50")

    def test_the_same_with_the_kernels_events(self):
        self.check_attached(*self.kernel_clock())


if __name__ == "__main__":
    main()
