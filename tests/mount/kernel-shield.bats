#!/usr/bin/env bats
# Keeping everything else off owned cores.
# shellcheck disable=SC2154 # app and side

load helpers
load kernel

setup() { start_beside_pod; }

# bats test_tags=kernel
@test "the shield confines cgroups that come later, and threads keep the affinity that they set" {
	taskset -pc "$CORE" "$side"
	place owner mode=exclusive vcores=1
	same "pid:$side" "$POOL"
	cgroup_make "$SUBTREE/late"
	sleeper --in "$SUBTREE/late" && late=$PID
	cgroup_make "$SUBTREE/pod/later"
	sleeper --in "$SUBTREE/pod/later" && later=$PID
	eventually same "pid:$late" "$POOL"
	same "pid:$later" "$POOL"

	rm "$Y/placements/owner"
	same "pid:$late" "$BOTH"
	same "pid:$later" "$BOTH"
	same "pid:$side" "$CORE"
}

# bats test_tags=kernel
@test "a CPU that another cgroup cannot do without is not owned until it can" {
	set_knob "$SIDE" cpus "$CORE"
	refused ENOSPC "$Y/placements/web" "mode=exclusive vcores=1"
	same "pid:$side" "$CORE"
	same "pid:$app" "$BOTH"
	set_knob "$SIDE" cpus "$BOTH"
	place web mode=exclusive vcores=1
	same "pid:$side" "$POOL"
}

@test "a cgroup that kept others from a CPU may still own it" {
	set_knob "$SIDE" cpus "$CORE"
	refused ENOSPC "$Y/placements/web" "mode=exclusive vcores=1"
	place side mode=exclusive vcores=1 cgroup="$SIDE"
	same "pid:$app" "$POOL"
}

# bats test_tags=kernel
@test "what others put in cpuyard's own branch is shielded too" {
	place owner mode=exclusive vcores=1
	mkdir -p "${CGROUP_FS[pids]}$SUBTREE/cpuyard"
	cgroup_make "$SUBTREE/cpuyard/theirs"
	sleeper --in "$SUBTREE/cpuyard/theirs" && below=$PID
	eventually same "pid:$below" "$POOL"
	if ((CGROUP_VERSION == 1)); then
		sleeper --in "$SUBTREE/cpuyard"
		eventually same "pid:$PID" "$POOL"
	fi
	rm "$Y/placements/owner"
	same "pid:$below" "$BOTH"
	same "pid:$PID" "$BOTH"
}

@test "a process that goes home to a cgroup which has to keep owned cores is off them at once" {
	need_cgroup 1
	sleeper --in "$SUBTREE/pod"
	place job mode=share vcores=0.5 pid="$PID"
	place app mode=exclusive vcores=1 cgroup="$APP"
	rm "$Y/placements/job"
	same "pid:$PID" "$POOL"
}

@test "on v1, a cpuset that was renamed under the shield gets its CPUs back" {
	need_cgroup 1
	place owner mode=exclusive vcores=1
	mv "${CGROUP_FS[cpuset]}$SUBTREE/"{pod,renamed}
	rm "$Y/placements/owner"
	same "pid:$side" "$BOTH"
}

# bats test_tags=kernel
@test "a new cgroup below one that has only owned CPUs is moved off them" {
	set_knob "$APP" cpus "$CORE"
	place app mode=exclusive vcores=1 cgroup="$APP"
	end_process "$side"
	cgroup_remove "$SIDE"
	set_knob "$SUBTREE/pod" cpus "$CORE"
	eventually has "$Y/events" "pod off CPUs"
	cgroup_make "$SUBTREE/pod/late"
	set_knob "$SUBTREE/pod/late" cpus "$CORE"
	eventually knob_is "$SUBTREE/pod/late" cpus "$POOL"
	sleeper --in "$SUBTREE/pod/late"
	same "pid:$PID" "$POOL"
}
