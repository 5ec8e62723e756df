"""Real interpreters, virtual machines and pipelines give their native results."""

from real_software import RealSoftware
from support import SOURCES, WINDOWS, main, require_tool

PYTHON = """
import concurrent.futures, hashlib, json, signal, subprocess, zlib

def digest(n):
    return hashlib.sha256(zlib.compress(json.dumps(list(range(n))).encode())).hexdigest()

with concurrent.futures.ThreadPoolExecutor(3) as pool:
    print(*pool.map(digest, range(2000, 2006)))
print(subprocess.check_output(["echo", "child"]))
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    while True:
        pass
except KeyboardInterrupt:
    print("interrupted")
"""
LUA = """
local squares = coroutine.wrap(function() for i = 1, 20000 do coroutine.yield(i * i % 1009) end end)
local list = {}
for i = 1, 20000 do list[i] = squares() end
table.sort(list)
print(list[5000], list[15000], pcall(error, "thrown"))
"""
SQL = """
CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
    SELECT i, i * i % 97 AS r FROM n;
CREATE INDEX by_r ON t(r);
SELECT r, count(*), avg(i) FROM t GROUP BY r ORDER BY 2, 1 LIMIT 5;
"""
PERL = """
my %seen;
$seen{$_ * $_ % 1009}++ for 1 .. 20000;
my $child = open(my $pipe, "-|") // die;
if (!$child) { print join(",", grep { /^(\\d)\\1/ } sort keys %seen); exit 3 }
print <$pipe>;
close $pipe;
eval { die "status " . ($? >> 8) . "\\n" };
print $@;
"""
# The other modes are slow on these, and are left to ./dev stress.
QUICK_MODES = (["record", "-b"], WINDOWS)


class Runtimes(RealSoftware):
    def test_python(self):
        self.assert_native(require_tool("/usr/bin/python3"), "-c", PYTHON)

    def test_lua(self):
        self.assert_native(require_tool("lua5.4"), "-e", LUA)

    def test_sqlite(self):
        self.assert_native(require_tool("sqlite3"), ":memory:", input=SQL)

    def test_perl(self):
        self.assert_native(require_tool("perl"), "-e", PERL)

    def test_xz_with_threads(self):
        (self.folder / "text").write_text("".join(f"line {n * n}\n" for n in range(20_000)))
        self.assert_native(require_tool("xz"), "-T3", "--block-size=50000", "-c", "text",
                           errors="surrogateescape")

    def test_shell_pipelines(self):
        self.assert_native("sh", "-c", "seq 5000 | sort -r | sed s/1/one/ | uniq | cksum; "
                           "yes | head -n 2; (exit 3) & wait $!; echo $? $(echo nested)")

    def test_go(self):
        self.assert_native(*self.go(), modes=QUICK_MODES)

    def test_java(self):
        self.assert_native(*self.java(), modes=QUICK_MODES)

    def test_node(self):
        self.assert_native(*self.node(), modes=QUICK_MODES)

    def test_luajit(self):
        self.check_luajit(runs=5)

    def build(self, compiler, *options):
        self.succeed(require_tool(compiler), "-O2", "-D_GNU_SOURCE", "-I", SOURCES, "-pthread",
                     *options, SOURCES / "parts/workers.c")
        return "./a.out"

    def test_musl(self):
        self.assert_native(self.build("musl-gcc"))

    def test_static_musl(self):
        self.assert_native(self.build("musl-gcc", "-static"))

    def test_thread_sanitizer(self):
        # Its runtime cannot cope with the widest address randomisation.
        self.assert_native("setarch", "-R", self.build("gcc", "-fsanitize=thread"))

    def test_undefined_behaviour_sanitizer(self):
        self.assert_native(self.build("gcc", "-fsanitize=undefined"))

    def test_leak_sanitizer_finds_the_leak(self):
        leaky = self.build("gcc", "-fsanitize=address", "-DLEAK")
        for mode in QUICK_MODES:
            with self.subTest(" ".join(mode)):
                result = self.skidless(*mode, "setarch", "-R", leaky)
                self.assertEqual(result.returncode, 1)
                self.assertIn("77 byte(s) leaked in 1 allocation(s)", result.stderr)


if __name__ == "__main__":
    main()
