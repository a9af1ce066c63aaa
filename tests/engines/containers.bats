#!/usr/bin/env bats
# A container's life under the engine that $ENGINE names. tests/engines/run starts this.

load ../mount/helpers
load ../mount/examples
load image
load engines

setup_file() {
	need_guest
	make_image "$WORK"
	install_cpuyard
	engine open
}

teardown_file() { [[ ! -e $WORK/image.tar ]] || engine close; }

setup() {
	start_machine
	ln -sfn "$Y" /run/cpuyard
	value "$Y/node/free_cpus"
	all_free=$REPLY started=()
}

before_teardown() {
	local name
	for name in "${started[@]}"; do engine remove "$name" &>/dev/null || :; done
}

after_teardown() { [[ -z ${Y-} || ! -L /run/cpuyard ]] || rm /run/cpuyard; }

# Sets $status and $output, as bats's `run` does without taking 127 for a mistake in the test.
try_start() {
	started+=("$1")
	status=0
	output=$(engine start "$@" 2>&1) || status=$?
}

# start NAME PAIR: sets $PROBE and $FIRST, and with a pair $CPUS, the file with what it was given.
start() {
	try_start "$1" "$2" /bin/probe "$1"
	equal "$status" 0
	eventually find_probe "$1"
	[[ -z $2 ]] || CPUS=$(echo "$Y"/containers/*/cpus)
}

nothing_is_owned() {
	equal "$(ls "$Y/placements")" "" && is "$Y/node/free_cpus" "$all_free"
}

@test "its cores are a container's own from its first instruction to its stop" {
	start web mode=exclusive
	web=$PROBE
	count "$CPUS" 4
	same "$FIRST" "$CPUS"
	is "${CPUS%/*}/isolation" shielded
	value "$CPUS"
	granted=$REPLY

	start other ''
	eventually apart "pid:$PROBE" "$CPUS"
	apart pid:1 "$CPUS"
	apart "pid:$$" "$CPUS"

	run engine exec web /bin/cpus
	equal "$output" "$granted"
	engine update web 0-15
	eventually same "pid:$web" "$granted"

	restart_daemon
	is "$CPUS" "$granted"
	same "pid:$web" "$granted"

	engine stop web
	eventually nothing_is_owned
	eventually same "pid:$PROBE" 0-15
}

@test "a container that starts under another's shield gets cores too" {
	start first mode=exclusive
	elder=$PROBE
	start second mode=exclusive
	count "$FIRST" 4
	apart "$FIRST" "pid:$elder"
}

@test "the manual's command starts a container on four CPUs" {
	started+=(cache)
	engine example
	count "$output" 4
	eventually nothing_is_owned
}

@test "a killed container's cores come back, even if the daemon was down" {
	start first mode=exclusive
	engine kill first
	eventually nothing_is_owned

	start second mode=exclusive
	kill_daemon
	engine kill second
	eventually dead "$PROBE"
	restart_daemon
	eventually nothing_is_owned
}

@test "a start that fails leaves no core owned" {
	try_start broken mode=exclusive /bin/missing
	((status != 0))
	[[ $output == *missing* ]]
	eventually nothing_is_owned
}

@test "a refusal shows its reason in the engine's own error" {
	try_start lost queue=nowhere /bin/probe lost
	((status != 0))
	[[ $output == *"cpuyard: placements/"*"nowhere"* ]]
	nothing_is_owned
}

@test "a hung daemon fails an annotated container, and no other" {
	kill -STOP "$DAEMON"
	try_start stuck mode=exclusive /bin/probe stuck
	((status != 0))
	[[ $output == *"cpuyardd has not answered"* ]]
	start plain ''
	kill -CONT "$DAEMON"
	eventually nothing_is_owned
}
