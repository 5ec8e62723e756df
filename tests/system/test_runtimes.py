"""Real interpreters, virtual machines and pipelines give their native results."""

import shutil

from support import MODES, TestCase, main, require_tool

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
JAVASCRIPT = """
let sum = 0;
for (let i = 0; i < 3e6; i++) sum = (sum * 31 + i) % 1000003;
setTimeout(() => console.log(sum), 1);
"""
JAVA = """
public class Nulls {
    public static void main(String[] arguments) {
        int sum = 0;
        for (int i = 0; i < 300000; i++) {
            String word = i % 50000 == 49999 ? null : "w" + i;
            try { sum += word.length(); } catch (NullPointerException e) { System.gc(); }
        }
        System.out.println(sum);
    }
}
"""


class Runtimes(TestCase):
    def assert_native(self, *argv, **options):
        native = self.succeed(*argv, **options).stdout
        self.assertTrue(native)
        for mode in MODES:
            with self.subTest(" ".join(mode)):
                result = self.skidless(*mode, "-o", "results", *argv, **options)
                self.assertEqual((result.returncode, result.stdout), (0, native), result.stderr)
                self.assertNotIn("ran natively", result.stderr)

    def large_tool(self, name):
        """./dev does not install these, so even CI may lack them."""
        return shutil.which(name) or self.skipTest(f"{name} is not installed")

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

    def test_node(self):
        self.assert_native(self.large_tool("node"), "-e", JAVASCRIPT)

    def test_java(self):
        (self.folder / "Nulls.java").write_text(JAVA)
        self.succeed(self.large_tool("javac"), "Nulls.java")
        self.assert_native(self.large_tool("java"), "-XX:-UsePerfData", "Nulls")


if __name__ == "__main__":
    main()
