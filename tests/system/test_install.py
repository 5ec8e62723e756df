"""`./dev install` and `./dev package`, from a clone that is deleted before anything is tried."""

import functools
import gzip
import os
import shlex
import shutil
import tempfile
import unittest
from pathlib import Path

from support import (CHECKOUT, NOBODY, PerfData, TestCase, main, program, read_counts,
                     require_tool, run)

BUILD_TIMEOUT = 600
UNPRIVILEGED = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
TEN_LINES = r"""#include <skidless.h>
#include <stdio.h>
static int print(const struct skidless_sample *sample, void *user) {
    return printf("%#lx\n", sample->ip) < 0;
}
int main(int argc, char **argv) {
    struct skidless_options options = { sizeof(options), .model = "spr", .period = 1000 };
    struct skidless_result *result = skidless_measure(argv + 1, &options, print, NULL, NULL);
    return result ? skidless_result_summary(result)->status : 1;
}
"""


def output_of(*argv, **options):
    result = run(*argv, timeout=BUILD_TIMEOUT, **options)
    assert result.returncode == 0, f"{' '.join(result.args)}\n{result.stdout}{result.stderr}"
    return result.stdout


def clone_working_tree(folder):
    """A clone of the files as they are now, whether or not they are committed."""
    git = [require_tool("git"), "-c", "user.name=test", "-c", "user.email=test@localhost"]
    options = {"env": {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}, "cwd": CHECKOUT}
    origin, clone = folder / "origin.git", folder / "a checkout"
    builds = [f":!{cache.parent.name}" for cache in CHECKOUT.glob("*/CMakeCache.txt")
              if not cache.parent.name.startswith("build")]  # which .gitignore leaves out
    output_of(*git, "init", "--bare", origin, **options)
    for words in (["add", ".", *builds], ["commit", "--message=The working tree"]):
        output_of(*git, "--git-dir", origin, "--work-tree", CHECKOUT, *words, **options)
    output_of(*git, "clone", origin.as_uri(), clone, **options)
    shutil.rmtree(origin)
    return clone


@functools.cache
def installations():
    """A folder with "a prefix", skidless.deb, and the package unpacked in root. One build does."""
    dpkg_deb = require_tool("dpkg-deb")
    folder = Path(tempfile.mkdtemp(prefix="skidless-test-"))
    unittest.addModuleCleanup(shutil.rmtree, folder)
    os.umask(0o022)
    folder.chmod(0o755)
    clone = clone_working_tree(folder)
    output_of(clone / "dev", "install", "a prefix", cwd=folder)
    (package,) = output_of(clone / "dev", "package", cwd=folder).splitlines()
    shutil.move(package, folder / "skidless.deb")
    assert not output_of("git", "status", "--porcelain", cwd=clone), "the build left files about"
    shutil.rmtree(clone)
    output_of(dpkg_deb, "--raw-extract", folder / "skidless.deb", folder / "root")
    return folder


