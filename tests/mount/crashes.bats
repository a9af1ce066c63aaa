#!/usr/bin/env bats
# For a long run, set CPUYARD_KILLS=1000.

load helpers
load rig

@test "kill -9 at random moments under concurrent writers loses nothing acknowledged" {
	local kills=30
	! is_slow || kills=6
	rig crashes.py "${CPUYARD_KILLS:-$kills}"
}
