# shellcheck shell=bash
# shellcheck disable=SC2034 # the variables are for those who source this file
#
# A private place to run cpuyard, shared by the tests, the demo and the benchmarks: a scratch
# folder, a cgroup subtree, a daemon and some processes, all of which sandbox_close removes.
# Builtins stand in for small programs, because a fork is slow under emulation.
#
#   $T        the scratch folder        $Y        the mount, also in $CPUYARD_MOUNT
#   $STATE    the daemon's state        $LOG      the daemon's stderr
#   $DAEMON   the daemon's process id   $PID      the process that spawn last started
#   $SUBTREE  the subtree's path        $CGROUP_VERSION   1 or 2
#   ${CGROUP_FS[cpuset]}                where a controller is mounted

TWO_NODES='pack:2 [numa(memory=17179869184)] l3:1 core:4 pu:2'

# sandbox_open NAME
sandbox_open() {
	T=${TMPDIR:-/tmp}/cpuyard-$1.$$.$RANDOM
	Y=$T/mnt STATE=$T/state LOG=$T/log SUBTREE='' DAEMON='' PID=''
	export CPUYARD_MOUNT=$Y
	declare -gA CGROUP_FS=() _cgroup_home=() _spawned=()
	_cgroup_mounts=() _cgroup_enabled=()
	mkdir -m 755 "$T" && mkfifo "$T/.nap" "$T/.ready" || return
	exec {_nap_fd}<>"$T/.nap" {_ready_fd}<>"$T/.ready"
}

# Fails, once it has done all that it can, if something would not go.
sandbox_close() {
	local status=0
	[[ -d ${T-} ]] || return 0
	end_process "${!_spawned[@]}"
	[[ -z $DAEMON ]] || daemon_kill
	unmount_under "$T" || status=1
	[[ -z $SUBTREE ]] || subtree_remove || status=1
	rm -rf --one-file-system "$T" || status=1
	exec {_nap_fd}>&- {_ready_fd}>&-
	return "$status"
}

# For a script: closes the sandbox however it ends, and lets no second Ctrl-C cut that short.
sandbox_close_on_exit() {
	trap 'trap "" INT TERM HUP PIPE; sandbox_close' EXIT
	trap 'exit 130' INT
}

