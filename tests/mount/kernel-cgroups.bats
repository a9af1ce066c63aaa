#!/usr/bin/env bats
# Others' cgroups: adoption, changes from outside, and giving back.
# Those whose outcome depends on the kernel or the cgroup version are tagged for the guest.
# shellcheck disable=SC2154 # app and side

load helpers
load kernel

setup() { start_beside_pod; }

# v1 refuses the pod's 50000 while a child of it has more.
owe_the_pod_its_quota() {
	set_knob "$SUBTREE/pod" quota 50000
	place app mode=exclusive vcores=1 cgroup="$APP"
	set_knob "$SIDE" quota 80000
	rm "$Y/placements/app"
	eventually has "$Y/events" "pod/cpu.cfs_quota_us" "trying again"
}

rename_app() {
	local point
	for point in "${CGROUP_FS[@]}"; do [[ ! -d $point$APP ]] || mv "$point$APP"{,-renamed}; done
}

# bats test_tags=kernel
@test "an adopted owner stays in its cgroup, has its core to itself without a quota, and gets all back" {
	set_knob "$SUBTREE/pod" quota 80000
	set_knob "$APP" quota 50000
	place app mode=exclusive vcores=1 cgroup="$APP"
	is_in "$app" "$APP" cpuset
	same "pid:$app" "$CORE"
	same "pid:$side" "$POOL"
	knob_is "$APP" quota max
	knob_is "$SUBTREE/pod" quota max
	is "$Y/containers/app/isolation" shielded

	echo off >"$Y/node/shield"
	same "pid:$side" "$BOTH"
	is "$Y/containers/app/isolation" pinned
	echo on >"$Y/node/shield"
	same "pid:$side" "$POOL"

	rm "$Y/placements/app"
	same "pid:$app" "$BOTH"
	same "pid:$side" "$BOTH"
	knob_is "$APP" quota 50000
	knob_is "$SUBTREE/pod" quota 80000
	no_leaves pod pod/app pod/side
}

@test "an adopted cgroup follows the pools, idles as any, and ends with its last process" {
	set_knob "$APP" weight 300
	echo off >"$Y/node/shield"
	place app mode=any cgroup="${CGROUP_FS[cpu]}$APP/"
	knob_is "$APP" idle 1
	place owner mode=reserved vcores=1
	same "pid:$app" "$POOL"
	rm "$Y/placements/owner"
	same "pid:$app" "$BOTH"

	end_process "$app"
	eventually gone "$Y/containers/app"
	knob_is "$APP" idle 0
	knob_is "$APP" weight 300
}

@test "a cgroup that is held, ours, missing or outside is refused" {
	place app mode=share cgroup="$APP"
	refused EBUSY "$Y/placements/x" "mode=any cgroup=$APP" "placement app"
	refused EBUSY "$Y/placements/x" "mode=any cgroup=$SUBTREE/pod" "placement app"
	refused EBUSY "$Y/placements/x" "mode=any keep=yes cgroup=$APP/inner" "placement app"
	refused EBUSY "$Y/placements/x" "mode=any cgroup=$SUBTREE/cpuyard/share" "own"
	refused ENOENT "$Y/placements/x" "mode=any cgroup=$SUBTREE/none" "keep=yes"
	refused EACCES "$Y/placements/x" "mode=any cgroup=$SUBTREE-not" "outside"
	refused EINVAL "$Y/placements/x" "mode=any cgroup=$SUBTREE/../x"
}

# bats test_tags=kernel
@test "what is overwritten by hand is put right, with an event" {
	sleeper
	place job mode=exclusive vcores=1 pid="$PID"
	place app mode=share vcores=0.5 limit=0.5 cgroup="$APP"
	set_knob "$SUBTREE/cpuyard/c.job" cpus "$POOL"
	set_knob "$APP" quota 90000
	set_knob "$SUBTREE/pod" cpus "$BOTH"
	((CGROUP_VERSION == 1)) || set_knob "$SIDE" cpus "$BOTH"
	eventually same "pid:$PID" "$CORE"
	eventually knob_is "$APP" quota 50000
	eventually same "pid:$side" "$POOL"
	eventually has "$Y/events" "c.job/cpuset.cpus" "pod/app/cpu." "pod/cpuset.cpus"
	rm "$Y/placements/app"
	knob_is "$APP" quota 90000
}

