# shellcheck shell=bash
# The examples of the README and docs, taken from their text. examples.bats finds the calls of
# these functions, so PAGE and 'TEXT' are written out, and fails for an example that none names.
#
#   example PAGE 'TEXT'                  prints the page's one block that holds TEXT
#   open_example PAGE 'TEXT' [SED...]    readies that block, edited by each SED, to be run by:
#   run_through TEXT                     its lines, up to the next that holds TEXT
#   run_rest                             those that are left
#   run_page PAGE                        every sh block; a line prints what its comment says
#
# Lines run in the test's own shell, and each must succeed. $output is what the last one printed.

TOP=$(realpath "${BASH_SOURCE[0]%/*}/../..")

# blocks_of PAGE: sets the caller's `blocks`, each with its opening fence as its first line.
blocks_of() {
	mapfile -d '' blocks < <(awk '/^ *```/ && inside { inside = 0; printf "%c", 0; next }
		/^ *```/ { inside = 1; sub(/^ */, "") } inside' "$TOP/$1")
}

example() {
	local blocks block found=()
	blocks_of "$1"
	for block in "${blocks[@]}"; do [[ $block != *"$2"* ]] || found+=("${block#*$'\n'}"); done
	((${#found[@]} == 1)) || fail "${#found[@]} examples of $1 hold '$2'" || return
	printf %s "${found[0]}"
}

open_example() {
	local text edit
	text=$(example "$1" "$2") || return
	for edit in "${@:3}"; do text=$(sed "$edit" <<<"$text"); done
	mapfile -t _lines <<<"$text"
}

# Runs the next line, and leaves it in the caller's `line`.
_run_line() {
	line=${_lines[0]} _lines=("${_lines[@]:1}")
	eval "$line" >"$T/.printed" 2>"$T/.said" </dev/null ||
		fail "$line: $(cat "$T/.printed" "$T/.said")" || return
	value "$T/.printed"
	output=$REPLY
}

run_through() {
	local line=''
	until [[ $line == *"$1"* ]]; do
		((${#_lines[@]})) || fail "the example has no more lines with '$1'" || return
		_run_line || return
	done
}

run_rest() {
	local line
	while ((${#_lines[@]})); do _run_line || return; done
}

run_page() {
	local blocks block line
	blocks_of "$1"
	_lines=()
	for block in "${blocks[@]}"; do
		[[ $block != '```sh'$'\n'* ]] || mapfile -t -s 1 -O "${#_lines[@]}" _lines < <(printf %s "$block")
	done
	((${#_lines[@]})) || fail "$1 has no example" || return
	while ((${#_lines[@]})); do
		_run_line || return
		[[ $line != *'  # '* ]] || equal "$output" "${line##*  # }" || return
	done
}

# The examples are run as root, on machines that may have no sudo.
sudo() { "$@"; }

# stand_in NAME...: programs that an example starts, which here only print their CPUs.
stand_in() {
	local name
	mkdir -p "$T/bin"
	for name; do
		printf '#!/bin/sh\nsed -n "s/^Cpus_allowed_list:.//p" /proc/self/status\n' >"$T/bin/$name"
		chmod +x "$T/bin/$name"
	done
	PATH=$T/bin:$PATH
}
