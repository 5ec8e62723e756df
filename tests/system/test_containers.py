"""Processes with namespaces, a root and a filter of their own are named, and left unharmed."""

import os
import re
import shutil
import signal
import stat
from pathlib import Path

from attaching import WAYS, AttachingTest, children, descriptors, has_our_memory, wait_until
from support import NOBODY, SKIDLESS, TIMEOUT, main, program, require_tool

UNSHARE = ["unshare", "--user", "--map-root-user", "--pid", "--ipc", "--mount", "--net", "--uts",
           "--cgroup", "--time", "--fork", "--kill-child"]
# Each is a script that runs its arguments with a copy of the folder `image` as their root.
TMPFS = 'mount -t tmpfs none root && cp -a image/. root && cd root && '
PIVOT = 'mkdir old && pivot_root . old && exec "$@"'
ROOTS = {
    "tmpfs": TMPFS + PIVOT,
    "chroot": TMPFS + 'exec chroot . "$@"',
    "overlay": "mount -t tmpfs none layers && mkdir layers/upper layers/work && "
               "mount -t overlay none root "
               "-o lowerdir=image,upperdir=layers/upper,workdir=layers/work && cd root && " + PIVOT,
}
# Works for a time on the CPU, so that the kernel's records are read while it lives.
HOT = """
#include <stdlib.h>
#include <time.h>
__attribute__((noinline)) void NAME(volatile long *sum) { for (int i = 0; i < 100000; i++) ++*sum; }
int main(void) { for (long *sum = malloc(8); clock() < CLOCKS_PER_SEC / 3;) NAME(sum); }
"""
JIT = """
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
int main(void) {
    char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), path[32];
    memcpy(code, "\\xb9\\0\\0\\1\\0\\xff\\xc9\\x75\\xfc\\xc3", 10); /* counts down */
    sprintf(path, "/tmp/perf-%d.map", getpid());
    fprintf(fopen(path, "a"), "%lx a compiled_inside\\n", (long)code);
    while (clock() < CLOCKS_PER_SEC / 3) ((void (*)(void))code)();
}
"""


