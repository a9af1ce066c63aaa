#!/usr/bin/env bats
# Processes that are named with pid=, as the kernel sees them.
# Those whose outcome depends on the kernel or the cgroup version are tagged for the guest.

load helpers
load kernel

setup() {
	two_cores
	start_real
}

# bats test_tags=kernel
@test "an owner's core leaves every other container before the write returns, and comes back when it exits" {
	sleeper && batch=$PID
	sleeper && idle=$PID
	tenant -t 3 && web=$PID
	place batch mode=share vcores=0.5 pid="$batch"
	place idle mode=any pid="$idle"
	same "pid:$batch" "$BOTH"

	place web mode=exclusive vcores=1 pid="$web"
	for thread in "/proc/$web/task/"*; do same "pid:${thread##*/}" "$CORE"; done
	same "pid:$batch" "$POOL"
	same "pid:$idle" "$POOL"
	is "$Y/containers/web/procs" "$web"
	is "$Y/containers/web/cgroup" "$SUBTREE/cpuyard/c.web"

	place web mode=reserved
	same "pid:$batch" "$POOL"
	same "pid:$idle" "$BOTH"
	knob_is "$SUBTREE/cpuyard-idle" idle 1

	end_process "$web"
	place next mode=share vcores=1.5
	gone "$Y/containers/web"
	same "pid:$batch" "$BOTH"
	end_process "$batch" "$idle"
	eventually no_leaves
	stop_daemon
	only_cgroups
}

# bats test_tags=kernel
@test "any work has a reserved core while its owner sleeps, and next to none of it while it runs" {
	spinner && owner=$PID
	kill -STOP "$owner"
	place owner mode=reserved vcores=1 pid="$owner"
	spinner && borrower=$PID
	place borrower mode=any pid="$borrower"
	taskset -pc "$CORE" "$borrower"
	eventually between "$Y/containers/borrower/utilization.vcores" 0.1 1.1
	kill -CONT "$owner"
	eventually between "$Y/containers/borrower/utilization.vcores" 0 0.02
	eventually between "$Y/containers/owner/utilization.vcores" 0.1 1.1
}

# bats test_tags=kernel
@test "weights, quotas and memory limits are set, and follow a change of mode" {
	sleeper
	place job mode=share vcores=1.5 limit=0.5 memory=64M pid="$PID"
	leaf=$SUBTREE/cpuyard/share/c.job
	is_in "$PID" "$leaf"
	knob_is "$leaf" weight $((CGROUP_VERSION == 1 ? 1536 : 150))
	knob_is "$leaf" quota 50000
	knob_is "$leaf" memory $((64 << 20))

	place job mode=exclusive vcores=1 limit=none
	leaf=$SUBTREE/cpuyard/c.job
	is_in "$PID" "$leaf"
	same "pid:$PID" "$CORE"
	knob_is "$leaf" quota max
	cgroup_of "$PID" memory && knob_is "$REPLY" memory $((64 << 20))

	place job mode=any
	is_in "$PID" "$SUBTREE/cpuyard-idle/c.job"
	same "pid:$PID" "$BOTH"
	end_process "$PID"
	eventually no_leaves
}

# bats test_tags=kernel
@test "memory stays counted through a change of mode, and on v1 under its limit" {
	spawn cpuyard run id=job mode=share memory=100M -- helper-tenant -m 48 >"$T/ready"
	eventually is "$T/ready" ready
	place job mode=any
	restart_daemon
	eventually between "$Y/containers/job/utilization.mb" 48 64
	((CGROUP_VERSION == 2)) || refused EBUSY "$Y/placements/job" memory=8M
}

@test "a refused move leaves a process the affinity that it set in its container" {
	sleeper && pinned=$PID
	place first mode=share vcores=0.5 pid="$pinned"
	taskset -pc "$CORE" "$pinned"
	spawn cpuyard run id=big mode=share vcores=0.5 -- helper-tenant -m 48 >"$T/ready"
	eventually is "$T/ready" ready
	cgroup_make "$SUBTREE/small"
	set_knob "$SUBTREE/small" memory $((8 << 20))
	sleeper --in "$SUBTREE/small"
	((pinned < PID)) || skip "process ids wrapped, so the refusal would come first"
	refused EBUSY "$Y/placements/big" "pid=$pinned,$PID"
	is "$Y/containers/first/procs" "$pinned"
	same "pid:$pinned" "$CORE"
}

