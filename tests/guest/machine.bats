#!/usr/bin/env bats
# Enforcement on two NUMA nodes with SMT, and on the whole machine.

load ../mount/helpers
load ../mount/kernel

after_teardown() {
	local cpu
	for cpu in ${OFFLINE-}; do echo 1 >"/sys/devices/system/cpu/cpu$cpu/online"; done
}

# pages_on PID NODE: most of the process's 32 MiB are there.
pages_on() { grep -qE "anon=8[0-9]{3} .*N$2=8[0-9]{3}" "/proc/$1/numa_maps"; }

# affinity_file_of NAME: of the first interrupt with that name.
affinity_file_of() {
	local line
	line=$(grep -m1 "$1" /proc/interrupts) || return
	echo "/proc/irq/$((${line%%:*}))/smp_affinity_list"
}

@test "an owner with memory has CPUs and pages on one node, takes them along, and the pool grows back" {
	need_guest
	start_real
	sleeper && batch=$PID
	place batch mode=share vcores=2 numa=1 pid="$batch"
	same "pid:$batch" 8-15
	spawn taskset -c 0 helper-tenant -m 32 >"$T/ready"
	eventually is "$T/ready" ready
	pages_on "$PID" 0

	place web mode=exclusive vcores=3 memory=128M numa=1 pid="$PID"
	same "pid:$PID" "$Y/containers/web/cpus"
	count "pid:$PID" 4
	count "pid:$batch" 4
	apart "pid:$PID" "pid:$batch"
	mems_of "$PID" && equal "$REPLY" 1
	pages_on "$PID" 1

	place web numa=0 smt=off vcores=2
	count "pid:$PID" 2
	covers 2-7 "pid:$PID"
	count pid:$$ 16
	pages_on "$PID" 0
	same "pid:$batch" 8-15

	place batch numa=0
	count "pid:$batch" 4
	end_process "$PID"
	eventually same "pid:$batch" 0-7
}

@test "use, local memory and the time spent waiting and throttled are measured" {
	need_guest
	start_real
	spawn cpuyard run id=job mode=share vcores=1 numa=1 -- helper-tenant -m 16 -t 2 -s
	eventually between "$Y/containers/job/utilization.vcores" 1.8 2.2
	eventually between "$Y/containers/job/utilization.mb" 16 32
	between "$Y/containers/job/local_memory" 0.9 1
	place job limit=0.5
	eventually grep -qE '^cpuyard_container_throttled_seconds_total.* (0\.|[1-9])' "$Y/metrics.prom"
	place job limit=none
	end_process "$PID"
	spawn helper-tenant -t 2 -s >"$T/crowd"
	eventually has "$T/crowd" ready
	place crowd mode=exclusive vcores=1 smt=off "pid=$PID"
	eventually between "$Y/containers/crowd/cpu_wait.seconds" 0.2 100
}

@test "on the whole machine nothing else runs on owned cores, interrupts included, until a reset" {
	start_machine
	sleeper && pinned=$PID
	taskset -pc 1-3,12 "$pinned"
	sleeper && web=$PID
	cgroup_of 1 && home=$REPLY
	work=/sys/devices/virtual/workqueue/cpumask
	irq=$(affinity_file_of virtio)
	kthread=$(pgrep -x khugepaged)

	echo steer >"$Y/node/irqs"
	place web mode=exclusive cpus=2-3 pid="$web"
	same "pid:$web" 2-3
	for set in pid:1 pid:$$ "$irq" "pid:$kthread"; do same "$set" 0-1,4-15; done
	is $work fff3
	same "pid:$pinned" 1,12
	for thread in "/proc/$DAEMON/task/"*; do same "pid:${thread##*/}" 0-1; done
	place other mode=reserved cpus=12-13
	same "pid:$pinned" 1
	same "$irq" 0-1,4-15

	kill_daemon
	reset_daemon
	for set in pid:1 pid:$$ pid:$web "$irq" "pid:$kthread"; do same "$set" 0-15; done
	is $work ffff
	same "pid:$pinned" 1-3,12
	is_in 1 "$home" cpuset
	is_in "$web" "$home" cpuset
	equal "$(find /sys/fs/cgroup/ -name 'cpuyard*')" ''
}

@test "an interrupt that is set up while interrupts are steered gets the usual CPUs afterwards" {
	start_machine
	disk=$(realpath /sys/block/vda/device) disk=${disk##*/}
	irq=$(affinity_file_of "$disk-config")
	same "$irq" 0-7
	echo "$disk" >/sys/bus/virtio/drivers/virtio_blk/unbind
	echo steer >"$Y/node/irqs"
	place web mode=exclusive cpus=2-3
	echo "$disk" >/sys/bus/virtio/drivers/virtio_blk/bind
	same "$irq" 0-1,4-7
	place web cpus=4-5
	same "$irq" 0-3,6-7
	rm "$Y/placements/web"
	same "$irq" 0-7
}

@test "an owner whose core goes offline gets another, and the pools get it back when it returns" {
	need_guest
	start_real
	sleeper && batch=$PID
	sleeper && web=$PID
	place batch mode=any pid="$batch"
	place web mode=exclusive vcores=2 pid="$web"
	members "pid:$web"
	OFFLINE=$REPLY
	for cpu in $OFFLINE; do echo 0 >"/sys/devices/system/cpu/cpu$cpu/online"; done
	eventually count "$Y/node/cpus" 14
	same "pid:$web" "$Y/containers/web/cpus"
	count "pid:$web" 2
	apart "pid:$web" "pid:$batch"

	after_teardown
	eventually count "pid:$batch" 14
	apart "pid:$web" "pid:$batch"
}
