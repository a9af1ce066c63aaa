#!/usr/bin/env bats
# doctor, on trees that stand for a machine's /proc and /sys.

load helpers
bats_require_minimum_version 1.5.0

CPU=sys/devices/system/cpu

# put FILE TEXT
put() {
	mkdir -p "$R/${1%/*}"
	echo "$2" >"$R/$1"
}

# A well-tuned machine with two CPUs.
setup() {
	sandbox
	R=$T/root
	put dev/fuse ''
	put proc/sys/kernel/osrelease 6.1.0-18-amd64
	put proc/self/mounts 'cgroup2 /sys/fs/cgroup cgroup2 rw 0 0'
	put sys/fs/cgroup/cgroup.controllers 'cpuset cpu io memory'
	put sys/fs/cgroup/a/cpu.weight 100
	put sys/fs/cgroup/a/cpu.idle 0
	put sys/fs/cgroup/a/cpuset.cpus.partition member
	put proc/sys/kernel/sched_rt_runtime_us -1
	put proc/sys/kernel/sched_rt_period_us 1000000
	put $CPU/online 0-1
	put $CPU/nohz_full 1
	put $CPU/cpu1/cpufreq/scaling_governor performance
	put $CPU/cpu1/cpuidle/state1/latency 2
	put $CPU/cpu1/cpuidle/state2/latency 133
	put $CPU/cpu1/cpuidle/state2/disable 1
}

# finds STATUS VERDICT TOPIC TEXT...
finds() {
	run "-$1" cpuyard doctor --root "$R"
	sed -n "/^$2 *$3 /,/^[^ ]/p" <<<"$output" >"$T/finding"
	has "$T/finding" "${@:4}" "  $ "
}

@test "a well-tuned machine has no finding" {
	run -0 cpuyard doctor --root "$R"
	equal "$(grep -c '^ok ' <<<"$output")" "${#lines[@]}"
}

@test "each setting that hurts latency comes with the command that mends it" {
	put $CPU/cpu0/cpufreq/scaling_governor powersave
	put $CPU/cpu1/cpuidle/state2/disable 0
	put proc/77/comm irqbalance
	put proc/sys/kernel/numa_balancing 1
	put proc/sys/kernel/sched_rt_runtime_us 950000
	put $CPU/isolated 1
	put $CPU/nohz_full '(null)'
	finds 0 warn governor "powersave slows CPUs 0 " "echo performance"
	finds 0 warn 'idle states' "CPUs 1 take up to 133" state2/disable
	lacks "$T/finding" state1
	finds 0 warn irqbalance "disable --now irqbalance"
	finds 0 warn 'NUMA balancing' numa_balancing=0
	finds 0 note 'RT throttling' "50 ms in every 1000" sched_rt_runtime_us=-1
	finds 0 note isolcpus "CPUs 1 " isolated=yes
	finds 0 note nohz_full "nohz_full=1 "
}

@test "other CPU managers are named" {
	put var/lib/kubelet/cpu_manager_state '{"policyName":"none"}'
	put proc/9/comm tuned
	put etc/tuned/active_profile balanced
	cpuyard doctor --root "$R" | grep '^ok *CPU managers'
	put var/lib/kubelet/cpu_manager_state '{"policyName":"static"}'
	put etc/tuned/active_profile cpu-partitioning
	put proc/8/comm numad
	put 'sys/fs/cgroup/r;t/cpuset.cpus.partition' root
	finds 0 warn 'CPU managers' kubelet numad tuned "tee /sys/fs/cgroup/r?t/cpuset.cpus.partition"
}

@test "what cpuyardd cannot do without fails the check" {
	rm "$R/dev/fuse" "$R/sys/fs/cgroup/a/cpu.idle"
	put proc/sys/kernel/osrelease 5.4.0-91-generic
	put sys/fs/cgroup/cgroup.controllers 'cpu io'
	finds 1 FAIL kernel 5.4.0
	finds 1 FAIL FUSE "modprobe fuse"
	finds 1 FAIL cgroups "cpuset, memory"
	finds 1 FAIL cpu.idle "is missing"
}

@test "a hybrid machine counts as v1" {
	put proc/self/mounts 'cgroup2 /sys/fs/cgroup/unified cgroup2 rw 0 0
cgroup /sys/fs/cgroup/cpuset cgroup rw,cpuset 0 0
cgroup /sys/fs/cgroup/cpu,cpuacct cgroup rw,cpu,cpuacct 0 0
cgroup /sys/fs/cgroup/memory cgroup rw,memory 0 0'
	put sys/fs/cgroup/cpuset/user/cpuset.cpu_exclusive 1
	put sys/fs/cgroup/cpuset/system/cpuset.cpus 0
	finds 0 warn 'CPU managers' "cset shield --reset"
	[[ $output == *"v1, with"* ]]
}

@test "doctor changes nothing" {
	put proc/sys/kernel/numa_balancing 1
	cp -a "$R" "$T/before"
	cpuyard doctor --root "$R"
	diff -r "$T/before" "$R"
}

# bats test_tags=kernel
@test "doctor agrees with this machine about its cgroups" {
	cgroups_find || skip "$WHY"
	run -0 cpuyard doctor
	[[ $output == *"ok    cgroups         v$CGROUP_VERSION,"* ]]
}
