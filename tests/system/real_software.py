"""Real software that sandboxes itself, generates code or runs as a server."""

import os
import shutil
from pathlib import Path

from native import NativeCase
from support import NOBODY, SKIDLESS, require_tool

STAT_AND_BRANCHES = (["stat"], ["record", "-b"])

# Enough different loops that it needs several areas for machine code, which it puts near itself.
LUAJIT = """
local sum = 0
for n = 1, 300 do
    local f = load(("local s = 0 for i = 1, 2000 do s = (s * %d + i) %% 65521 end return s"):format(n))
    sum = sum + f()
end
print(sum, jit.status())
"""
PAGE = """<p id="sum"></p>
<script>let s = 0; for (let i = 0; i < 3e6; i++) s = (s * 31 + i) % 1000003; sum.append(s)</script>
"""
POSTGRES = Path("/usr/lib/postgresql/15/bin")
PGBENCH = """
set -e
pg_ctl -s -D data -l log -o "-c listen_addresses= -c fsync=off -k $PWD" start
trap 'pg_ctl -s -D data stop' EXIT
pgbench -h "$PWD" -i -q postgres 2>/dev/null
pgbench -h "$PWD" -c 4 -j 2 -t "$0" postgres | grep -E 'processed|failed'
"""


class RealSoftware(NativeCase):
    def as_a_user(self):
        """Options for assert_native(). These programs refuse to run as root, or to sandbox themselves."""
        options = {"env": os.environ | {"PATH": f"{POSTGRES}:{os.environ['PATH']}"},
                   "timeout": 300}
        if os.geteuid():
            return options
        self.folder.chmod(0o777)
        self.executable = shutil.copy(SKIDLESS, self.folder)
        return options | {"user": NOBODY, "group": NOBODY, "extra_groups": []}

    def check_luajit(self, runs):
        self.assert_native(require_tool("luajit"), "-e", LUAJIT, modes=STAT_AND_BRANCHES, runs=runs)

    def check_chromium(self, modes):
        options = self.as_a_user()
        if self.command("unshare", "--user", "true", **options).returncode:
            self.skipTest("its sandbox needs user namespaces")
        (self.folder / "page.html").write_text(PAGE)
        self.assert_native(require_tool("chromium"), "--headless", "--disable-gpu", "--disable-quic",
                           "--disable-dev-shm-usage", "--no-first-run", "--disable-sync",
                           "--disable-background-networking", "--disable-component-update",
                           "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=profile",
                           "--dump-dom", (self.folder / "page.html").as_uri(), modes=modes, **options)

    def check_postgresql(self, transactions):
        options = self.as_a_user()
        self.succeed(require_tool(str(POSTGRES / "initdb")), "--no-sync", "--no-locale", "data",
                     **options)
        self.assert_native("sh", "-c", PGBENCH, transactions, modes=STAT_AND_BRANCHES, **options)
