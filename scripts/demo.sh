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

first_rows() {
	awk 'NF && !/^#/ && ++rows <= 12 { sub(/ +$/, ""); print }'
}

show skidless stat -- "${compile[@]}"
show skidless record -b -- "${compile[@]}"
printf '\nThe hottest functions:' >&2
show perf report --stdio --no-branch-stack --sort comm,dso,symbol | first_rows
printf '\nThe hottest branches, from one function to another or within one:' >&2
show perf report --stdio --branch-stack --sort symbol_from,symbol_to | first_rows
printf '\nThe recording is %s\n' "$PWD/perf.data"
