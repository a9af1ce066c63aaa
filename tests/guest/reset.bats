#!/usr/bin/env bats
# --reset with the whole machine governed.

load ../mount/helpers

# Prints the cgroups and CPUs of each task, and then every cgroup with its settings. Threads that
# only the kernel can move are left out, since it does. Masks are the effective ones, since v2 lets
# no cgroup with processes go back to an empty mask.
survey() {
	local task stat flags files=() no_setaffinity=0x04000000
	for task in /proc/[0-9]*/task/*; do
		((${task##*/} <= youngest)) || continue
		{ read -r stat <"$task/stat"; } 2>/dev/null || continue
		read -r _ _ _ _ _ _ flags _ <<<"${stat##*) }"
		((flags & no_setaffinity)) || files+=("$task/cgroup" "$task/status")
	done
	grep -HE '^([0-9]+:|Name|Cpus_allowed_list|Mems_allowed_list)' "${files[@]}"
	find /sys/fs/cgroup -type d -print -o \( -name 'cpuset.*effective*' -o -name cpu.idle \
		-o -name cgroup.subtree_control \) -exec grep -H '' {} + | sort
	grep -H '' /proc/irq/*/smp_affinity /sys/devices/virtual/workqueue/cpumask
}

setup() {
	need_guest
	need_program taskset
	need_subtree
	cgroup_make "$SUBTREE/service"
	cgroup_make "$SUBTREE/other"
	sleeper --in "$SUBTREE/service"
	sleeper --in "$SUBTREE/other"
	local bystander=$PID web batch
	sleeper --in "$SUBTREE/other"
	web=$PID
	sleeper
	batch=$PID
	sleeper
	taskset -pc 1,9 "$PID" >/dev/null
	youngest=$PID
	survey >"$T/before"

	start_machine
	echo steer >"$Y/node/irqs"
	place web mode=exclusive vcores=2 memory=64M "pid=$web"
	place service mode=reserved vcores=4 "cgroup=$SUBTREE/service"
	place batch mode=any "pid=$batch"
	apart "$Y/containers/web/cpus" pid:1
	apart "$Y/containers/web/cpus" "pid:$bystander"
}

all_is_as_before() {
	same "pid:$youngest" 1,9
	survey >"$T/after"
	diff "$T/before" "$T/after"
}

@test "after a clean stop, --reset gives every task the affinity and cgroup that it had" {
	stop_daemon
	reset_daemon
	all_is_as_before
}

@test "after a crash, --reset gives every task the affinity and cgroup that it had" {
	kill_daemon
	reset_daemon
	all_is_as_before
}