unmount_under() {
	local lines line point status=0
	mapfile -t lines </proc/self/mounts
	for line in "${lines[@]}"; do
		[[ $line == *" $1/"* ]] || continue
		point=${line#* } point=${point%% *}
		if ((EUID == 0)); then umount -l "$point"; else fusermount3 -uz "$point"; fi || status=1
	done
	return "$status"
}

# nap SECONDS
nap() { read -rt "$1" -u "$_nap_fd" _ || :; }

# within SECONDS COMMAND...: tries quietly until it succeeds, and aloud once time is up.
within() {
	local deadline=$((SECONDS + $1)) pause=${POLL_SECONDS:-0.005}
	shift
	while ((SECONDS <= deadline)); do
		if "$@" &>/dev/null; then return 0; fi
		nap "$pause"
		pause=${POLL_SECONDS:-0.02}
	done
	"$@"
}

## Cgroups. A PATH is as in /proc/PID/cgroup.

# Fails, with the reason in $WHY, where this user cannot make cgroups that cpuyard could govern.
cgroups_find() {
	local point type options name path unified='' offered=''
	CGROUP_FS=() _cgroup_mounts=()
	while read -r _ point type options _; do
		[[ $type == cgroup* ]] || continue
		_cgroup_mounts+=("$point")
		[[ $type == cgroup ]] || unified=$point
		for name in cpuset cpu cpuacct memory pids; do
			[[ ,$options, != *,$name,* ]] || CGROUP_FS[$name]=$point
		done
	done </proc/self/mounts

	CGROUP_VERSION=1
	if [[ -z ${CGROUP_FS[cpuset]-} && -n $unified ]]; then
		CGROUP_VERSION=2
		read -r offered <"$unified/cgroup.controllers" || :
		for name in cpuset cpu memory pids; do
			[[ " $offered " != *" $name "* ]] || CGROUP_FS[$name]=$unified
		done
	fi
	for name in cpuset cpu memory; do
		WHY="the $name cgroup controller is not available"
		[[ -n ${CGROUP_FS[$name]-} ]] || return 1
		WHY="this user may not make cgroups in ${CGROUP_FS[$name]}"
		[[ -w ${CGROUP_FS[$name]} ]] || return 1
	done

	# Each hierarchy once, with where this shell is in it.
	while IFS=: read -r _ name path; do
		[[ -n $name || $CGROUP_VERSION == 1 ]] || name=cpuset
		[[ -n $name ]] || continue
		point=${CGROUP_FS[${name%%,*}]-}
		[[ -z $point ]] || _cgroup_home[$point]=$path
	done </proc/self/cgroup
}

# cgroup_make PATH: in each hierarchy, ready for processes. Its parent exists.
cgroup_make() {
	local point dirs=() file value
	for point in "${!_cgroup_home[@]}"; do dirs+=("$point$1"); done
	mkdir "${dirs[@]}" || return
	((CGROUP_VERSION == 1)) || return 0
	for file in cpuset.cpus cpuset.mems; do
		read -r value <"${CGROUP_FS[cpuset]}${1%/*}/$file" &&
			echo "$value" >"${CGROUP_FS[cpuset]}$1/$file" || return
	done
}

# cgroup_delegate PATH: lets its children use the controllers, as v1 always does.
cgroup_delegate() {
	local names=("${!CGROUP_FS[@]}")
	((CGROUP_VERSION == 1)) || echo "${names[*]/#/+}" >"${CGROUP_FS[cpu]}$1/cgroup.subtree_control"
}

# cgroup_of PID [CONTROLLER]: sets $REPLY to its PATH.
cgroup_of() {
	local names
	while IFS=: read -r _ names REPLY; do
		[[ $CGROUP_VERSION$names != 2 && ,$names, != *,${2-cpuset},* ]] || return 0
	done <"/proc/$1/cgroup"
	return 1
}

# cgroup_enter PATH PID
cgroup_enter() {
	local point
	for point in "${!_cgroup_home[@]}"; do echo "$2" >"$point$1/cgroup.procs" || return; done
}

# cgroup_remove PATH: from every hierarchy, with all the cgroups and processes in it.
cgroup_remove() {
	local point
	for point in "${_cgroup_mounts[@]}"; do
		[[ ! -d $point$1 ]] || within 30 _cgroup_prune "$point" "$1" || return
	done
}

_cgroup_prune() {
	local dirs=() dir pids pid
	_cgroup_list "$1$2"
	for dir in "${dirs[@]}"; do
		mapfile -t pids <"$dir/cgroup.procs" || continue
		for pid in "${pids[@]}"; do
			if ((pid == $$ || pid == BASHPID)); then
				echo "$pid" >"$1${_cgroup_home[$1]-}/cgroup.procs"
			elif ((pid > 0)); then
				kill -KILL "$pid"
			fi
		done
	done
	((${#dirs[@]} == 0)) || rmdir "${dirs[@]}"
}

# Adds a cgroup to the caller's `dirs`, after its descendants.
_cgroup_list() {
	local child
	[[ -d $1 ]] || return 0
	for child in "$1"/*/ "$1"/.[!.]*/; do _cgroup_list "${child%/}"; done
	dirs+=("$1")
}

# Makes $SUBTREE, or fails with the reason in $WHY.
subtree_make() {
	local name enabled='' control
	cgroups_find || return
	WHY="the kernel refused to make a cgroup with the cpuset, cpu and memory controllers"
	if ((CGROUP_VERSION == 2)); then
		control=${CGROUP_FS[cpu]}/cgroup.subtree_control
		read -r enabled <"$control" || :
		for name in "${!CGROUP_FS[@]}"; do
			[[ " $enabled " != *" $name "* ]] || continue
			echo "+$name" >"$control" || return
			_cgroup_enabled+=("$name")
		done
	fi
	SUBTREE=/${T##*/}
	cgroup_make "$SUBTREE"
}

# subtree_narrow CORES THREADS: keeps the subtree to its first cores, and to the first threads of
# each. Sets $CPUS, an array, and $CORES.
subtree_narrow() {
	local file=cpuset.effective_cpus allowed range cpu core
	local -A threads=()
	((CGROUP_VERSION == 1)) || file=cpuset.cpus.effective
	read -r allowed <"${CGROUP_FS[cpuset]}$SUBTREE/$file" || return
	CPUS=()
	for range in ${allowed//,/ }; do
		for ((cpu = ${range%-*}; cpu <= ${range#*-}; cpu++)); do
			read -r core <"/sys/devices/system/cpu/cpu$cpu/topology/thread_siblings_list" || return
			[[ -v threads[$core] ]] || ((${#threads[@]} < $1)) || continue
			threads[$core]+=x
			((${#threads[$core]} > $2)) || CPUS+=("$cpu")
		done
	done
	CORES=${#threads[@]}
	local IFS=,
	echo "${CPUS[*]}" >"${CGROUP_FS[cpuset]}$SUBTREE/cpuset.cpus"
}

subtree_remove() {
	local name
	cgroup_remove "$SUBTREE" || return
	SUBTREE=''
	for name in "${_cgroup_enabled[@]}"; do
		# Refused if someone else has come to use it, and then it should stay.
		echo "-$name" 2>/dev/null >"${CGROUP_FS[cpu]}/cgroup.subtree_control" || :
	done
	_cgroup_enabled=()
}

## Processes

# spawn [--in PATH] COMMAND...: starts it in the background, in a process group of its own.
spawn() {
	local - cgroup='' entered
	if [[ $1 == --in ]]; then
		cgroup=$2
		shift 2
	fi
	set -m
	{
		if [[ -n $cgroup ]]; then
			entered=0
			cgroup_enter "$cgroup" "$BASHPID" || entered=1
			echo "$entered" >&"$_ready_fd"
			((entered == 0)) || exit 1
		fi
		exec "$@" {_nap_fd}>&- {_ready_fd}>&-
	} </dev/null 3>&- 4>&- &
	PID=$!
	_spawned[$PID]=1
	[[ -z $cgroup ]] || { read -rt 60 -u "$_ready_fd" entered && ((entered == 0)); }
}

# alive PID: it exists and is no zombie.
alive() {
	local stat
	{ read -r stat <"/proc/$1/stat"; } 2>/dev/null && [[ ${stat##*) } != [ZX]* ]]
}

dead() { ! alive "$1"; }

# end_process PID...: kills and reaps what spawn started, with the processes that those started.
end_process() {
	local pid stat parent ours=()
	for pid; do
		unset "_spawned[$pid]"
		if read -r stat <"/proc/$pid/stat"; then
			read -r _ parent _ <<<"${stat##*) }"
			((parent == BASHPID)) || continue # the id has been reused
		fi
		kill -KILL -- "-$pid" || :
		ours+=("$pid")
	done
	((${#ours[@]} == 0)) || wait "${ours[@]}" || :
} 2>/dev/null

## The daemon

# daemon_start [OPTION...]: returns once it serves $Y. $DAEMON_WRAPPER, an array, goes in front.
daemon_start() {
	local PID
	DAEMON_OPTIONS=("$@")
	spawn "${DAEMON_WRAPPER[@]}" cpuyardd "$@" "$Y" >>"$LOG" 2>&1
	DAEMON=$PID
	unset "_spawned[$PID]"
	within 60 _daemon_settled && alive "$DAEMON" && return
	daemon_kill
	printf 'cpuyardd did not start:\n%s\n' "$(<"$LOG")" >&2
	return 1
}

_daemon_settled() { [[ -e $Y/status ]] || dead "$DAEMON"; }

# daemon_govern [OPTION...]: on $SUBTREE, with none of the machine's own settings or state.
# shellcheck disable=SC2120
daemon_govern() {
	[[ -e $T/cpuyard.conf ]] || : >"$T/cpuyard.conf"
	daemon_start --cgroup "${SUBTREE:?}" --state "$STATE" --config "$T/cpuyard.conf" "$@"
}

# Sends SIGTERM, and fails unless the daemon then exits with 0.
daemon_stop() {
	local status=0
	# A later SIGCONT could cancel the stop by which LeakSanitizer attaches, and hang the exit.
	{ kill -CONT "$DAEMON" && kill -TERM "$DAEMON"; } 2>/dev/null || :
	if ! within 30 dead "$DAEMON"; then
		daemon_kill
		echo "cpuyardd did not exit on SIGTERM" >&2
		return 1
	fi
	wait "$DAEMON" || status=$?
	DAEMON=''
	((status == 0)) || echo "cpuyardd exited with $status" >&2
	return "$status"
}

# Leaves it to sandbox_close, so that another can be started beside it.
daemon_set_aside() {
	_spawned[$DAEMON]=1
	DAEMON=''
}

# As in a crash, the dead mount stays.
daemon_kill() {
	end_process "$DAEMON"
	DAEMON=''
}

# place ID PAIR...: in one write.
place() {
	echo "${*:2}" >"$Y/placements/$1" && return
	cat "$Y/last_error" >&2
	return 1
}
