#!/usr/bin/env bats
# rt_priority, as the kernel sees it.

load helpers
load kernel

setup() {
	need_root
	two_cores
	start_real
	echo 50 >"$Y/queues/max_rt_priority"
}

relay_has_policy() { value "$T/ready" && equal "${REPLY##*$'\n'}" "policy $1"; }

# bats test_tags=kernel
@test "rt_priority holds on owned cores only, and the old policy comes back" {
	guarantee_all_to_web
	sleeper
	chrt --batch -p 0 "$PID"
	place rt mode=exclusive vcores=1 rt_priority=10 pid="$PID"
	policy_is "$PID" 1 10

	place web queue=web mode=exclusive vcores=1
	policy_is "$PID" 0 0
	rm "$Y/placements/web"
	policy_is "$PID" 1 10
	same "pid:$PID" "$CORE"

	place rt mode=share rt_priority=0
	policy_is "$PID" 3 0
	place rt mode=exclusive rt_priority=20
	policy_is "$PID" 1 20
	rm "$Y/placements/rt"
	policy_is "$PID" 3 0
	sleeper
	place plain mode=exclusive vcores=1 rt_priority=10 pid="$PID"
	rm "$Y/placements/plain"
	policy_is "$PID" 0 0
	stop_daemon
	only_cgroups
	[[ ! -e ${CGROUP_FS[cpu]}/cpu.rt_runtime_us ]] || is "${CGROUP_FS[cpu]}$SUBTREE/cpu.rt_runtime_us" 0
}

@test "threads that come and go are all raised, and all lowered" {
	spawn helper-tenant -t 1000 -r >"$T/ready"
	eventually relay_has_policy 0
	place rt mode=exclusive vcores=1 rt_priority=10 pid="$PID"
	eventually relay_has_policy 1
	rm "$Y/placements/rt"
	eventually relay_has_policy 0
}

@test "an adopted cgroup stops being real-time before it gets the daemon's CPU back" {
	need_program strace
	need_no_sanitizer "the daemon cannot be traced"
	cgroup_make "$SUBTREE/app"
	sleeper --in "$SUBTREE/app"
	place rt mode=exclusive vcores=1 rt_priority=10 cgroup="$SUBTREE/app"
	spawn strace -f -y -e trace=write,sched_setscheduler -o "$T/trace" -p "$DAEMON" 2>"$T/tracer"
	eventually has "$T/tracer" attached
	rm "$Y/placements/rt"
	eventually has "$T/trace" app/cpuset.cpus
	[[ $(<"$T/trace") == *SCHED_OTHER*app/cpuset.cpus* ]]
}

@test "a real-time container that spins holds up neither the daemon nor the pool" {
	sleeper && batch=$PID
	place batch mode=share vcores=0.5 pid="$batch"
	tenant -s -t 4
	place rt mode=exclusive vcores=1 rt_priority=50 pid="$PID"
	policy_is "$PID" 1 50
	timeout 10 cpuyard run mode=share vcores=0.5 -- true
	timeout 10 rm "$Y/placements/rt"
	policy_is "$PID" 0 0
}