@test "a standing placement holds its core while its cgroup is away, and takes it up each time" {
	place svc mode=exclusive vcores=1 keep=yes cgroup="$SUBTREE/pod/svc"
	for _ in 1 2; do
		eventually same "pid:$side" "$POOL"
		cgroup_make "$SUBTREE/pod/svc"
		sleeper --in "$SUBTREE/pod/svc"
		eventually same "pid:$PID" "$CORE"
		same "pid:$side" "$POOL"
		end_process "$PID"
		cgroup_remove "$SUBTREE/pod/svc"
		is "$Y/containers/svc/state" running
	done
}

# bats test_tags=kernel
@test "a restart touches nothing, ends what exited meanwhile, and a reset gives the rest back" {
	sleeper --in "$SIDE" && job=$PID
	sleeper && short=$PID
	place app mode=exclusive vcores=1 cgroup="$APP"
	place job mode=share vcores=0.5 pid="$job"
	place short mode=any pid="$short"
	kill_daemon
	end_process "$short"
	restart_daemon
	eventually gone "$Y/containers/short"
	same "pid:$app" "$CORE"
	same "pid:$side" "$POOL"
	lacks "$Y/events" repaired

	kill_daemon
	reset_daemon
	is_in "$job" "$SIDE"
	for pid in $app $side $job; do same "pid:$pid" "$BOTH"; done
	only_cgroups pod pod/app pod/side
}

@test "a second daemon on the subtree, or on part of it, is refused" {
	for path in "$SUBTREE" "$SUBTREE/pod"; do
		run cpuyardd --cgroup "$path" --state "$T/other" --config "$T/cpuyard.conf" "$T/mnt2"
		[[ $status != 0 && $output == *"another cpuyardd governs"* ]]
	done
}

# bats test_tags=kernel,v1
@test "on v1, nested cpusets shrink and grow with their container, and loose tasks are swept" {
	need_cgroup 1
	cgroup_make "$APP/inner"
	sleeper --in "$APP/inner" && inner=$PID
	sleeper --in "$SUBTREE" && loose=$PID
	place app mode=exclusive vcores=1 cgroup="$APP"
	same "pid:$inner" "$CORE"
	same "pid:$loose" "$POOL"
	place app mode=share
	same "pid:$inner" "$BOTH"
	is_in "$loose" "$SUBTREE" cpuset
}

@test "on v1, a cgroup that has no cpuset is given one, as are the processes that join it" {
	need_cgroup 1
	mkdir -p "${CGROUP_FS[cpu]}$SUBTREE/yarn/job"
	sleeper --in "$SIDE" && first=$PID
	sleeper --in "$SIDE" && second=$PID
	echo "$first" >"${CGROUP_FS[cpu]}$SUBTREE/yarn/job/cgroup.procs"
	place yarn mode=exclusive vcores=1 cgroup="$SUBTREE/yarn"
	same "pid:$first" "$CORE"
	echo "$second" >"${CGROUP_FS[cpu]}$SUBTREE/yarn/job/cgroup.procs"
	eventually same "pid:$second" "$CORE"

	rm "$Y/placements/yarn"
	is_in "$second" "$SIDE" cpuset
	is_in "$second" "$SUBTREE/yarn/job" cpu
	gone "${CGROUP_FS[cpuset]}$SUBTREE/yarn"
}

@test "on v1, a process that leaves such a cgroup leaves its cores" {
	need_cgroup 1
	mkdir "${CGROUP_FS[cpu]}$SUBTREE/"{service,session}
	for pid in $app $side; do echo "$pid" >"${CGROUP_FS[cpu]}$SUBTREE/service/cgroup.procs"; done
	place service mode=exclusive vcores=1 cgroup="$SUBTREE/service"
	same "pid:$side" "$CORE"
	echo "$side" >"${CGROUP_FS[cpu]}$SUBTREE/session/cgroup.procs"
	eventually is_in "$side" "$SIDE" cpuset
	same "pid:$side" "$POOL"
	same "pid:$app" "$CORE"
}

