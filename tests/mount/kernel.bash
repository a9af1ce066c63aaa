# shellcheck shell=bash
# shellcheck disable=SC2034,SC2153 # the variables are for the tests, or from the sandbox
#
# For tests that look at the kernel's side: `load helpers`, then `load kernel`.

# A subtree of two cores with one thread each, on any machine. $POOL is the housekeeping CPU,
# $CORE the one that can be owned, and $BOTH the two.
two_cores() {
	need_subtree
	subtree_narrow 2 1
	((CORES == 2)) || skip "needs two cores"
	POOL=${CPUS[0]} CORE=${CPUS[1]} BOTH=$POOL,$CORE
	cgroup_delegate "$SUBTREE"
}

# A daemon on two cores, and others' cgroups $APP and $SIDE in pod, with the processes $app and $side.
start_beside_pod() {
	two_cores
	cgroup_make "$SUBTREE/pod"
	cgroup_delegate "$SUBTREE/pod"
	APP=$SUBTREE/pod/app SIDE=$SUBTREE/pod/side
	cgroup_make "$APP"
	cgroup_make "$SIDE"
	sleeper --in "$APP" && app=$PID
	sleeper --in "$SIDE" && side=$PID
	start_real
}

# One more vcore for web then leaves the default queue with no fair share.
guarantee_all_to_web() {
	mkdir "$Y/queues/web"
	echo 100% >"$Y/queues/web/capacity"
	place filler queue=web mode=share vcores=1
}

# tenant [--in PATH] [OPTION...]: starts helper-tenant, and returns once it is ready.
tenant() {
	local where=()
	if [[ ${1-} == --in ]]; then
		where=("$1" "$2")
		shift 2
	fi
	spawn "${where[@]}" helper-tenant "$@" >"$T/ready"
	eventually is "$T/ready" ready
}

# kernel_file CONTROLLER PATH V1_NAME [V2_NAME]: sets $REPLY to the file's path.
kernel_file() {
	REPLY=${CGROUP_FS[$1]}$2/$3
	((CGROUP_VERSION == 1)) || REPLY=${CGROUP_FS[$1]}$2/${4-$3}
}

# knob PATH NAME: sets $REPLY to the file for weight, quota, idle, memory, cpus or mems.
knob() {
	case $2 in
	weight) kernel_file cpu "$1" cpu.shares cpu.weight ;;
	quota) kernel_file cpu "$1" cpu.cfs_quota_us cpu.max ;;
	idle) kernel_file cpu "$1" cpu.idle ;;
	memory) kernel_file memory "$1" memory.limit_in_bytes memory.max ;;
	*) kernel_file cpuset "$1" "cpuset.$2" ;;
	esac
}

set_knob() { knob "$1" "$2" && echo "$3" >"$REPLY"; }

# knob_is PATH NAME VALUE: a quota is its first word, and "max" when there is none.
knob_is() {
	knob "$1" "$2" && value "$REPLY" || return
	REPLY=${REPLY%% *}
	equal "${REPLY/#-1/max}" "$3"
}

# is_in PID PATH [CONTROLLER]
is_in() { cgroup_of "$1" "${3-cpu}" && equal "$REPLY" "$2"; }

# policy_is PID POLICY PRIORITY: 0 is SCHED_OTHER, 1 SCHED_FIFO and 3 SCHED_BATCH.
policy_is() {
	local columns
	value "/proc/$1/stat" && read -ra columns <<<"${REPLY##*) }" &&
		equal "${columns[38]} ${columns[37]}" "$2 $3"
}

# No hierarchy has a cgroup below the subtree but these.
only_cgroups() {
	local point dirs dir
	for point in "${CGROUP_FS[@]}"; do
		dirs=()
		_cgroup_list "$point$SUBTREE"
		for dir in "${dirs[@]}"; do
			dir=${dir#"$point$SUBTREE"}
			[[ -z $dir || " $* " == *" ${dir#/} "* ]] || fail "$point$SUBTREE$dir is left" || return
		done
	done
}

no_leaves() { only_cgroups cpuyard cpuyard/share cpuyard-idle "$@"; }
