#!/usr/bin/env bats
# Each limit can be reached, and the next request is refused, within a cap on memory and CPU time.
# faults.bats has what happens when the disk, memory or descriptors run out within a plan.

load helpers

# capped MIB: the daemon is killed after 20 s of CPU time, and its allocations fail beyond this.
capped() {
	need_no_sanitizer "memory cannot be capped"
	# shellcheck disable=SC2034 # for start_simulated
	DAEMON_WRAPPER=(prlimit --data=$(($1 << 20)) --cpu=20)
}

# Replaces the settings with stdin.
configure() { cat >"$Y/config.tmp" && mv "$Y/config.tmp" "$Y/config"; }

placements() { echo '[queue default]' && seq -f $'[placement p%.0f]\nmode=any' "$1"; }
queues() { seq -f '[queue q%.0f]' "$1"; }

@test "100,000 placements are held, through a crash too, and one more is refused" {
	capped 256
	sandbox
	start_simulated --state "$STATE"
	placements 100001 | fails_with EFBIG configure
	gone "$Y/placements/p1"
	placements 100000 | configure
	refused EFBIG "$Y/placements/more" "mode=any vcores=1" 100000
	kill_daemon
	restart_daemon
	is "$Y/containers/p100000/state" running
	refused EFBIG "$Y/placements/more" "mode=any vcores=1" 100000
	rm "$Y/placements/p1"
	place more mode=any vcores=1
}

@test "10,000 queues are held, through a crash too, and one more is refused" {
	capped 64
	sandbox
	start_simulated --state "$STATE"
	queues 10001 | fails_with EFBIG configure
	gone "$Y/queues/q1"
	queues 10000 | configure
	kill_daemon
	restart_daemon
	place web queue=q10000 mode=exclusive vcores=2
	fails_with EFBIG mkdir "$Y/queues/more"
	has "$Y/last_error" 10000
	queues 10000 | sed s/q10000/other/ | fails_with EFBIG configure
	has "$Y/last_error" 'queue q10000, which is left out'
	rmdir "$Y/queues/q1"
	mkdir "$Y/queues/more"
}

@test "8,192 CPUs are managed up to the last, and a larger machine is refused" {
	capped 128
	start_simulated 'pack:16 [numa] l3:8 core:32 pu:2'
	is "$Y/node/capacity.vcores" 8192
	place last mode=exclusive cpus=8190-8191
	place rest mode=exclusive vcores=8188 numa=any
	is "$Y/containers/rest/cpus" 2-8189
	is "$Y/pools/any/cpus" 0-1
	for machine in 'core:8193 pu:1' 'pack:1000 core:1000 pu:1000'; do
		run "${DAEMON_WRAPPER[@]}" cpuyardd --simulate "$machine" "$T/other"
		equal "$status" 1
		[[ $output == *8192* ]] || fail "$output"
	done
}

@test "a config of 16 MiB is applied, and an endless one is refused" {
	capped 128
	start_simulated
	{ echo '[queue web]' && yes '# a comment'; } | head -c 16M | configure
	exists "$Y/queues/web"
	yes '[queue etl]' | fails_with EFBIG configure
	has "$Y/last_error" '16 MiB'
	exists "$Y/queues/web"
}

@test "a request that needs more memory than there is changes nothing, and the next one works" {
	capped 32
	start_simulated
	place web mode=exclusive vcores=2
	placements 100000 | fails_with ENOMEM configure
	gone "$Y/placements/p1"
	place db mode=exclusive vcores=2
	is "$Y/node/allocated.vcores" 4
}

@test "on a full disk the daemon starts and refuses writes, and takes them once there is room" {
	need_root
	sandbox
	mkdir "$STATE"
	mount -t tmpfs -o size=1m tmpfs "$STATE" || skip "may not mount a tmpfs"
	start_simulated --state "$STATE"
	place web mode=exclusive cpus=2-3
	fails_with ENOSPC cp /dev/zero "$STATE/ballast"
	queues 500 >"$T/large"
	echo '[queue default]' >>"$T/large"
	fails_with ENOSPC configure <"$T/large"
	has "$Y/last_error" "$STATE/journal"
	kill_daemon
	restart_daemon
	is "$Y/containers/web/cpus" 2-3
	gone "$Y/queues/q1"
	rm "$STATE/ballast"
	configure <"$T/large"
	restart_daemon
	exists "$Y/queues/q500"
}