@test "a process that is named into an adopted cgroup wholly leaves the container that it was in" {
	sleeper
	place job mode=share vcores=0.5 pid="$PID"
	place app mode=exclusive vcores=1 cgroup="$APP" pid="$PID"
	gone "$Y/containers/job"
	same "pid:$PID" "$CORE"
}

# bats test_tags=kernel
@test "a process that is named from one placement into another still goes back to where it began" {
	cgroup_make "$SUBTREE/home"
	sleeper --in "$SUBTREE/home"
	for first in "cgroup=$APP" ''; do
		for next in 'other mode=share vcores=0.5' "job cgroup=$SIDE"; do
			place job mode=share vcores=0.5 "$first" pid="$PID"
			place "${next%% *}" "${next#* }" pid="$PID"
			has "$Y/containers/${next%% *}/procs" "$PID"
			rm "$Y/placements/"*
			for controller in cpuset cpu memory; do is_in "$PID" "$SUBTREE/home" $controller; done
		done
	done
}

@test "on v1, a placement that moves from a cgroup to its parent keeps the processes below" {
	need_cgroup 1
	mkdir -p "${CGROUP_FS[cpu]}$SUBTREE/yarn/job"
	echo "$side" >"${CGROUP_FS[cpu]}$SUBTREE/yarn/job/cgroup.procs"
	place yarn mode=share vcores=1 cgroup="$SUBTREE/yarn/job"
	place yarn mode=exclusive cgroup="$SUBTREE/yarn"
	same "pid:$side" "$CORE"
	rm "$Y/placements/yarn"
	is_in "$side" "$SIDE" cpuset
}

# bats test_tags=kernel
@test "a placement that turns from a process to its cgroup has it unpinned until it ends" {
	taskset -pc "$CORE" "$app"
	place job mode=share vcores=0.5 pid="$app"
	place job cgroup="$APP"
	same "pid:$app" "$BOTH"
	rm "$Y/placements/job"
	same "pid:$app" "$CORE"
}

@test "a process does not get back an affinity from an earlier stay, or lose one to another's cgroup" {
	sleeper --in "$SIDE"
	taskset -pc "$CORE" "$PID"
	place app mode=share vcores=0.5 cgroup="$APP" pid="$PID"
	place job mode=share vcores=0.5 pid="$PID"
	rm "$Y/placements/job"
	taskset -pc "$BOTH" "$PID"
	place app pid="$PID"
	taskset -pc "$POOL" "$PID"
	place side mode=share vcores=0.5 cgroup="$SIDE"
	same "pid:$PID" "$POOL"
	rm "$Y/placements/"{side,app}
	same "pid:$PID" "$BOTH"
}

@test "on v1, a process in a cgroup with no cpuset keeps its own affinity, and its home" {
	need_cgroup 1
	mkdir "${CGROUP_FS[memory]}$SUBTREE/service"
	procs=${CGROUP_FS[memory]}$SUBTREE/service/cgroup.procs
	echo "$side" >"$procs"
	place job mode=share vcores=0.5 cgroup="$APP" pid="$side"
	place job cgroup="$SUBTREE/service"
	sleeper --in "$SIDE"
	taskset -pc "$CORE" "$PID"
	echo "$PID" >"$procs"
	eventually is_in "$PID" "$SUBTREE/service"
	rm "$Y/placements/job"
	is_in "$side" "$SIDE"
	same "pid:$PID" "$CORE"
}

@test "a quota above an owner that is changed while it is lifted keeps its new value" {
	set_knob "$SUBTREE/pod" quota 50000
	place app mode=exclusive vcores=1 cgroup="$APP"
	set_knob "$SUBTREE/pod" quota 60000
	eventually knob_is "$SUBTREE/pod" quota max
	rm "$Y/placements/app"
	knob_is "$SUBTREE/pod" quota 60000
}