@test "a writer that is entering walks in by the doors, or is moved in if it does not" {
	need_cgroup 1
	echo "mode=exclusive vcores=1 pid=entering" >"$T/text"
	# shellcheck disable=SC2016
	spawn bash -c 'echo "$(<"$0")" >"$1"; exec sleep 3600' "$T/text" "$Y/placements/lazy"
	eventually same "pid:$PID" "$CORE"
	has "$Y/containers/lazy/doors" "${CGROUP_FS[cpuset]}$SUBTREE/cpuyard/c.lazy/tasks"
	cgroup_of $$ memory && home=$REPLY
	rm "$Y/placements/lazy"
	is_in "$PID" "$home" memory

	spawn cpuyard run id=job mode=exclusive vcores=1 -- helper-tenant >"$T/ready"
	eventually is "$T/ready" ready
	for controller in cpuset cpu cpuacct memory; do is_in "$PID" "$SUBTREE/cpuyard/c.job" $controller; done
	rm "$Y/placements/job"
	is_in "$PID" "$home" memory
}

# bats test_tags=kernel
@test "a process keeps its limits, loses its affinity, and gets cgroup and affinity back on rm" {
	cgroup_make "$SUBTREE/home"
	set_knob "$SUBTREE/home" memory $((96 << 20))
	sleeper --in "$SUBTREE/home"
	taskset -pc "$POOL" "$PID"
	place tasks mode=share vcores=1 memory=1G pid="$PID"
	same "pid:$PID" "$BOTH"
	knob_is "$SUBTREE/cpuyard/share/c.tasks" memory $((96 << 20))

	place other mode=exclusive vcores=1 pid="$PID"
	gone "$Y/containers/tasks"
	knob_is "$SUBTREE/cpuyard/c.other" memory $((96 << 20))

	rm "$Y/placements/other"
	for controller in cpuset cpu memory; do is_in "$PID" "$SUBTREE/home" $controller; done
	same "pid:$PID" "$POOL"
	eventually no_leaves home
}

# bats test_tags=kernel
@test "an affinity comes back though the shield hid it, or its CPU was owned at the time" {
	cgroup_make "$SUBTREE/home"
	sleeper --in "$SUBTREE/home"
	for pin in $POOL $CORE; do
		taskset -pc "$pin" "$PID"
		place job mode=exclusive vcores=1 pid="$PID"
		rm "$Y/placements/job"
		same "pid:$PID" "$pin"
	done

	place filler mode=share vcores=2
	place job mode=exclusive vcores=1 wait=yes pid="$PID"
	rm "$Y/placements/filler"
	is "$Y/containers/job/state" running
	rm "$Y/placements/job"
	same "pid:$PID" "$CORE"

	place job mode=share vcores=0.5 pid="$PID"
	place owner mode=exclusive vcores=1
	rm "$Y/placements/job"
	same "pid:$PID" "$POOL"
	restart_daemon
	rm "$Y/placements/owner"
	same "pid:$PID" "$CORE"
}

# bats test_tags=kernel
@test "a standing placement that has emptied forgets the limits and the home of its processes" {
	cgroup_make "$SUBTREE/small"
	cgroup_make "$SUBTREE/home"
	set_knob "$SUBTREE/small" memory $((20 << 20))
	kernel_file memory "$SUBTREE/small" memory.memsw.limit_in_bytes memory.swap.max
	[[ ! -e $REPLY ]] || echo $((20 << 20)) >"$REPLY"
	sleeper --in "$SUBTREE/small"
	place job mode=share vcores=0.5 memory=200M keep=yes pid="$PID"
	knob_is "$SUBTREE/cpuyard/share/c.job" memory $((20 << 20))
	end_process "$PID"

	sleeper --in "$SUBTREE/home"
	place job pid="$PID"
	knob_is "$SUBTREE/cpuyard/share/c.job" memory $((200 << 20))
	sleeper
	echo "$PID" >"${CGROUP_FS[cpu]}$SUBTREE/cpuyard/share/c.job/cgroup.procs"
	rm "$Y/placements/job"
	is_in "$PID" "$SUBTREE/home"
}

