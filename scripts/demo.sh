#!/usr/bin/env bash
# Profiles the C compiler at work on one of our files. Its argument is the build folder.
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
show skidless record -g -- "${compile[@]}"
show skidless report --html report.html
printf '\nFor the flame graph, open %s\n' "$PWD/report.html"
