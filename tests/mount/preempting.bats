#!/usr/bin/env bats
# Waiting and preemption as the files show them. tests/unit has the rules.

load helpers

setup() {
	start_simulated
	rmdir "$Y/queues/default"
	mkdir "$Y"/queues/{a,b}
	for id in a1 a2; do place "$id" queue=a vcores=8; done
}

@test "a preemption is an event that says who, for whom and why" {
	place web queue=b mode=exclusive vcores=4
	has "$Y/events" 'preempted a2 queue=a' 'for web of queue b: queue a held 16 vcores, above its fair share of 12'
	has "$Y/containers/a2/reason" 'demoted for web'
	has "$Y/queues/a/stat" 'preempted 1' 'admitted 2'
	rm "$Y/placements/web"
	is "$Y/containers/a2/state" running
	is "$Y/containers/a2/reason" ''
}

@test "a request that waits says what for, and that follows the node" {
	echo observe >"$Y/node/preemption"
	place web queue=b vcores=4 wait=yes
	has "$Y/containers/web/reason" '0 vcores that the node has free'
	echo stopped >"$Y/queues/state"
	rm "$Y/placements/a2"
	is "$Y/containers/web/reason" 'queue root is stopped'
	echo running >"$Y/queues/state"
	is "$Y/containers/web/state" running
}

@test "a kill or a grace needs wait=yes, and a refusal is counted" {
	echo kill >"$Y/queues/a/preemption"
	refused ENOSPC "$Y/placements/web" 'queue=b vcores=4' wait=yes
	has "$Y/queues/b/stat" 'refused 1'
	place web queue=b vcores=4 wait=yes
	is "$Y/containers/web/state" running
	gone "$Y/placements/a2"
	has "$Y/events" 'ended a2: it was preempted and killed for web'
}

@test "a thousand requests that wait are all served by the write that makes room" {
	echo observe >"$Y/node/preemption"
	for ((n = 0; n < 1000; n++)); do echo queue=b vcores=0.008 wait=yes >"$Y/placements/b$n"; done
	rm "$Y/placements/a2"
	is "$Y/queues/b/allocated.vcores" 8
}
