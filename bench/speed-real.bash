# shellcheck shell=bash
# shellcheck disable=SC2154 # rounds
# The rows of bench/speed that use real cgroups. Each row_NAME prints lines of the table.

# Sets $YARD, the cgroup that the daemon governs; it runs on $HOME_CPU, and $OTHER_CPU can be owned.
start_real() {
	use real
	YARD=$SUBTREE/yard
	cgroup_make "$YARD"
	SUBTREE=$YARD daemon_govern
	HOME_CPU=$(<"$Y/node/housekeeping") FIGURE=$Y/queues/default/deficit.vcores
	OTHER_CPU=$((CPUS[0] + CPUS[1] - HOME_CPU))
}

start_sleeper() { spawn "$@" sleep 3600; }

# Something that must give up the core at each grant.
start_batch() {
	start_sleeper
	place batch mode=share vcores=1 "pid=$PID"
}

# A process in a cgroup of its own, $YARD/app, as a runtime would make it.
start_app() {
	cgroup_delegate "$YARD"
	cgroup_make "$YARD/app"
	start_sleeper --in "$YARD/app"
}

# faster KEY KEY
faster() { calc %s "$(median "$1") <= $(median "$2") ? \"$1\" : \"$2\""; }

## A read, against the cheaper of two files of lxcfs

start_lxcfs() {
	mkdir -p "$T/lxcfs"
	spawn taskset -c "$HOME_CPU" lxcfs --foreground --pidfile "$T/lxcfs.pid" "$T/lxcfs" &>"$T/lxcfs.log"
	within 10 test -e "$T/lxcfs/proc" || die "lxcfs: $(<"$T/lxcfs.log")"
}

# compare_reads CPU COUNT: sets the caller's `ours` and `theirs`.
compare_reads() {
	local count
	count=$(scaled "$2")
	in_turns "probe ours$1 $1 read $count 0 $FIGURE" \
		"probe online$1 $1 read $count 0 $T/lxcfs/sys/devices/system/cpu/online" \
		"probe loadavg$1 $1 read $count 0 $T/lxcfs/proc/loadavg"
	ours=ours$1.read.p50 theirs=$(faster "online$1.read.p50" "loadavg$1.read.p50")
}

row_read() {
	local ours theirs gain litter=()
	[[ -e /run/lxcfs ]] || litter=(/run/lxcfs/{controllers,root,})
	start_real
	start_lxcfs
	compare_reads "$HOME_CPU" 5000
	gain=$(ratio "$theirs" "$ours")
	row 'Open, read and close of a figure, on one CPU' "$(usec "$ours")" "lxcfs: $(usec "$theirs")" \
		"$gain× as fast" "2×: $(verdict "$gain >= 2")"
	compare_reads "$OTHER_CPU" 1000
	row 'The same, caller and daemon on two CPUs' "$(usec "$ours")" "lxcfs: $(usec "$theirs")" \
		"$(ratio "$theirs" "$ours")× as fast" ''
	end_process "$PID"
	rmdir "${litter[@]}" 2>/dev/null || :
}

## A grant, against a replay of the very cgroup writes that the daemon made for it

# Requests are served in order, so when this one returns the last is wholly done.
settle() { echo mode=any >"$Y/explain"; }

is_traced() { ! grep -q '^TracerPid:.0' "/proc/$DAEMON"/task/*/status; }

# Adds to the caller's `steps` what the daemon changes in cgroups while a command runs.
trace_steps() {
	local PID
	settle
	spawn strace -f -qq -y -s 4096 -o "$T/trace" -p "$DAEMON" -e status=successful \
		-e trace='/^(mkdir|mkdirat|rmdir|unlinkat|write|pwrite64)$'
	within 10 is_traced
	nap 0.1
	"$@"
	settle
	kill -INT "$PID"
	wait "$PID" || :
	mapfile -t -O "${#steps[@]}" steps < <(sed -E -e 's/^[0-9]+ +//' -e 's/\\n"/"/' \
		-e 's/^(mkdir|unlink)at\([^<]*<[^>]*>, "\//\1("\//' \
		-e 's/^(mkdir|unlink)at\([^<]*<([^>]*)>, "/\1("\2\//' \
		-e 's/^unlink(.*AT_REMOVEDIR)/rmdir\1/' "$T/trace" |
		grep -Ef <(printf "^[a-z0-9]+\\\\(([0-9]+<|\")%s$SUBTREE/\n" "${CGROUP_FS[@]}") | sed -nE \
		-e 's/^(mkdir|rmdir)\("([^"]*)".*/\1\n\2/p' \
		-e 's/^p?write(64)?\([0-9]+<([^>]*)>, "([^"]*)".*/\2\n\3/p')
}

our_grants() { probe "$key" "$HOME_CPU" grant "$count" 0 "$Y/placements/web" '' "$text"; }