@test "children that are born during the move come along, and go home with their parent" {
	cgroup_of $$ memory && home=$REPLY
	tenant -f
	place family mode=exclusive vcores=1 pid="$PID"
	kill -STOP "$PID"
	read -ra children <"/proc/$PID/task/$PID/children" || :
	((${#children[@]} > 0))
	in_family=" $(<"$Y/containers/family/procs") "
	for child in "${children[@]}"; do [[ $in_family == *[[:space:]]"$child"[[:space:]]* ]]; done
	same "pid:${children[0]}" "$CORE"
	same "pid:${children[-1]}" "$CORE"

	rm "$Y/placements/family"
	is_in "${children[-1]}" "$home" memory
	eventually no_leaves
}

@test "pid 1, the daemon, kernel threads and the dead are refused" {
	refused EINVAL "$Y/placements/x" "mode=share pid=1" "every process"
	refused EINVAL "$Y/placements/x" "mode=share pid=$DAEMON" "cpuyardd itself"
	sleeper
	end_process "$PID"
	refused ESRCH "$Y/placements/x" "mode=share pid=$PID" "no such process"
	if value /proc/2/comm && [[ $REPLY == kthreadd ]]; then
		refused EINVAL "$Y/placements/x" "mode=share pid=2" "kernel"
	fi
	only_cgroups
}

@test "a submitter moves only its own processes, by the ids of its own namespace" {
	need_root
	need_program setpriv unshare
	as_nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	echo '*' >"$Y/queues/default/submitters"
	sleeper && roots=$PID
	spawn "${as_nobody[@]}" sleep 3600 && own=$PID
	eventually is "/proc/$own/comm" sleep

	fails_with EACCES "${as_nobody[@]}" bash -c "echo mode=share pid=$own,$roots >$Y/placements/x"
	only_cgroups
	place held mode=any pid="$own"
	fails_with EACCES "${as_nobody[@]}" bash -c "echo mode=share pid=$own >$Y/placements/x"
	rm "$Y/placements/held"
	"${as_nobody[@]}" bash -c "echo mode=exclusive pid=$own >$Y/placements/x"
	same "pid:$own" "$CORE"

	unshare --pid --fork bash -c "echo mode=any pid=1 >$Y/placements/y; exec cat $Y/containers/y/procs" >"$T/seen"
	is "$T/seen" 1
	unshare --pid --fork bash -c "sleep 3600 & echo mode=any pid=2,1,2 >$Y/placements/z; exec cat $Y/containers/z/procs" >"$T/seen"
	equal "$(sort "$T/seen" | xargs)" "1 2"
}

@test "a pending placement moves nothing until it runs, and ends with its process" {
	sleeper && first=$PID
	sleeper && second=$PID
	cgroup_of "$first" cpu && home=$REPLY
	place owner mode=exclusive vcores=1
	place second mode=exclusive vcores=1 wait=yes pid="$second"
	place first mode=exclusive vcores=1 wait=yes pid="$first"
	is_in "$first" "$home"
	is "$Y/containers/first/procs" "$first"
	no_leaves

	end_process "$second"
	eventually gone "$Y/containers/second"
	restart_daemon
	rm "$Y/placements/owner"
	same "pid:$first" "$CORE"
}

# bats test_tags=kernel
@test "a demoted container is off its core before the write returns, and gets it back" {
	guarantee_all_to_web
	spinner && batch=$PID
	sleeper && member=$PID
	place batch mode=exclusive vcores=1 pid="$batch"
	place member within=batch pid="$member"
	same "pid:$member" "$CORE"

	place web queue=web mode=exclusive vcores=1
	is "$Y/containers/batch/state" preempted
	same "pid:$batch" "$POOL"
	same "pid:$member" "$POOL"
	is_in "$batch" "$SUBTREE/cpuyard/c.batch"
	knob_is "$SUBTREE/cpuyard/c.batch" idle 1

	rm "$Y/placements/web"
	same "pid:$batch" "$CORE"
	same "pid:$member" "$CORE"
	knob_is "$SUBTREE/cpuyard/c.batch" idle 0
}

# bats test_tags=kernel
@test "under kill, SIGTERM starts the grace and SIGKILL ends it" {
	guarantee_all_to_web
	echo kill >"$Y/queues/default/preemption"
	echo 1s >"$Y/queues/default/grace"
	mkfifo "$T/never"
	spawn bash -c "trap 'echo TERM >$T/got' TERM; echo ready >$T/got; while :; do read -rt 0.05 <>$T/never; done"
	eventually is "$T/got" ready
	place batch mode=exclusive vcores=1 pid="$PID"

	place web queue=web mode=exclusive vcores=1 wait=yes
	eventually is "$Y/containers/web/state" running
	is "$T/got" TERM
	dead "$PID"
	gone "$Y/containers/batch"
}

# bats test_tags=kernel
@test "a step that the kernel refuses undoes the steps before it" {
	sleeper && batch=$PID
	place batch mode=share vcores=0.5 pid="$batch"
	spawn cpuyard run id=job mode=share vcores=0.5 -- helper-tenant -m 48 >"$T/ready"
	eventually is "$T/ready" ready

	refused EBUSY "$Y/placements/job" "vcores=1 limit=0.5 memory=8M"
	alive "$PID"
	knob_is "$SUBTREE/cpuyard/share/c.job" quota max
	knob_is "$SUBTREE/cpuyard/share" weight $((CGROUP_VERSION == 1 ? 1024 : 100))
}

@test "utilization is what the kernel counted, whatever was allocated" {
	tenant -s -t 2 -m 32
	place busy mode=share vcores=0.1 pid="$PID"
	sleeper
	place quiet mode=share vcores=1 pid="$PID"
	between "$Y/containers/quiet/utilization.vcores" 0 1
	eventually between "$Y/containers/busy/utilization.vcores" 0.15 2.1
	eventually between "$Y/containers/busy/utilization.mb" 32 48
	eventually is "$Y/containers/quiet/utilization.vcores" 0
}

@test "what a command of run puts in another cgroup stays there" {
	need_cgroup 1
	cgroup_make "$SUBTREE/other"
	# shellcheck disable=SC2016
	spawn cpuyard run id=job mode=share -- sh -c 'sleep 3600 & echo $! >"$0"; wait' "$T/child"
	eventually test -s "$T/child"
	cgroup_enter "$SUBTREE/other" "$(<"$T/child")"
	place job vcores=0.5
	is_in "$(<"$T/child")" "$SUBTREE/other"
}

@test "a writer that has not entered can be placed elsewhere, and one with threads is moved at once" {
	need_cgroup 1
	enter='import os, sys, threading, time
for _ in range(int(sys.argv[2])): threading.Thread(target=time.sleep, args=[3600]).start()
with open(sys.argv[1], "w") as placement: placement.write("mode=share vcores=0.1 pid=entering")
print("ready", flush=True)
time.sleep(3600)'
	spawn python3 -c "$enter" "$Y/placements/first" 0 >"$T/ready"
	eventually is "$T/ready" ready
	place second mode=share vcores=0.1 pid="$PID"
	eventually gone "$Y/containers/first"
	is "$Y/containers/second/procs" "$PID"

	spawn python3 -c "$enter" "$Y/placements/threaded" 1 >"$T/threaded"
	eventually is "$T/threaded" ready
	for thread in "/proc/$PID/task/"*; do is_in "${thread##*/}" "$SUBTREE/cpuyard/share/c.threaded"; done
}
