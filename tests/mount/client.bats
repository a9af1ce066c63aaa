#!/usr/bin/env bats
# The command line, and wait, explain and apply.

load helpers
bats_require_minimum_version 1.5.0

COMMANDS=(run wait explain map apply import doctor hook runtime)

halves() { printf '[queue a]\n[queue b]\n' | cpuyard apply -; }

# waiting ID: starts `cpuyard wait`, and returns once that has the state open.
waiting() {
	spawn cpuyard wait "$1" 2>"$T/stderr"
	eventually has_open "$PID" "$Y/containers/$1/state"
	eventually has "/proc/$PID/wchan" poll
}

has_open() { [[ $(ls -l "/proc/$1/fd") == *"$2"* ]]; }

@test "every command has --help and --version" {
	run -0 cpuyard --help
	for name in "${COMMANDS[@]}"; do
		[[ $output == *"  $name "* ]]
		[[ $(cpuyard "$name" --help) == "Usage: cpuyard $name "* ]]
		[[ $(cpuyard "$name" --version) == "cpuyard "[0-9]* ]]
	done
}

@test "output that cannot be written is an error" {
	run -1 sh -c 'cpuyard --help >/dev/full'
	[[ $output == *"No space left"* ]]
}

@test "wrong usage is named, and exits 2" {
	run -2 cpuyard frobnicate
	[[ $output == *"unknown command frobnicate"* ]]
	run -2 cpuyard map --wach
	[[ $output == *"unknown option --wach"* ]]
	run -2 cpuyard wait a b
	[[ $output == *"too many: b"* ]]
	run -2 cpuyard import x.xml --cluster
	[[ $output == *"must follow --cluster"* ]]
}

@test "with no daemon, each command says so and writes nothing" {
	sandbox
	mkdir "$Y"
	echo "[node]" >"$T/conf"
	for command in "run -- true" "wait a" "explain vcores=1" map "map --watch" "apply $T/conf" \
		"apply --check $T/conf"; do
		# shellcheck disable=SC2086
		run ! cpuyard $command
		[[ $output == *"no cpuyardd is running at $Y"* ]]
	done
	equal "$(ls -A "$Y")" ""
}

@test "a daemon that has died is told from one that was never there" {
	start_simulated
	kill_daemon
	run -1 cpuyard map
	[[ $output == *"has died"* ]]
}

@test "--mount goes before or after the command, and outranks the environment" {
	start_simulated
	CPUYARD_MOUNT=/nowhere cpuyard --mount "$Y" explain vcores=1
	CPUYARD_MOUNT=/nowhere cpuyard explain vcores=1 --mount="$Y"
}

@test "the client does not load hwloc" {
	need_program ldd
	run -0 ldd "$(command -v cpuyard)"
	[[ $output == *libjansson* && $output != *hwloc* ]]
}

@test "wait returns when a pending placement runs, and not before" {
	start_simulated
	place first mode=exclusive vcores=8
	cpuyard wait first
	place second mode=exclusive vcores=8 wait=yes
	waiting second
	rm "$Y/placements/first"
	wait "$PID"
}

@test "wait fails if the placement goes away, or never was" {
	start_simulated
	place first mode=exclusive vcores=8
	place second mode=exclusive vcores=8 wait=yes
	waiting second
	rm "$Y/placements/second"
	eventually dead "$PID"
	has "$T/stderr" "second went away"
	run -1 cpuyard wait second
	[[ $output == *"no placement called second"* ]]
	run -1 cpuyard wait ../queues
	[[ $output == *"cannot be an ID"* ]]
}

@test "wait outlasts a restart of the daemon" {
	sandbox
	start_simulated --state "$STATE"
	place first mode=exclusive vcores=8
	place second mode=exclusive vcores=8 wait=yes
	waiting second
	kill_daemon
	restart_daemon
	eventually has_open "$PID" "$Y/containers/second/state"
	rm "$Y/placements/first"
	wait "$PID"
}

@test "explain names the victim and changes nothing" {
	start_simulated
	halves
	place older queue=a vcores=8
	place younger queue=a vcores=8
	run -0 cpuyard explain queue=b mode=exclusive vcores=4
	[[ $output == *younger* ]]
	is "$Y/containers/younger/state" running
}

@test "explain exits 1 with the reason for a refusal" {
	start_simulated
	run -1 cpuyard explain vcores=99
	[[ $output == "refused: "*99* ]]
	run -1 cpuyard explain mode=sideways
	[[ $output == *sideways* ]]
	place taken mode=any vcores=1
	run -1 cpuyard explain id=taken vcores=1
	[[ $output == "refused: "*taken* ]]
	run -1 cpuyard explain vcores=1 '#' mode=sideways
	[[ $output == *comment* ]]
}

@test "apply replaces all settings or none, and leaves no scratch file" {
	start_simulated
	printf '[queue web]\ncapacity = 75%%\n' >"$T/good"
	printf '[queue etl]\n\ncapacity = lots\n' >"$T/bad"
	cpuyard apply "$T/good"
	is "$Y/queues/web/guaranteed.vcores" 12
	gone "$Y/queues/default"
	cp "$Y/config" "$T/saved"
	run -1 cpuyard apply "$T/bad"
	[[ $output == "cpuyard: $T/bad: line 3"*lots* ]]
	cmp "$Y/config" "$T/saved"
	[[ $(ls -A "$Y") != *.config-* ]]
}

@test "apply --check shows the change or the refusal, and makes neither" {
	start_simulated
	run -0 cpuyard apply --check - <<<'[queue web]'
	[[ $output == *web* ]]
	gone "$Y/queues/web"
	run -1 cpuyard apply --check - <<<$'[queue web]\ncapacity = 101%'
	[[ $output == *"standard input: line 2"*101%* ]]
}

@test "the empty output of a failed import wipes nothing" {
	start_simulated
	halves
	for text in '' '\n' '\xef\xbb\xbf# queues\r\n'; do
		run -1 cpuyard apply - < <(printf %b "$text")
		[[ $output == *"standard input: there are no settings"* ]]
	done
	exists "$Y/queues/a"
}
