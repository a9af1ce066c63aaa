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