@test "on v1, a quota that the kernel will not take back is reported, and put back once it will" {
	need_cgroup 1
	owe_the_pod_its_quota
	stop_daemon
	if reset_daemon; then fail "the reset succeeded"; fi
	has "$LOG" "not everything was given back"

	restart_daemon
	set_knob "$SIDE" quota -1
	eventually knob_is "$SUBTREE/pod" quota 50000
}

@test "on v1, a quota that is still owed is put back when the daemon stops" {
	need_cgroup 1
	owe_the_pod_its_quota
	set_knob "$SIDE" quota -1
	stop_daemon
	knob_is "$SUBTREE/pod" quota 50000
}

@test "on v1, a period changes and comes back below a parent's quota, also after a refused write" {
	need_cgroup 1
	period=${CGROUP_FS[cpu]}$APP/cpu.cfs_period_us
	set_knob "$SUBTREE/pod" quota 50000
	for own in 10000 1000000; do
		set_knob "$APP" quota -1
		echo "$own" >"$period"
		set_knob "$APP" quota $((own * 4 / 10))
		place app mode=share vcores=0.5 limit=0.3 cgroup="$APP"
		is "$period" 100000
		knob_is "$APP" quota 30000
		place app limit=none
		is "$period" "$own"
		place app limit=0.3
		rm "$Y/placements/app"
		is "$period" "$own"
		refused EOPNOTSUPP "$Y/placements/app" "mode=share vcores=0.5 limit=0.8 cgroup=$APP"
		is "$period" "$own"
		knob_is "$APP" quota $((own * 4 / 10))
	done
}

@test "on v1, a refused write does not cancel a quota that is still to be put back" {
	need_cgroup 1
	set_knob "$APP" quota 50000
	place app mode=exclusive vcores=1 cgroup="$APP"
	cgroup_make "$APP/inner"
	set_knob "$APP/inner" quota 80000
	rm "$Y/placements/app"
	refused EOPNOTSUPP "$Y/placements/app" "mode=share vcores=0.5 limit=0.6 cgroup=$APP"
	set_knob "$APP/inner" quota -1
	eventually knob_is "$APP" quota 50000
}

# bats test_tags=kernel
@test "a cgroup that was idle is so again, and nothing stays owed to it" {
	set_knob "$APP" idle 1
	for last in share any; do
		place app mode=share vcores=0.5 cgroup="$APP"
		knob_is "$APP" idle 0
		place app mode="$last"
		rm "$Y/placements/app"
		knob_is "$APP" idle 1
	done
	lacks "$Y/events" "trying again"
	stop_daemon
	reset_daemon
}

@test "on v1, an adopted cgroup that is renamed gets its settings back" {
	need_cgroup 1
	set_knob "$APP" weight 300
	place owner mode=exclusive vcores=1
	place app mode=any limit=0.1 cgroup="$APP"
	kill -STOP "$DAEMON"
	rename_app
	kill -CONT "$DAEMON"
	eventually gone "$Y/containers/app"
	knob_is "$APP-renamed" idle 0
	knob_is "$APP-renamed" weight 300
	knob_is "$APP-renamed" quota max
	rm "$Y/placements/owner"
	same "pid:$app" "$BOTH"
}

@test "on v1, a renamed cgroup gets its idleness and period back, though its name is used again" {
	need_cgroup 1
	set_knob "$SUBTREE/pod" quota 95000
	echo 10000 >"${CGROUP_FS[cpu]}$APP/cpu.cfs_period_us"
	set_knob "$APP" quota 4000
	set_knob "$APP" idle 1
	place app mode=share vcores=0.5 limit=0.3 cgroup="$APP"
	stop_daemon
	rename_app
	cgroup_make "$APP"
	reset_daemon
	knob_is "$APP-renamed" idle 1
	knob_is "$APP-renamed" quota 4000
	is "${CGROUP_FS[cpu]}$APP-renamed/cpu.cfs_period_us" 10000
}
