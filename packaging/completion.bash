# shellcheck shell=bash
# Completion of skidless, for the bash-completion package. Commands, options and their values are
# read from --help, and events from 'skidless list'.

# Offers those lines of the input that start with $cur, each after the text $1. Unlike compgen -W,
# it expands nothing, and it passes over what would not be one plain word on a command line.
_skidless_offer() {
	local word

	while read -r word; do
		[[ $word == "$cur"* && $word =~ ^[[:alnum:]_.:=/-]+$ ]] && COMPREPLY+=("${1-}$word")
	done
}

# The same for the last item of a list such as a,b or {a,b} or +a,-b.
_skidless_offer_item() {
	local before='' whole=$cur cur=$cur

	[[ $whole =~ ^(.*[,{])?[+-]? ]] && before=${BASH_REMATCH[0]}
	cur=${whole#"$before"}
	# Readline replaces only what follows the last quote, colon or equals sign.
	_skidless_offer "${before##*[\'\":=]}"
}

_skidless_commands() {
	"$skidless" --help 2>/dev/null | sed -n '/^Commands:/,/^$/ { s/^  //; T; s/  .*//p }'
}

# A line for each option in $help: LONG;SHORT;VALUE;DESCRIPTION. An optional value starts with "[",
# and a tab stands for a line break.
_skidless_options() {
	awk '
		function flush(   words, count, i, short, long, value) {
			sub(/\[=/, " [", names)
			count = split(names, words, " ")
			for (i = 1; i <= count; i++) {
				if (words[i] ~ /^-[^-]/)
					short = substr(words[i], 1, 2)
				if (words[i] !~ /^--/)
					continue
				long = words[i]
				value = sub(/,$/, "", long) || words[i + 1] ~ /^-/ ? "" : words[i + 1]
				print long ";" short ";" value ";" text
				short = ""
			}
			names = ""
		}
		/^(  |      )-/ {
			flush()
			sub(/^ +/, "")
			names = text = $0
			sub(/  .*/, "", names)
			text = substr(text, length(names) + 1)
			next
		}
		/^       / { text = text "\t" $0; next }
		{ flush() }
		END { flush() }
	' <<<"$help"
}

# Sets long, value and description for the option $1, given by either name.
_skidless_find_option() {
	local short

	while IFS=';' read -r long short value description; do
		[[ $1 == "$long" || $1 == "$short" ]] && return
	done <<<"$options"
	return 1
}

# Whether the word $1, a long option or a run of letters, takes the next word as its value.
_skidless_wants_value() {
	local i

	if [[ $1 == --* ]]; then
		_skidless_find_option "$1" && [[ $value == [^[]* ]]
		return
	fi
	for ((i = 1; i < ${#1}; i++)); do
		_skidless_find_option "-${1:i:1}" || return
		if [[ $value ]]; then
			[[ $value != '['* ]] && ((i == ${#1} - 1))
			return
		fi
	done
	return 1
}

# The values that a description lists, after its colon or else after its first line.
_skidless_listed_values() {
	local list=${description#*$'\t'}

	[[ $description == *:* ]] && list=${description#*:}
	tr -s ',; \t' '\n' <<<"$list" | grep -vxE 'and|or'
}

# The events of the CPU and the event lists that the command line names.
_skidless_events() {
	local i word choice=()

	for ((i = 2; i < cword; i++)); do
		case ${words[i]} in
		--model=* | --event-lists=*) choice+=("${words[i]}") ;;
		--model | --event-lists)
			word=${words[i + 1]}
			__expand_tilde_by_ref word
			choice+=("${words[i]}" "$word")
			;;
		esac
	done
	"$skidless" list "${choice[@]}" 2>/dev/null | cut -d ' ' -f 1
}

# Completes the value of the option that was found last.
_skidless_value() {
	case "$long $value" in
	'--event '*) _skidless_offer_item < <(_skidless_events) ;;
	'--model '*) _skidless_offer < <(sed -n '/^CPUs: / { s///; s/, /\n/gp }' <<<"$help") ;;
	'--isa '*) _skidless_offer < <(_skidless_listed_values) ;;
	'--branch-filter '* | '--sort '* | '--fields '*)
		_skidless_offer_item < <(_skidless_listed_values)
		;;
	'--type '*) _skidless_offer_item < <(printf '%s\n' load store) ;;
	'--intr-regs '*)
		_skidless_offer_item < <(printf '%s\n' {a,b,c,d}x {s,d}i {b,s,i}p flags {c,s}s \
			r{8..15} xmm{0..15})
		;;
	'--pid '*) _pids ;;
	*' FILE') _filedir ;;
	*' DIR') _filedir -d ;;
	*) _skidless_offer < <(tr '|' '\n' <<<"$value" | grep '^[[:lower:]]') ;;
	esac
}

# Hands over to the completion of the program that is words[$1].
_skidless_program() {
	local IFS='' offset=0
	local before="${words[*]:0:$1}"

	# COMP_WORDS is also split at colons and equals signs, so the program may be further on.
	while [[ $before && $offset -lt $COMP_CWORD ]]; do
		before=${before#*"${COMP_WORDS[offset++]}"}
	done
	IFS=$' \t\n'
	_command_offset "$offset"
}

# Completes what follows the command, whose arguments start at words[$1].
_skidless_arguments() {
	local i long value description options usage=${help%%$'\n'*}

	options=$(_skidless_options)
	for ((i = $1; i < cword; i++)); do
		if [[ $usage == *PROGRAM* && ${words[i]} == -- ]]; then
			_skidless_program $((i + 1))
			return
		elif [[ $usage == *PROGRAM* && ${words[i]} != -* ]]; then
			_skidless_program "$i"
			return
		elif [[ ${words[i]} == -* ]] && _skidless_wants_value "${words[i]}" &&
			((++i == cword)); then
			_skidless_value
			return
		fi
	done
	if [[ $cur == --*=* ]]; then
		_skidless_find_option "${cur%%=*}" && cur=${cur#*=} && _skidless_value
	elif [[ $cur == -* ]]; then
		_skidless_offer < <(cut -d ';' -f 1,2 <<<"$options" | tr ';' '\n')
	else
		case $usage in
		*PROGRAM*) _skidless_program "$cword" ;;
		*BEFORE*) _filedir ;;
		*WORD*) _skidless_offer < <(_skidless_events) ;;
		*) _skidless_offer < <(cut -d ';' -f 1 <<<"$options") ;;
		esac
	fi
}

_skidless() {
	# shellcheck disable=SC2034 # _init_completion sets prev
	local cur prev words cword skidless=$1 commands help i command=''

	_init_completion -n := || return
	__expand_tilde_by_ref skidless
	commands=$(_skidless_commands)
	for ((i = 1; i < cword; i++)); do
		[[ $i == 1 && ${words[i]} == help ]] && continue
		command+="${words[i]} "
		if grep -qxF -- "${command% }" <<<"$commands"; then
			[[ ${words[1]} == help ]] && return
			help=$("$skidless" "${words[@]:1:i}" --help 2>/dev/null)
			_skidless_arguments $((i + 1))
			return
		fi
	done
	if [[ $cword == 1 && $cur == -* ]]; then
		_skidless_offer < <(printf '%s\n' --help --version)
	else
		_skidless_offer < <(while read -r i; do
			[[ $i == "$command"* ]] && i=${i#"$command"} && echo "${i%% *}"
		done <<<"$commands")
	fi
}

complete -F _skidless skidless
