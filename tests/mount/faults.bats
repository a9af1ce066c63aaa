#!/usr/bin/env bats
# A fault in the middle of a plan leaves model and kernel wholly before it or wholly after, and
# giving back leaves all as it was. These try a sample, which SEED picks. For every place of every
# plan, set CPUYARD_TRIALS=all; CPUYARD_PLANS names some of the plans in faults.py.

load helpers
load rig

# sweep FAULT TRIALS
sweep() {
	local trials=$2 plans
	! is_slow || trials=2
	read -ra plans <<<"${CPUYARD_PLANS-}"
	rig faults.py "$1" "${CPUYARD_TRIALS:-$trials}" "${plans[@]}"
}

# bats test_tags=kernel
@test "a crash between any two steps leaves no CPU with two owners or leaked (kubernetes#136604)" {
	sweep crash 24
}

@test "a step that the kernel or the disk refuses fails the whole plan or none of it" {
	sweep failure 12
}

@test "a full disk refuses the write and harms nothing" {
	sweep disk 6
}

@test "running out of descriptors fails one request, not the daemon" {
	sweep descriptors 6
}

@test "running out of memory fails one request, not the daemon" {
	sweep memory 12
}
