#!/usr/bin/env bats
# What the daemon remembers across a crash, a restart and a reboot.

bats_require_minimum_version 1.5.0
load helpers

setup() {
	sandbox
	start_simulated --state "$STATE"
}

restart_on() { restart_daemon --simulate "$1" --state "$STATE"; }

crash_and_restart() {
	kill_daemon
	restart_daemon
}

written_during() {
	need_program python3
	python3 "$BATS_TEST_DIRNAME/reboot.py" "$STATE/journal" "$1"
}

everything() {
	cat "$Y/config" "$Y/node/map" "$Y"/placements/*
	grep -r '' "$Y"/containers/*/{state,reason,cpus,mems,preemptible,allocated.vcores,allocated.mb}
}

# One of each kind of thing that is stored.
fill_the_node() {
	rmdir "$Y/queues/default"
	mkdir "$Y"/queues/{a,a/x,b,c}
	echo 75% >"$Y/queues/a/capacity"
	echo ns:prod >"$Y/queues/b/submitters"
	echo 0w >"$Y/queues/b/capacity"
	echo 25% >"$Y/queues/c/capacity"
	echo 1h >"$Y/queues/c/grace"
	echo 30000 >"$Y/node/capacity.mb"
	place standing queue=a/x mode=reserved vcores=1 smt=off memory=1G keep=yes
	place member within=standing keep=yes
	place noticed queue=c vcores=8 numa=1
	place demoted queue=b vcores=6 owner=ns:prod
	place web queue=a/x mode=exclusive vcores=2
	place claimant queue=a/x mode=exclusive vcores=6 numa=1 wait=yes
	place waiter queue=b vcores=16 wait=yes priority=-2
}

@test "every placement and setting is the same after kill -9, and after a clean stop" {
	fill_the_node
	is "$Y/containers/noticed/state" preempting
	everything >"$T/before"
	crash_and_restart
	everything | diff "$T/before" -
	restart_daemon
	everything | diff "$T/before" -
}

@test "a journal in format 1 opens whole" {
	stop_daemon
	cp "$BATS_TEST_DIRNAME/state-1.sample" "$STATE/journal"
	written_during "$(</proc/sys/kernel/random/boot_id)"
	restart_daemon
	everything | sed "s|$Y/||" | diff "$BATS_TEST_DIRNAME/state-1.expected" -
}

@test "a request that is repeated after a restart gets the same CPUs (kubernetes#140989)" {
	place first mode=exclusive vcores=2
	place web mode=exclusive vcores=4
	rm "$Y/placements/first"
	cat "$Y/containers/web/cpus" "$Y/node/free_cpus" >"$T/before"
	crash_and_restart
	place web mode=exclusive vcores=4
	cat "$Y/containers/web/cpus" "$Y/node/free_cpus" | diff "$T/before" -
}

@test "it starts on more CPUs, and on fewer than were granted (kubernetes#79823, nri-plugins#92)" {
	place kept mode=exclusive cpus=2-3
	place moved mode=exclusive vcores=6
	place batch vcores=4
	restart_on 'pack:4 [numa(memory=17179869184)] l3:1 core:4 pu:2'
	is "$Y/containers/moved/cpus" 8-13
	is "$Y/queues/default/guaranteed.vcores" 32
	rm "$Y/placements/batch"
	place batch vcores=8 numa=3
	restart_on 'pack:1 [numa(memory=17179869184)] l3:1 core:5 pu:2'
	is "$Y/containers/kept/cpus" 2-3
	is "$Y/containers/moved/cpus" 4-9
	is "$Y/containers/batch/state" preempted
	is "$Y/containers/batch/cpus" 0-1
}

@test "a grant across CPUs 1023 and 1024 comes back whole (runc#5023)" {
	restart_on 'pack:1 [numa(memory=17179869184)] core:2048 pu:1'
	place web mode=exclusive cpus=1022-1025
	place batch mode=any
	crash_and_restart
	is "$Y/containers/web/cpus" 1022-1025
	is "$Y/containers/batch/cpus" 0-1021,1026-2047
}

