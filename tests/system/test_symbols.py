"""Where names come from, and when they are withheld, as skidless script shows them."""

import json
import os
import shutil
from pathlib import Path

from support import SKIDLESS, TestCase, main, require_tool

PLAIN = """volatile long total;
static inline __attribute__((always_inline)) void step(int i)
{ total += i; }
__attribute__((noinline)) void WORK(void)
{ for (int i = 0; i < 100000; i++) step(i); }
int main(void) { WORK(); return 0; }
"""
CPP = """namespace space { template <class T> struct Box {
    __attribute__((noinline)) void fill(T n) { for (volatile T i = 0; i < n; i = i + 1); }
}; }
int main() { space::Box<long>().fill(100000); }
"""
# What rustc calls prog::inner::spin, in its legacy scheme and in v0.
RUST_NAMES = ("_ZN4prog5inner4spin17h5c1f0e6b9a3d7248E", "_RNvNtCs1GtwyVVVJ4z_4prog5inner4spin")
CLOCK = """#include <time.h>
int main(void)
{
    struct timespec now;
    for (int i = 0; i < 20000; i++) clock_getres(CLOCK_MONOTONIC, &now);
    return 0;
}
"""
STRINGS = """#include <string.h>
int main(int argc, char **argv)
{
    for (int i = 0; i < 20000; i++)
        argc += strlen(*argv) + !strchr(*argv, i) + !strrchr(*argv, i) + !memchr(*argv, i, 2)
                + strcmp(*argv, "x") + strncmp(*argv, "x", 2) + strspn(*argv, "x");
    return !argc;
}
"""
JIT = r"""#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
int main(void)
{
    char *code = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, "\xff\xcf\x75\xfc\xc3", 5); /* 1: dec %edi; jnz 1b; ret */
    mprotect(code, 4096, PROT_READ | PROT_EXEC);
    ((void (*)(int))code)(200000);
    printf("%d %lx", getpid(), (long)code);
    return 0;
}
"""


