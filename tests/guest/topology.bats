#!/usr/bin/env bats
# Discovery and page migration on two NUMA nodes with SMT.

load ../mount/helpers

after_teardown() {
	local cpu
	for cpu in ${OFFLINE-}; do echo 1 >"/sys/devices/system/cpu/cpu$cpu/online"; done
}

@test "discovery follows a sibling and a whole node going offline, and pages move" {
	need_guest
	members 3,8-15
	OFFLINE=$REPLY
	CPUYARD_HOTPLUG_CPUS=3,8-15 test-topology-live
}

# bats test_tags=v2
@test "near= puts a container on the node of a disk, by its name or its PCI address" {
	need_guest
	start_real
	local address name
	address=$(realpath /sys/block/vda/device/..)
	is "$address/numa_node" 1
	for name in /dev/vda "${address##*/}"; do
		sleeper
		place web mode=exclusive vcores=2 memory=64M "pid=$PID"
		covers 0-7 "pid:$PID"
		place web "near=$name"
		covers 8-15 "pid:$PID"
		mems_of "$PID" && equal "$REPLY" 1
		rm "$Y/placements/web"
	done
	refused ENOENT "$Y/placements/web" 'mode=exclusive near=vdb' vdb
}
