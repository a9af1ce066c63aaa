#!/usr/bin/env bats

load ../mount/helpers

setup() {
	packaging=$BATS_TEST_DIRNAME/../../packaging
	start_simulated
}

commands() { cpuyard --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p'; }

# options COMMAND...: those that its help names.
options() { "$@" --help | sed -n 's/^ *\(-., \)\?\(--[a-z]\+\).*/\2/p'; }

# The daemon lists them when it is given one that it does not know.
keys() {
	echo unknown=1 2>/dev/null >"$Y/placements/probe" || :
	sed 's/.*the keys are //; s/,//g' "$Y/last_error"
}

# describes PAGE WORD...: each word is in bold there.
describes() {
	local word
	(($# > 2))
	for word in "${@:2}"; do has "$packaging/man/$1.scd" "*$word*"; done
}

# What Tab offers at the end of this line, sorted.
offers() {
	# shellcheck disable=SC2016
	COMP_LINE=$1 bash -c '
		source /usr/share/bash-completion/bash_completion
		source "$0"
		read -ra COMP_WORDS <<<"${COMP_LINE//=/ = }"
		[[ $COMP_LINE != *" " ]] || COMP_WORDS+=("")
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMP_POINT=${#COMP_LINE}
		"_${COMP_WORDS[0]}" 2>/dev/null
		printf "%s\n" "${COMPREPLY[@]}"' "$packaging/cpuyard-completion.bash" | sorted
}

sorted() { xargs -n 1 | sort -u | xargs; }

@test "the example config is accepted, and so are the lines that it comments out" {
	cpuyard apply --check "$packaging/cpuyard.conf"
	cpuyard apply "$packaging/cpuyard.conf"
	is "$Y/queues/batch/etl/guaranteed.vcores" 3.6

	restart_daemon --simulate 'pack:2 numa:1 core:8 pu:2'
	sed -E '/^#cgroup/d; s/^#([^ ])/\1/' "$packaging/cpuyard.conf" | cpuyard apply -
	is "$Y/node/housekeeping" 0,16
	is "$Y/containers/cache/mode" exclusive
}

@test "the manual pages render without a warning" {
	for page in "$packaging"/man/*.scd; do
		equal "$(scdoc <"$page" | man --warnings -l - 2>&1 >/dev/null)" ''
	done
}

# shellcheck disable=SC2046 # lists of words
@test "the manual pages describe every command, option, key and setting" {
	describes cpuyard.1 $(commands) $(for name in $(commands); do options cpuyard "$name"; done)
	describes cpuyardd.8 $(options cpuyardd)
	describes cpuyard.7 $(keys)
	describes cpuyard.conf.5 $(find "$Y/node" "$Y/queues/default" -type f -perm -u+w -printf '%f\n')
}

@test "completion offers every command, option and key" {
	equal "$(offers 'cpuyard ')" "$(commands | sorted)"
	equal "$(offers 'cpuyardd --')" "$(options cpuyardd | sorted)"
	for name in wait explain map apply import hook doctor; do
		equal "$(offers "cpuyard $name --")" "$(options cpuyard "$name" | sorted)"
	done
	equal "$(offers 'cpuyard explain ' | tr -d =)" "$(keys | sorted)"
}

@test "completion finds values, queues and IDs, and the command after --" {
	mkdir "$Y/queues/a" "$Y/queues/a/b"
	place web mode=share vcores=1
	equal "$(offers 'cpuyard run vcores=2 mode=ex')" exclusive
	equal "$(offers 'cpuyard run queue=')" 'a a/b default'
	equal "$(CPUYARD_MOUNT=/nowhere offers "cpuyard --mount $Y wait ")" web
	equal "$(offers 'cpuyard run mode=any -- cpuyardd --sim')" --simulate
}
