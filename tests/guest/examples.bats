#!/usr/bin/env bats
# The manual's examples that need many CPUs, or the whole machine.

load ../mount/helpers
load ../mount/examples

# bats test_tags=v2
@test "the commands of docs/client.md run on what they ask for" {
	need_guest
	start_real
	mkdir "$Y/queues/etl"
	stand_in make memcached
	open_example docs/client.md 'cpuyard run queue='
	run_through make
	count "$output" 8
	run_through memcached
	count "$output" 2
	run_rest
}

# bats test_tags=v1
@test "a NodeManager that is started as docs/yarn.md says is kept off a service's cores" {
	start_machine
	# shellcheck disable=SC2034 # teardown removes it
	SUBTREE=/hadoop-yarn
	example docs/yarn.md '[placement yarn]' | cpuyard apply -
	echo off >"$Y/node/shield"
	place web queue=services mode=exclusive cpus=2-3
	mkdir /sys/fs/cgroup/cpu/hadoop-yarn
	stand_in yarn
	open_example docs/yarn.md 'cgcreate'
	run_through cgset
	eventually same /sys/fs/cgroup/cpuset/hadoop-yarn/cpuset.cpus "$Y/containers/yarn/cpus"
	run_rest
	same "$output" "$Y/containers/yarn/cpus"
	apart "$output" 2-3
}
