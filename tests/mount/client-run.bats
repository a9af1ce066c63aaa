#!/usr/bin/env bats
# bats file_tags=kernel
# shellcheck disable=SC2016 # the command that is run expands these

load helpers
bats_require_minimum_version 1.5.0

setup() { start_real; }

fill_node() { place hog "vcores=$(<"$Y/node/capacity.vcores")" mode=share; }

@test "run becomes the command, on the CPUs that it is told of" {
	run -7 cpuyard run mode=share -- sh -c \
		'echo "$CPUYARD_ID sh-$$ $CPUYARD_CPUS $(cat "$0/containers/$CPUYARD_ID/state")"
		grep Cpus_allowed_list /proc/self/status; exit 7' "$Y"
	read -r id expected cpus state <<<"${lines[0]}"
	equal "$id $state" "$expected running"
	equal "${lines[1]}" $'Cpus_allowed_list:\t'"$cpus"
	eventually gone "$Y/placements/$id"
}

@test "run exits 125 if refused, and 126 and 127 as env does" {
	run -125 cpuyard run vcores=9999 -- touch "$T/ran"
	[[ $output == *9999* ]]
	place taken mode=any vcores=1
	run -125 cpuyard run id=taken -- touch "$T/ran"
	run -125 cpuyard run id=../escape -- touch "$T/ran"
	run -125 cpuyard run pid=1 -- touch "$T/ran"
	run -125 cpuyard run touch "$T/ran"
	gone "$T/ran"
	run -126 cpuyard run -- "$T"
	run -127 cpuyard run -- "$T/missing"
}

@test "with wait=yes the command starts only once there is room" {
	fill_node
	spawn cpuyard run id=job wait=yes -- touch "$T/ran"
	eventually is "$Y/containers/job/state" pending
	gone "$T/ran"
	rm "$Y/placements/hog"
	wait "$PID"
	exists "$T/ran"
}

@test "a timeout or Ctrl-C withdraws a waiting run" {
	fill_node
	run -125 cpuyard run id=job timeout=50ms -- touch "$T/ran"
	[[ $output == *"no CPUs after 50ms"* ]]
	gone "$Y/placements/job"

	spawn env --default-signal=INT cpuyard run id=job wait=yes -- touch "$T/ran"
	eventually is "$Y/containers/job/state" pending
	kill -INT "$PID"
	wait "$PID" || status=$?
	equal "$status" 130
	eventually gone "$Y/placements/job"
	gone "$T/ran"
}