class ContainerTest(AttachingTest):
    def setUp(self):
        super().setUp()
        for name in ("image/tmp", "root", "layers", "home"):
            (self.folder / name).mkdir(parents=True)
        self.options = {"env": os.environ | {"HOME": str(self.folder / "home")}}
        require_tool("unshare")
        self.require(*UNSHARE, "true")

    def require(self, *argv):
        if (result := self.command(*argv)).returncode:
            self.skipTest(f"cannot make a container: {result.stderr}")

    def command(self, *argv, **options):
        return super().command(*argv, **(self.options | options))

    def start(self, *argv, **options):
        return super().start(*argv, **(self.options | options))

    def become_nobody(self):
        """Returns a skidless that the user of all later commands can run."""
        if os.geteuid():
            return SKIDLESS
        for path in (self.folder, *self.folder.rglob("*")):
            os.chown(path, NOBODY, NOBODY)
        self.options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        self.require(*UNSHARE, "true")
        self.require_attaching(NOBODY)
        return shutil.copy(SKIDLESS, self.folder)

    def install(self, source, path):
        """Puts a program and its libraries in the image."""
        libraries = re.findall(r"(/\S+) \(0x", self.succeed("ldd", source).stdout)
        for old, new in ((source, path), *zip(libraries, libraries)):
            target = self.folder / "image" / str(new).lstrip("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(old, target)

    def build(self, source, name, *flags):
        self.succeed(require_tool("gcc"), "-O1", "-g", "-Wl,--build-id", f"-DNAME={name}", *flags,
                     "-xc", "-", "-o", name, input=source)
        return self.folder / name

    def contained(self, *argv, root="tmpfs"):
        return [*UNSHARE, "sh", "-c", ROOTS[root], "sh", *argv]

    def start_container(self, confine=""):
        """Returns the process of `unshare`, and the pid of the server in it."""
        parent = self.start_busy(*self.contained("/app/server"), confine=confine)
        return parent, children(parent.pid)[0]

    def check_named(self, *functions, skidless=SKIDLESS):
        perf = require_tool("perf")
        for reader in ([skidless, "report"], [skidless, "script"], [perf, "report", "--stdio"]):
            result = self.succeed(*reader)
            for function in functions:
                self.assertIn(function, result.stdout, reader)
            self.assertNotIn("warning", result.stderr)

    def copies(self):
        return list((self.folder / "home/.debug").glob("skidless/*/elf"))

    def forget_copies(self):
        shutil.rmtree(self.folder / "home/.debug")


class Names(ContainerTest):
    def test_a_program_that_is_only_in_its_root(self):
        self.install(self.build(HOT, "inside"), "/app/hot")
        for root in ROOTS:
            for way in ([], ["--windows=50"], self.kernel_clock()):
                with self.subTest(root=root, way=way):
                    self.require(*UNSHARE, "sh", "-c", ROOTS[root].replace("exec", ":"))
                    self.record(*way, "--", *self.contained("/app/hot", root=root))
                    self.check_named("inside")
                    self.forget_copies()

    def test_two_files_at_one_path(self):
        path = self.build(HOT, "host_code").rename(self.folder / "hot")
        self.install(self.build(HOT, "within", "-O0"), path)
        for script in ('"$0"; "$@"', '"$@"; "$0"'):
            for way in ([], self.kernel_clock()):
                with self.subTest(script=script, way=way):
                    self.record(*way, "--", "sh", "-c", script, path, *self.contained(path))
                    self.check_named("host_code", "within")
                    self.forget_copies()

    def test_a_program_without_a_build_id(self):
        self.install(self.build(HOT, "inside", "-Wl,--build-id=none"), "/app/hot")
        for way in ([], self.kernel_clock()):
            self.record(*way, "--", *self.contained("/app/hot"))
            self.check_named("inside")
            self.forget_copies()

    def test_heap_blocks_are_known_after_a_chroot(self):
        self.install(self.build(HOT, "inside"), "/app/hot")
        for argv in (self.contained("/app/hot", root="chroot"),
                     ["unshare", "--map-root-user", "chroot", "image", "/app/hot"]):
            self.succeed(SKIDLESS, "mem", "record", "--", *argv)
            self.assertRegex(self.succeed(SKIDLESS, "mem", "report").stdout, "heap block from <stdin>:5")

    def test_a_deleted_program(self):
        skidless = self.become_nobody()
        server = self.start_busy(shutil.copy(program("windows/server"), self.folder))
        (self.folder / "server").unlink()
        for way in WAYS:
            self.succeed(skidless, "record", "-p", server.pid, "--duration", "0.5", *way)
            self.check_named("work_step", skidless=skidless)
            copy, = self.copies()
            self.assertEqual(stat.S_IMODE(copy.stat().st_mode), 0o600)
            self.forget_copies()
        self.finish(server)

    def test_what_its_path_leads_to_is_not_copied(self):
        self.record("--", *UNSHARE, self.build(HOT, "outside"))
        self.assertEqual(os.listdir(self.folder / "home"), [])

    def test_a_fifo_in_place_of_the_program_is_not_opened(self):
        self.install(program("windows/server"), "/app/server")
        parent, pid = self.start_container()
        os.unlink(f"/proc/{pid}/root/app/server")
        self.succeed("nsenter", "--user", "--preserve-credentials", "-t", pid, "mkfifo",
                     f"/proc/{pid}/root/app/server (deleted)")
        self.record("-p", pid, "--no-windows", "--duration", "0.3")
        self.finish(parent)
        self.check_named("work_step")

    def record_jit(self, *way):
        """Returns the copies of the container's map."""
        self.install(self.build(JIT, "jit"), "/app/jit")
        samples = self.record(*way, "--", *self.contained("/app/jit"))
        maps = [path for pid in {sample.pid for sample in samples}
                if (path := Path(f"/tmp/perf-{pid}.map")).exists()]
        for path in maps:
            self.addCleanup(path.unlink)
        return maps

    def test_the_map_of_a_jit(self):
        for way in ([], self.kernel_clock()):
            self.record_jit(*way)
            self.check_named("compiled_inside")

    def test_the_dump_of_a_jit(self):
        hot = "function compiled() { let x = 1; for (let i = 0; i < 3e8; i++) x ^= x + i; return x }"
        script = 'mount -t tmpfs none root && cd root && exec "$@"'
        for way in ([], self.kernel_clock()):
            samples = self.record(*way, "--", *UNSHARE, "sh", "-c", script, "sh",
                                  require_tool("node"), "--perf-prof", "-e", hot + " compiled()")
            for pid in {sample.pid for sample in samples}:
                self.addCleanup(Path(f"/tmp/jit-{pid}.dump").unlink, missing_ok=True)
            self.assertIn("*compiled", self.succeed(SKIDLESS, "report").stdout)

    def test_a_link_in_place_of_that_map_is_not_followed(self):
        (self.folder / "secret").write_text("ours")
        (self.folder / "image/tmp/perf-1.map").symlink_to(self.folder / "secret")
        (self.folder / f"image{self.folder}").mkdir(parents=True)
        self.assertEqual(self.record_jit(), [])


class Attach(ContainerTest):
    def setUp(self):
        super().setUp()
        self.install(program("windows/server"), "/app/server")

    def check_recorded(self, confine, ways=WAYS, skidless=SKIDLESS):
        for way in ways:
            with self.subTest(way):
                parent, pid = self.start_container(confine)
                before = descriptors(pid)
                result = self.succeed(skidless, "record", "-p", pid, "--duration", "0.7", *way)
                self.assertNotIn("ran natively", result.stderr)
                self.check_untouched(parent, pid)
                self.assertEqual(descriptors(pid), before)
                self.check_named("work_step", skidless=skidless)
                self.finish(parent)
                self.check_named("work_step", skidless=skidless)
                self.forget_copies()

    def check_refused(self, confine, cause, skidless=SKIDLESS):
        parent, pid = self.start_container(confine)
        for way in WAYS:
            result = self.command(skidless, "record", "-p", pid, "--duration", "5", *way)
            self.assertEqual(result.returncode, 125, result.stderr)
            self.assertRegex(result.stderr, cause)
            self.check_untouched(parent, pid)
        self.finish(parent)

    def test_a_filter_like_dockers(self):
        self.require_reading_filters()
        self.check_recorded("docker", (*WAYS, ["--no-windows", "-d"], self.kernel_clock()))

    def test_without_privileges(self):
        self.check_recorded("", skidless=self.become_nobody())

    def test_a_filter_that_forbids_every_way_to_share_memory(self):
        self.require_reading_filters()
        self.check_refused("tight", r"its seccomp filter forbids (shmat|openat|socketpair)")

    def test_a_filter_that_we_may_not_read(self):
        self.check_refused("docker", "filter that we may not read", self.become_nobody())

    def test_a_full_descriptor_table(self):
        self.check_refused("full", "descriptor")

    def test_killing_skidless_leaves_nothing_behind(self):
        self.require_reading_filters()
        parent, pid = self.start_container("docker")
        before = descriptors(pid)
        for way in WAYS * 5:
            recorder = self.start(SKIDLESS, "record", "-p", pid, *way, start_new_session=True)
            wait_until(lambda: has_our_memory(pid), "it is attached")
            os.killpg(recorder.pid, signal.SIGKILL)
            recorder.communicate(timeout=TIMEOUT)
            self.check_untouched(parent, pid)
            self.assertEqual(descriptors(pid), before)
        self.finish(parent)


if __name__ == "__main__":
    main()
