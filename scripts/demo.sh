#!/usr/bin/env bash
# Profiles the C compiler at work on one of our files, then skidless itself.
# Its argument is the build folder.
set -euo pipefail

sources=$(dirname "$(readlink -f "$0")")/../src
PATH=$1:$PATH
mkdir -p "$1/demo"
cd "$1/demo"
ln -sfn "$sources" src
compile=(gcc -O2 -D_GNU_SOURCE -Isrc -c src/perfdata/output.c)

show() {
	printf '\n$ %s\n' "$*" >&2
	"$@"
}

show skidless stat -- "${compile[@]}"
show skidless record -b -o branches.data -- "${compile[@]}"
show skidless report -i branches.data --limit 8
# The compiler is stripped. Our own program has names and source for the page to show.
printf '\nNow skidless profiles that report.' >&2
show skidless record -g -- skidless report -i branches.data >/dev/null
show skidless report --html report.html
printf '\nFor the flame graph and the source with its heat, open %s\n' "$PWD/report.html"