class Symbols(TestCase):
    def build(self, source, *flags, compiler="cc", name="prog.c"):
        (self.folder / name).write_text(source)
        self.succeed(require_tool(compiler), "-g", *flags, name, "-o", "prog")

    def sample(self):
        return self.succeed(SKIDLESS, "record", "-c", 1009, "--", "./prog").stdout

    def read(self, *arguments):
        run = self.succeed(SKIDLESS, "script", "--json", "-F", "ip,sym,dso,srcline", *arguments)
        self.warnings = run.stderr
        return json.loads(run.stdout)["samples"]

    def found(self, field, *arguments, within="/prog"):
        values = {s[field] for s in self.read(*arguments) if (s["dso"] or "").endswith(within)}
        self.assertTrue(values, f"no sample is in {within}")
        return values

    def split(self, debug_file):
        debug_file.parent.mkdir(parents=True, exist_ok=True)
        self.succeed("objcopy", "--only-keep-debug", "prog", debug_file)
        self.succeed("strip", "prog")

    def test_lines_and_inlined_functions(self):
        for compiler in ("cc", "clang-19"):
            self.build(PLAIN, "-O1", compiler=compiler)
            self.sample()
            self.assertEqual({(s["srcline"], *s["inlined"]) for s in self.read()
                              if s["sym"] == "WORK"} - {("prog.c:0",)},
                             {("prog.c:3", "step"), ("prog.c:5",)})

    def test_cpp_names(self):
        self.build(CPP, "-O1", compiler="c++", name="prog.cpp")
        self.sample()
        self.assertIn("space::Box<long>::fill", self.found("sym"))

    def test_rust_names(self):
        for name in RUST_NAMES:
            self.build(PLAIN, f"-DWORK={name}")
            self.sample()
            self.assertIn("prog::inner::spin", self.found("sym"))

    def test_a_debug_link_is_followed_to_the_right_file_only(self):
        self.build(PLAIN)
        self.split(self.folder / "prog.debug")
        self.succeed("objcopy", "--add-gnu-debuglink=prog.debug", "prog")
        self.sample()
        self.assertIn("WORK", self.found("sym"))
        self.assertIn("prog.c:3", self.found("srcline"))
        self.succeed("cc", "-g", "-DWORK=other", "prog.c", "-o", "prog.debug")
        self.assertEqual(self.found("sym"), {None})

    def test_a_changed_program_is_reported(self):
        for build_id in ("sha1", "none"):
            self.build(PLAIN, f"-Wl,--build-id={build_id}")
            self.sample()
            self.assertIn("WORK", self.found("sym"))
            self.build(PLAIN, f"-Wl,--build-id={build_id}", "-DWORK=other")
            self.assertEqual(self.found("sym"), {None})
            self.assertRegex(self.warnings, "/prog .* changed since the recording")

    def test_the_copy_that_perf_kept_stands_in(self):
        self.build(PLAIN, "-Wl,--build-id")
        self.sample()
        self.succeed(require_tool("perf"), "buildid-cache", "--add", "prog")
        (self.folder / "prog").unlink()
        self.assertIn("WORK", self.found("sym"))
        self.assertEqual(self.warnings, "")
        self.build(PLAIN, "-Wl,--build-id", "-DWORK=other")
        self.assertIn("WORK", self.found("sym"))
        self.assertIn("/prog has changed since the recording", self.warnings)

    def test_symfs_has_the_program_and_its_debug_file(self):
        root = self.folder / "root"
        self.build(PLAIN, "-Wl,--build-id=0x" + "ab" * 20)
        self.split(root / f"usr/lib/debug/.build-id/ab/{'ab' * 19}.debug")
        self.sample()
        home = root / self.folder.resolve().relative_to("/")
        home.mkdir(parents=True)
        shutil.move(self.folder / "prog", home / "prog")
        self.assertEqual(self.found("sym"), {None})
        self.assertIn("/prog cannot be read", self.warnings)
        self.assertIn("WORK", self.found("sym", "--symfs", "root"))
        self.assertIn("prog.c:3", self.found("srcline", "--symfs", "root/"))

    def test_the_vdso_and_stubs(self):
        self.build(CLOCK)
        self.sample()
        self.assertIn("clock_getres@plt", self.found("sym"))
        self.assertTrue(self.found("sym", within="[vdso]") & {"clock_getres",
                                                              "__vdso_clock_getres"})

    def test_the_short_stubs_of_a_static_program(self):
        self.build(STRINGS, "-static", "-fno-builtin", "-O0")
        self.sample()
        self.assertGreaterEqual(self.found("sym"), {
            f"{name}@plt" for name in ("strlen", "strchr", "strrchr", "memchr", "strcmp",
                                       "strncmp", "strspn")})

    def test_a_jit_map(self):
        self.build(JIT)
        pid, address = self.sample().split()
        listing = Path(f"/tmp/perf-{pid}.map")
        self.assertEqual(self.found("sym", within=listing.name), {None})
        self.addCleanup(listing.unlink)
        listing.write_text(f"{address} 5 stale\r\n\r\n0x{address} 5 LazyCompile:*f app.js:1\r\n")
        self.assertEqual(self.found("sym", within=listing.name), {"LazyCompile:*f app.js:1"})

    def test_the_kernel(self):
        perf = require_tool("perf")
        rows = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
        if not int(rows[-1][0], 16) or self.command(
                perf, "record", "-o", "perf.data", "-e", "cpu-clock:k", "--", "dd",
                "if=/dev/zero", f"of={os.devnull}", "count=100000").returncode:
            self.skipTest("the kernel cannot be sampled, or hides its addresses")
        addresses = {(row[2], int(row[0], 16)) for row in rows}
        samples = [s for s in self.read("-F", "+symoff") if s["dso"] == "[kernel.kallsyms]"]
        self.assertTrue(samples)
        self.assertLessEqual({(s["sym"], int(s["ip"], 16) - s["symoff"]) for s in samples},
                             addresses)
        # Under this root there is no /proc, only perf's copy.
        self.assertEqual([s for s in self.read("-F", "+symoff", "--symfs", ".")
                          if s["dso"] == "[kernel.kallsyms]"], samples)


if __name__ == "__main__":
    main()