# A scratch file takes the same calls, and nothing is done about them.
round_trips() { probe "$key.trips" "$HOME_CPU" grant "$count" 0 "$Y/placements/.web" '' "$text"; }

# The daemon is held, or it would put right what it did not do itself.
minimal_grants() {
	settle
	kill -STOP "$DAEMON"
	probe "$key.minimal" "$HOME_CPU" replay "$count" "${steps[@]}"
	kill -CONT "$DAEMON"
	settle
}

# compare_grants KEY LABEL PAIR [COUNT]
compare_grants() {
	local key=$1 text="mode=exclusive vcores=1 smt=split $3" steps=() count writes allowed
	count=$(scaled "${4-200}")
	bench-probe grant 2 0 "$Y/placements/web" '' "$text" >/dev/null
	trace_steps place web "$text"
	writes=$((${#steps[@]} / 2))
	((writes > 0)) || die "strace saw no cgroup write"
	steps+=(';')
	trace_steps rm "$Y/placements/web"
	in_turns our_grants minimal_grants round_trips
	allowed=$(calc %.1f "2 * $(median "$key.minimal.grant.p50") + $(median "$key.trips.grant.p50")")
	row "$2" "$(usec "$key.grant.p50")" "its $writes cgroup steps alone: $(usec "$key.minimal.grant.p50")" \
		"$(ratio "$key.grant.p50" "$key.minimal.grant.p50")× the time" \
		"2× and the round trips, $allowed µs: $(verdict "$(median "$key.grant.p50") <= $allowed")"
}

row_grant() {
	local i others
	others=$(scaled 1000)
	start_real
	start_batch
	cgroup_make "$SUBTREE/home"
	start_sleeper --in "$SUBTREE/home"
	compare_grants moved 'A grant of a core to a process, until in force' "pid=$PID"
	start_app
	compare_grants adopted 'A grant of a core to a cgroup, until in force' "cgroup=$YARD/app"
	for ((i = 0; i < others; i++)); do cgroup_make "$YARD/$i"; done
	compare_grants crowded "The same beside $others cgroups, which all lose that core" "cgroup=$YARD/app" 10
	cgroup_remove "$SUBTREE/home"
}

## cpuyard run, against cgroup-tools and cset

# Commands that move a process wait for the kernel, unless another has just done so.
time_command() {
	nap 0.05
	probe "$1" "${CPUS[0]},${CPUS[1]}" run "${@:2}"
}

run_cpuyard() { time_command cpuyard cpuyard run mode=exclusive vcores=1 smt=split -- true; }

# cgdelete 2.0 removes the cgroup from the first hierarchy only. The rest is not held against it.
run_cgroup_tools() {
	local group=cpuset,cpu,cpuacct,memory:$SUBTREE/peer
	((CGROUP_VERSION == 1)) || group=${group/cpuacct,/}
	time_command cgroup-tools cgcreate -g "$group" ';' \
		cgset -r "cpuset.cpus=$OTHER_CPU" -r "cpuset.mems=$mems" "$SUBTREE/peer" ';' \
		cgexec -g "$group" true ';' cgdelete -g "$group"
	cgroup_remove "$SUBTREE/peer"
}

run_cset() {
	time_command cset cset set --cpu "$OTHER_CPU" --mem "$mems" --set "$SUBTREE/peer" ';' \
		cset proc --set "$SUBTREE/peer" --exec true ';' cset set --destroy --set "$SUBTREE/peer"
}

row_run() {
	local mems against best=cgroup-tools.run gain rounds=$((rounds * 3))
	mems=$(sed -n 's/^Mems_allowed_list:\t//p' /proc/self/status)
	start_real
	if ((CGROUP_VERSION == 1)); then
		in_turns run_cpuyard run_cgroup_tools run_cset
		against="cset: $(msec cset.run)" best=$(faster cset.run "$best")
	else
		in_turns run_cpuyard run_cgroup_tools
		against='cset needs cgroup v1'
	fi
	gain=$(ratio "$best" cpuyard.run)
	row "\`cpuyard run … -- true\`" "$(msec cpuyard.run)" \
		"cgroup-tools: $(msec cgroup-tools.run); $against" "$gain× as fast" "2×: $(verdict "$gain >= 2")"
}

## The OCI hook

# time_hook KEY ANNOTATIONS
time_hook() {
	printf '{"ociVersion":"1.0.2","id":"app","status":"creating","pid":%d,"bundle":"%s","annotations":{%s}}' \
		"$app" "$T" "$2" >"$T/state.json"
	time_command "$1" cpuyard hook <"$T/state.json"
}

annotated_container() {
	local annotations='"cpuyard.mode":"exclusive","cpuyard.vcores":"1","cpuyard.smt":"split"'
	time_hook hook "$annotations"
	[[ $(<"$Y/containers/app/cpus") == "$OTHER_CPU" ]] || die "the hook granted nothing"
	rm "$Y/placements/app"
}

plain_container() { time_hook plain ''; }

row_hook() {
	local app rounds=$((rounds * 3))
	start_real
	start_batch
	start_app
	app=$PID
	echo '{"linux":{}}' >"$T/config.json"
	in_turns annotated_container plain_container
	row "What \`cpuyard hook\` adds to a container's start" "$(msec hook.run)" \
		"with no annotation: $(msec plain.run)" '' "5 ms: $(verdict "$(median hook.run) < 5000")"
}

## A new cgroup under the shield

new_cgroups() {
	probe "$key" "$OTHER_CPU" await "$(scaled 50)" "$new/$effective" "$HOME_CPU" "${steps[@]}" ';' rmdir "$new"
}

# time_confinement LABEL
time_confinement() {
	local key=shield.$1 new=${CGROUP_FS[cpuset]}$YARD/new steps effective=cpuset.cpus.effective
	steps=(mkdir "$new")
	if ((CGROUP_VERSION == 1)); then
		steps+=("$new/cpuset.cpus" "$HOME_CPU,$OTHER_CPU") effective=cpuset.effective_cpus
	fi
	in_turns new_cgroups
	row "A new cgroup, until it is off an owned core, $1" "p99 $(msec "$key.wait.p99")" '' \
		"p50 $(msec "$key.wait.p50")" "100 ms: $(verdict "$(median "$key.wait.p99") < 100000")"
}

row_shield() {
	local i count
	count=$(scaled 1000)
	start_real
	place owner mode=exclusive vcores=1 smt=split
	time_confinement 'on an idle node'
	for ((i = 0; i < count; i++)); do cgroup_make "$YARD/$i"; done
	for ((i = 0; i < 8; i++)); do
		spawn sh -c 'while :; do :; done'
		place "busy$i" mode=share vcores=0.1 "pid=$PID"
	done
	time_confinement "beside $count others and batch load"
}

## Reads while processes move

paced_reads() { probe "$1" "$HOME_CPU" read "$(scaled 2000)" 200 "$FIGURE"; }

# Each placement binds the process to the next node, so where there are several its pages migrate.
reads_while_moving() {
	spawn taskset -c "$OTHER_CPU" bench-probe grant 1000000 20000 "$Y/placements/mover" '' "${texts[@]}"
	paced_reads "$1"
	alive "$PID" || die "the process could not be moved: $(<"$Y/last_error")"
	end_process "$PID"
	rm -f "$Y/placements/mover"
}

# compare_with_quiet KEY LABEL
compare_with_quiet() {
	local loss
	in_turns "paced_reads $1.quiet" "reads_while_moving $1.moving"
	loss=$(ratio "$1.moving.read.p99" "$1.quiet.read.p99")
	row "$2" "$(usec "$1.moving.read.p99")" "quiet: $(usec "$1.quiet.read.p99")" \
		"$loss× the time" "2×: $(verdict "$loss <= 2")"
}

row_moving() {
	local texts=() pool what='a process is moved'
	start_real
	spawn python3 -c 'import time; pages = b"x" * (64 << 20); time.sleep(3600)'
	for pool in "$Y"/pools/numa*; do
		[[ -z $(<"$pool/cpus") ]] || texts+=("mode=share vcores=0.5 numa=${pool##*numa} membind=yes pid=$PID")
	done
	((${#texts[@]} == 1)) || what+=' and its memory migrated'
	compare_with_quiet one "p99 of a read while $what, with one housekeeping CPU"
	echo "$HOME_CPU,$OTHER_CPU" >"$Y/node/housekeeping"
	compare_with_quiet two 'The same with two, as a core with SMT has'
}

## Many idle containers

daemon_nsec() { cat "/proc/$DAEMON"/task/*/schedstat | awk '{ sum += $1 } END { printf "%.0f", sum }'; }

row_idle() {
	local i count before began ran percent sleepers=()
	count=$(scaled 1000)
	start_real
	before=$(resident_kb "$DAEMON")
	row 'Resident memory, idle' "$(calc %.1f "$before / 1024") MB" '' '' "5 MB: $(verdict "$before <= 5120")"

	for ((i = 0; i < count; i++)); do
		start_sleeper
		sleepers+=("$PID")
	done
	for i in "${sleepers[@]}"; do place "c$i" mode=share vcores=0.001 "pid=$i"; done
	nap 3
	began=${EPOCHREALTIME/./} ran=$(daemon_nsec)
	nap "$((rounds + 3))"
	percent=$(calc %.2f "($(daemon_nsec) - $ran) / 10 / (${EPOCHREALTIME/./} - $began)")
	row "The daemon's CPU with $count real idle containers" "$percent% of one CPU" '' '' \
		"0.5%: $(verdict "$percent < 0.5")"
	memory_row "$count real containers" "$before" "$count"
	time_restarts real
	row "Restart with $count real containers" "$(msec real.restart)" '' '' ''
}