@test "those who wait keep their order" {
	place full vcores=16
	for id in z y x; do place "$id" vcores=16 wait=yes; done
	place y memory=1G
	place z memory=1G
	crash_and_restart
	place w vcores=16 wait=yes
	local running=full
	for id in z y x w; do
		rm "$Y/placements/$running"
		is "$Y/containers/$id/state" running
		running=$id
	done
}

@test "a notice runs out across a restart" {
	mkdir "$Y/queues/other"
	echo 500ms >"$Y/queues/grace"
	for id in old young; do place "$id" vcores=8; done
	place web queue=other vcores=8 wait=yes
	crash_and_restart
	eventually is "$Y/containers/web/state" running
	is "$Y/containers/young/state" preempted
}

@test "after a reboot, settings and standing placements are there, and the others are gone" {
	fill_the_node
	cp "$Y/config" "$T/config"
	stop_daemon
	written_during an-earlier-boot
	restart_daemon
	diff "$T/config" "$Y/config"
	equal "$(cd "$Y/placements" && echo *)" 'member standing'
	is "$Y/containers/standing/state" running
	same "$Y/containers/member/cpus" "$Y/containers/standing/cpus"
}

@test "after a reboot, one that names its CPUs gets them, unless a more pressing one would go without" {
	place older keep=yes mode=exclusive vcores=2 numa=1
	place older numa=local
	place fixed keep=yes mode=exclusive cpus=2-3
	stop_daemon
	written_during an-earlier-boot
	restart_daemon
	is "$Y/containers/fixed/cpus" 2-3
	is "$Y/containers/older/state" running

	rm "$Y/placements/fixed"
	place older mode=share vcores=16 priority=1
	place spare keep=yes wait=yes mode=exclusive cpus=2-3
	stop_daemon
	written_during another-boot
	restart_daemon
	is "$Y/containers/older/state" running
	is "$Y/containers/spare/state" pending
}

@test "a standing placement that was removed, or made ordinary, does not outlast a reboot" {
	place removed keep=yes vcores=1
	place ordinary keep=yes vcores=1
	rm "$Y/placements/removed"
	place ordinary keep=no
	stop_daemon
	written_during an-earlier-boot
	restart_daemon
	equal "$(ls "$Y/placements")" ''
}

@test "--reset forgets placements and keeps settings" {
	place web mode=exclusive vcores=2
	place standing keep=yes vcores=1
	mkdir "$Y/queues/other"
	stop_daemon
	reset_daemon
	restart_daemon
	equal "$(ls "$Y/placements")" standing
	exists "$Y/queues/other"
}

@test "the default queue does not come back once it has been removed" {
	rmdir "$Y/queues/default"
	restart_daemon
	gone "$Y/queues/default"
}

@test "a second daemon on the same state is refused" {
	run -1 cpuyardd --simulate "$TWO_NODES" --state "$STATE" "$T/other"
	[[ $output == *"$STATE"* ]]
	place web vcores=1
}

@test "damage costs only the batch that it hit, and no CPU gets two owners" {
	place first mode=exclusive cpus=2-3
	rm "$Y/placements/first"
	place second mode=exclusive cpus=2-3
	stop_daemon
	sed -i 's/^delete\tplacement.first/delete\tplacement?first/' "$STATE/journal"
	restart_daemon
	exists "$STATE/journal.damaged.1"
	apart "$Y/containers/first/cpus" "$Y/containers/second/cpus"
	is "$Y/queues/allocated.vcores" 2
}

@test "its own files are refused as state or config" {
	run -1 cpuyardd --simulate "$TWO_NODES" --state "$T/other/state" "$T/other"
	[[ $output == *'within the mount'* ]]
}
