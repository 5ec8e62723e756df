# A configure script's kind of work: a few short processes for each of the first $1 lines of $2.
head -n "$1" "$2" | while read -r first second _; do
	name=$(echo "$first" | tr a-z A-Z | sed 's/^/HAVE_/')
	echo "$name $(expr length "_$second") $(basename "/usr/$second.h" .h)"
done