class Installed:
    """What holds for both. A subclass names its prefix and its folder of libraries."""

    @classmethod
    def setUpClass(cls):
        cls.prefix = installations() / cls.PREFIX
        cls.libraries = cls.prefix / cls.LIBRARIES

    def setUp(self):
        super().setUp()
        if UNPRIVILEGED:
            os.chown(self.folder, NOBODY, NOBODY)
        shutil.copy(program("cli/calls"), self.folder)
        (self.folder / "samples.c").write_text(TEN_LINES)
        self.environment = {"PATH": f"{self.prefix}/bin:{os.defpath}", "HOME": str(self.folder),
                            "PKG_CONFIG_PATH": f"{self.libraries}/pkgconfig"}

    def as_user(self, *argv):
        return self.succeed(*argv, env=self.environment, **UNPRIVILEGED)

    def check_samples(self, path):
        self.as_user("skidless", "record", "--pmu=model", "-c", "1000", "./calls")
        expected = [f"{sample.ip:#x}" for sample in PerfData(self.folder / "perf.data").samples]
        self.assertEqual(len(expected), 400)
        self.assertEqual(self.as_user(path, "./calls").stdout.split(), expected)

    def test_a_user_counts_records_and_reports(self):
        counts = read_counts(self.as_user("skidless", "stat", "-x,", "./calls").stderr)
        self.assertEqual(counts["instructions"], 400_004)
        self.as_user("skidless", "record", "--pmu=model", "-b", "-c", "1000", "./calls")
        self.assertNotEqual((self.folder / "perf.data").stat().st_uid, 0)
        self.assertEqual(len(PerfData(self.folder / "perf.data").samples), 299)
        self.assertRegex(self.as_user("skidless", "report").stdout, r"\d%.* _start")

    def test_ten_lines_build_with_pkg_config_and_print_samples(self):
        flags = self.as_user("pkg-config", "--cflags", "--libs", "skidless").stdout
        self.as_user("gcc", "-o", "samples", "samples.c", *shlex.split(flags))
        self.check_samples("./samples")

    def test_cmake_finds_both_libraries(self):
        (self.folder / "CMakeLists.txt").write_text("""
            cmake_minimum_required(VERSION 3.20)
            project(samples C)
            find_package(skidless REQUIRED)
            foreach(library skidless static)
                add_executable(with_${library} samples.c)
                target_link_libraries(with_${library} skidless::${library})
            endforeach()""")
        self.as_user("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.as_user("cmake", "--build", "build")
        self.check_samples("build/with_skidless")
        self.check_samples("build/with_static")

    def test_man_finds_the_pages_from_the_path(self):
        for name in ("skidless", "skidless-mem-record", "libskidless", "skidless-events"):
            page = self.as_user(require_tool("man"), "--where", name).stdout
            self.assertTrue(page.startswith(f"{self.prefix}/share/man/"), page)

    def test_docs_and_completion_are_there(self):
        for installed, source in (("doc/skidless/docs/install.md", "docs/install.md"),
                                  ("bash-completion/completions/skidless",
                                   "packaging/completion.bash")):
            self.assertEqual(self.as_user("cat", self.prefix / "share" / installed).stdout,
                             (CHECKOUT / source).read_text())


class Prefix(Installed, TestCase):
    PREFIX, LIBRARIES = "a prefix", "lib"


class Package(Installed, TestCase):
    PREFIX, LIBRARIES = "root/usr", "lib/x86_64-linux-gnu"

    def setUp(self):
        super().setUp()
        self.environment["LD_LIBRARY_PATH"] = str(self.libraries)  # in place of ldconfig

    def test_it_depends_on_the_libraries_that_it_loads(self):
        depends = output_of("dpkg-deb", "--field", installations() / "skidless.deb", "Depends")
        self.assertLessEqual({"libc6", "libdw1", "libelf1", "libjansson4", "libpfm4", "libzstd1",
                              "libzydis4.0"}, {item.split()[0] for item in depends.split(",")})

    def test_no_file_names_the_place_of_the_build(self):
        files = [path for path in (installations() / "root").rglob("*") if path.is_file()]
        self.assertIn(self.libraries / "libskidless.a", files)
        for path in files:
            data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            self.assertFalse(installations().name.encode() in data, path)

    def test_lintian_misses_only_a_licence_and_an_address(self):
        result = self.command(require_tool("lintian"), "--allow-root",
                              installations() / "skidless.deb", timeout=BUILD_TIMEOUT)
        self.assertEqual({line.split()[2] for line in result.stdout.splitlines()
                          if not line.startswith("N:")},
                         {"no-copyright-file", "bogus-mail-host",
                          "bogus-mail-host-in-debian-changelog"}, result.stdout + result.stderr)


class Usage(TestCase):
    def test_bad_usage_builds_nothing(self):
        for words in ([], ["install"], ["frobnicate"], ["build", "now"], ["package", "rpm"]):
            with self.subTest(words):
                result = self.command(CHECKOUT / "dev", *words)
                self.assertEqual((result.returncode, result.stdout), (2, ""))
                self.assertIn("Usage: ./dev", result.stderr)


if __name__ == "__main__":
    main()
