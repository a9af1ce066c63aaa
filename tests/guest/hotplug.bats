#!/usr/bin/env bats
# CPUs that go and come. The guest's cores are 0-1, 2-3 and so on, and its nodes 0-7 and 8-15.
# shellcheck disable=SC2153 # $PID is set by sleeper

load ../mount/helpers

CPU=/sys/devices/system/cpu

setup() {
	need_guest
	need_subtree
	cgroup_make "$SUBTREE/other"
	sleeper --in "$SUBTREE/other"
	bystander=$PID
	start_real
}

after_teardown() {
	[[ $(</proc/cmdline) == *guest_cgroup=* ]] || return 0
	echo on >$CPU/smt/control
	switch 1 1-15
}

# switch 0|1 SET
switch() {
	local REPLY cpu
	members "$2"
	for cpu in $REPLY; do echo "$1" >"$CPU/cpu$cpu/online"; done
}

# start ID PAIR...: with a process, whose id goes into the variable ID.
start() {
	sleeper
	printf -v "$1" %s "$PID"
	place "$@" "pid=$PID"
}

# Waits until the daemon has followed the machine, and these containers run where it says.
follows() {
	local id
	members $CPU/online
	read -ra id <<<"$REPLY"
	eventually is "$Y/node/capacity.vcores" "${#id[@]}"
	for id; do
		covers $CPU/online "$Y/containers/$id/cpus"
		eventually same "pid:${!id}" "$Y/containers/$id/cpus"
	done
}

# owns ID COUNT: or one more, if it has kept a core that lost a thread.
owns() {
	local cpus
	eventually is "$Y/containers/$1/state" running
	members "$Y/containers/$1/cpus"
	read -ra cpus <<<"$REPLY"
	((${#cpus[@]} == $2 || ${#cpus[@]} == $2 + 1)) || fail "$1 has the CPUs $REPLY"
	apart "$Y/containers/$1/cpus" "$Y/node/housekeeping"
	apart "$Y/containers/$1/cpus" "$Y/pools/any/cpus"
	eventually apart "$Y/containers/$1/cpus" "pid:$bystander"
}

@test "an owner whose CPU goes offline, or just its sibling, gets others (kubernetes#67500, #124066)" {
	start web mode=exclusive vcores=2
	start batch mode=any
	members "$Y/containers/web/cpus"
	switch 0 "${REPLY% *}"
	follows web batch
	owns web 2

	start db mode=exclusive vcores=1 smt=off numa=1
	value "$Y/containers/db/cpus"
	switch 0 $((REPLY ^ 1))
	follows web db batch
	owns db 1

	switch 1 1-15
	follows web db batch
	owns web 2
	owns db 1
	rm "$Y/placements/web" "$Y/placements/db"
	same "pid:${batch-}" 0-15
	same "pid:$bystander" 0-15
}

@test "the containers of a pool that goes offline run elsewhere, and its CPUs come back into use" {
	start web mode=exclusive vcores=2 numa=1
	start batch mode=share vcores=2 numa=1
	start idler mode=any
	switch 0 8-15
	follows web batch idler
	is "$Y/queues/guaranteed.vcores" 8
	switch 1 8-15
	follows web batch idler
	owns web 2
	follows web batch idler
	covers 8-15 "$Y/containers/web/cpus"
	covers 8-15 "$Y/containers/batch/cpus"
}

@test "without SMT the excess is demoted, and with it again it returns" {
	start web mode=exclusive vcores=6
	start db mode=exclusive vcores=4
	echo off >$CPU/smt/control
	follows web db
	is "$Y/node/capacity.vcores" 8
	equal "$(sort "$Y"/containers/{web,db}/state | xargs)" "preempted running"
	echo on >$CPU/smt/control
	eventually is "$Y/node/allocated.vcores" 10
	follows web db
	apart "$Y/containers/web/cpus" "$Y/containers/db/cpus"
	owns web 6
	owns db 4
}

@test "it restarts on fewer CPUs than were granted, and on more (kubernetes#79823, nri-plugins#92)" {
	start web mode=exclusive vcores=4 numa=0
	start db mode=exclusive vcores=8
	value "$Y/containers/web/cpus"
	local kept=$REPLY
	kill_daemon
	switch 0 12-15
	restart_daemon
	follows web db
	is "$Y/containers/db/state" preempted
	is "$Y/containers/web/cpus" "$kept"
	stop_daemon
	switch 1 12-15
	restart_daemon
	follows web db
	owns db 8
	is "$Y/containers/web/cpus" "$kept"
}
