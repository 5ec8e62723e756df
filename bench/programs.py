"""The benchmark's programs, all from Debian, in two halves that each have every class.

Profile and fit on the tuning half only. The held-out half is for reporting, and means something
only while nothing has been fitted to it. Never move a program, or change its input, for its result.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import inputs
from runner import PRODUCTS, Runner

HALVES = ("tuning", "held-out")
LENGTHS = ("short", "long")  # about 0.3 s and 2 s, natively
WORKLOADS = Path(__file__).resolve().parent / "workloads"
GO_COMPILER = "/usr/lib/go/pkg/tool/linux_amd64/compile"
# It has no network, and sees only our own pages. As root it refuses to start its sandbox.
CHROMIUM = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-quic",
            "--disable-dev-shm-usage", "--no-first-run", "--disable-sync",
            "--disable-background-networking", "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"]


@dataclass
class Files:
    """Each method makes an input in the runner's folder, unless it is there, and returns its name."""
    runner: Runner

    def generated(self, name: str, content: Callable[[], bytes]) -> str:
        path = self.runner.folder / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content())
        return name

    def script(self, name: str) -> str:
        return self.generated(name, (WORKLOADS / name).read_bytes)

    def compiled(self, name: str, compiler: list[str]) -> str:
        if not (self.runner.folder / name).exists():
            self.runner.time(compiler)
        return name

    def text(self, kilobytes: int) -> str:
        return self.generated(f"text{kilobytes}", partial(inputs.text, kilobytes))

    def keys(self, thousands: int) -> str:
        return self.generated(f"keys{thousands}", partial(inputs.keys, thousands))

    def video(self, frames: int) -> str:
        return self.generated(f"video{frames}", partial(inputs.video, frames))

    def source(self, suffix: str, functions: int) -> str:
        return self.generated(f"source{functions}.{suffix}",
                              partial(inputs.source, suffix, functions))

    def tree(self) -> str:
        for number in range(2000):
            self.generated(f"tree/{number % 10}/{number % 200}/{number}", partial(bytes, number))
        return "tree"


def vectors(files: Files, rounds: int) -> list[str]:
    compiler = ["gcc", "-O2", "-o", "vectors", files.script("vectors.c"), "-l:libopenblas.so.0"]
    return [f"./{files.compiled('vectors', compiler)}", str(rounds)]


def x264(files: Files, frames: int) -> list[str]:
    return ["x264", "--quiet", "--no-progress", "--threads", "1", "--asm", "avx2", "--preset",
            "slower", "--input-csp", "i400", "--output-csp", "i400", "--input-res",
            f"{inputs.FRAME_WIDTH}x{inputs.FRAME_HEIGHT}", "-o", "-", files.video(frames)]


def java(files: Files, times: int) -> list[str]:
    files.compiled("Anagrams.class", ["javac", files.script("Anagrams.java")])
    return ["java", "Anagrams", *[files.text(1000)] * times]


def make(compiler: str, files: Files, count: int) -> list[str]:
    for number in range(count):
        files.generated(f"sources/{number}.c", partial(inputs.source, "c", 1, number))
    rule = f"{PRODUCTS}/%.o: sources/%.c\n\t$(CC) -O2 -c -o $@ $<\n"
    files.generated("Makefile", rule.encode)
    return ["make", "-sBj2", f"CC={compiler}", *(f"{PRODUCTS}/{n}.o" for n in range(count))]


def compile_cpp(compiler: str, files: Files, functions: int) -> list[str]:
    return [compiler, "-O2", "-S", "-o", "-", files.source("cpp", functions)]


def interpret(interpreter: str, script: str, files: Files, rounds: int) -> list[str]:
    return [interpreter, files.script(script), str(rounds)]


def browse(page: str, files: Files, rounds: int) -> list[str]:
    return [*CHROMIUM, f"{(files.runner.folder / files.script(page)).as_uri()}?{rounds}"]


