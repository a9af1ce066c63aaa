#!/usr/bin/env bats

load helpers
bats_require_minimum_version 1.5.0

widest() { LC_ALL=C.UTF-8 wc -L <<<"$1"; }

# on_terminal COLUMNS COMMAND: prints what it writes to a terminal of that width.
on_terminal() {
	need_program script
	TERM=xterm script -qec "stty cols $1 rows 50; $2" /dev/null </dev/null
}

@test "the map shows nodes, owners, queues and containers" {
	start_simulated
	printf '[queue web]\ncapacity = 75%%\n[queue etl]\nmax_capacity = 50%%\n' | cpuyard apply -
	place cache queue=web mode=exclusive cpus=4-7
	place api queue=web mode=reserved cpus=8-9
	place build queue=etl vcores=4
	COLUMNS=80 cpuyard map >"$T/map"
	diff -u "$BATS_TEST_DIRNAME/client-map.expected" "$T/map"
}

@test "of many containers it lists the owners, then those that wait, and counts the rest" {
	start_simulated
	for n in {1..20}; do place "idle$n" mode=any vcores=1; done
	place second mode=exclusive cpus=8-15
	place first mode=exclusive cpus=2-3
	place waiting mode=exclusive vcores=8 wait=yes
	equal "$(cpuyard map | sed '1,/CONTAINER/d' | cut -c5-14 | xargs)" \
		"first second waiting $(echo idle{1..11}) and 9 more"
}

@test "every CPU is drawn once, within the width, from 2 to 512 CPUs" {
	for machine in '2 core:1 pu:2' '12 pack:3 core:4 pu:1' '160 pack:2 numa:1 l3:10 core:1 pu:8' \
		'512 pack:2 numa:2 l3:8 core:8 pu:2'; do
		start_simulated "${machine#* }"
		for columns in 40 80 200; do
			run -0 env COLUMNS="$columns" cpuyard map
			(($(widest "$output") <= columns))
			# A numbered CPU's bar is several columns wide, and stands alone.
			cpus=${machine%% *} bar='▁'
			((cpus > 64)) || bar='(▁)+'
			equal "$(grep '│$' <<<"$output" | grep -Eo "$bar" | wc -l)" "$cpus"
		done
		stop_daemon
	done
}

@test "colour is for terminals, unless NO_COLOR is set" {
	start_simulated
	[[ $(cpuyard map) != *$'\e'* ]]
	run -0 on_terminal 50 "env -u NO_COLOR cpuyard map"
	[[ $output == *$'\e['* ]]
	run -0 on_terminal 50 "NO_COLOR=1 cpuyard map"
	[[ $output == *"node 1"* && $output != *$'\e'* ]]
	(($(widest "$output") <= 50))
}

@test "--watch draws what changes, until it is stopped" {
	start_simulated
	spawn cpuyard map --watch >"$T/frames"
	eventually has "$T/frames" "node 0"
	place latecomer mode=exclusive vcores=2
	kill -WINCH "$PID"
	eventually has "$T/frames" latecomer
	kill -TERM "$PID"
	wait "$PID"
}