@dataclass(frozen=True)
class Program:
    name: str
    kind: str  # its class
    short: int  # the amounts of work
    long: int
    arguments: Callable[[Files, int], list[str]]
    # One process, whose code is all in files. Only then can two runs be compared edge by edge.
    fixed_code: bool = True

    @property
    def suits_valgrind(self) -> bool:
        """It starts each process so slowly that the others take minutes."""
        return self.kind not in ("processes", "browser")

    def command(self, runner: Runner, length: str | int) -> list[str]:
        """For one of the LENGTHS or for an amount of work. It makes the inputs."""
        amount = length if isinstance(length, int) else getattr(self, length)
        return self.arguments(Files(runner), amount)


TUNING = (
    Program("xz", "compressor", 1000, 4000, lambda f, n: ["xz", "-6", "-T1", "-c", f.text(n)]),
    Program("sqlite", "interpreter", 2, 11, lambda f, n: [
        "sqlite3", ":memory:", *[".open :memory:", f".read {f.script('queries.sql')}"] * n]),
    Program("lua", "interpreter", 2, 16, partial(interpret, "lua5.4", "trees.lua")),
    Program("python", "interpreter", 2, 17, partial(interpret, "python3", "words.py")),
    Program("sort", "sort", 600, 3500, lambda f, n: ["sort", "--parallel=1", "-S1G", f.keys(n)]),
    Program("g++", "C++ compiler", 1, 16, partial(compile_cpp, "g++"), False),
    Program("openblas", "vector loops", 120_000, 800_000, vectors),
    Program("gofmt", "runtime", 4500, 36_000, lambda f, n: ["gofmt", f.source("go", n)]),
    Program("java", "runtime", 1, 30, java, False),
    Program("node", "runtime", 10, 100, partial(interpret, "node", "orders.js"), False),
    Program("dd", "system calls", 400_000, 2_600_000, lambda f, n: [
        "dd", "if=/dev/zero", "bs=1", f"count={n}", "status=none"]),
    Program("make-gcc", "processes", 28, 180, partial(make, "gcc"), False),
    Program("pigz", "threads", 5, 36, lambda f, n: ["pigz", "-nc", "-p4", *[f.text(4000)] * n]),
    Program("chromium-table", "browser", 1, 80, partial(browse, "table.html"), False),
)
HELD_OUT = (
    Program("bzip2", "compressor", 1, 9, lambda f, n: ["bzip2", "-c", *[f.text(4000)] * n]),
    Program("perl", "interpreter", 3, 24, lambda f, n: [
        "perl", f.script("index.pl"), *[f.text(1000)] * n]),
    Program("ruby", "interpreter", 50, 550, partial(interpret, "ruby", "routes.rb")),
    Program("busybox-sort", "sort", 400, 2000, lambda f, n: ["busybox", "sort", f.keys(n)]),
    Program("clang++", "C++ compiler", 1, 16, partial(compile_cpp, "clang++-19")),
    Program("x264", "vector loops", 24, 200, x264),
    Program("go-compile", "runtime", 200, 1500, lambda f, n: [
        GO_COMPILER, "-p", "ranks", "-o", f"{PRODUCTS}/ranks.o", f.source("go", n)]),
    Program("javac", "runtime", 1, 600, lambda f, n: [
        "javac", "-d", PRODUCTS, f.source("java", n)], False),
    Program("luajit", "runtime", 60, 700, partial(interpret, "luajit", "life.lua"), False),
    Program("find", "system calls", 65, 520, lambda f, n: ["find", *[f.tree()] * n, "-size", "+3"]),
    Program("sh", "processes", 60, 500, lambda f, n: [
        "dash", f.script("names.sh"), str(n), f.text(1000)], False),
    Program("make-clang", "processes", 14, 96, partial(make, "clang-19"), False),
    Program("zstd", "threads", 1, 12, lambda f, n: [
        "zstd", "-12", "-T4", "-B512K", "-c", *[f.text(4000)] * n]),
    Program("chromium-canvas", "browser", 1, 200, partial(browse, "canvas.html"), False),
)
BY_HALF = dict(zip(HALVES, (TUNING, HELD_OUT)))
BY_NAME = {program.name: program for program in TUNING + HELD_OUT}
