#!/usr/bin/env bats
# The demo, the benchmarks and the check of includes, as their users run them. These guard what is
# printed and what is left behind, never a figure.

load mount/helpers
load mount/examples

setup() {
	need_fuse
	sandbox
	cd "$BATS_TEST_DIRNAME/.." || return
	# The programs on PATH, as they are.
	CPUYARD_BUILT=$(dirname "$(command -v cpuyardd)")
	mkdir -m 1777 "$T/tmp"
	export CPUYARD_BUILT TMPDIR=$T/tmp
}

need_cgroups() {
	cgroups_find || skip "$WHY"
	need_cpus 2
}

# Starts a command, whose sandbox is named after the process id in $SCRIPT.
launch() {
	spawn "$@" &>"$T/out"
	SCRIPT=$PID
}

finish() { wait "$SCRIPT" || fail "exit status $?: $(<"$T/out")"; }

nothing_is_left() {
	local point
	equal "$(ls -A "$TMPDIR")" '' && lacks /proc/self/mounts "$TMPDIR/" || return
	! pgrep -af "$TMPDIR/" || return
	for point in "${CGROUP_FS[@]}"; do gone "$point"/cpuyard-*."$SCRIPT".* || return; done
}

@test "the demo shows the map and three p99s, and leaves nothing" {
	need_cgroups
	# The other command there, scripts/test, runs the tests.
	launch bash -c "exec $(example README.md 'scripts/demo' | grep -v ^scripts/test)"
	finish
	has "$T/out" '$ cpuyard map' 'above max_allocation.vcores'
	equal "$(grep -cE '^(CPU shares|a core ).* [1-9][0-9]* +[1-9][0-9]* +[0-9.]+$' "$T/out")" 3
	nothing_is_left
}

@test "the demo leaves nothing when Ctrl-C stops it under load" {
	need_cgroups
	launch scripts/demo
	within 30 has "$T/out" 'id=service'
	kill -INT -- "-$SCRIPT"
	wait "$SCRIPT" || equal $? 130
	nothing_is_left
}

@test "demo --keep leaves a mount; stopping it removes all but the user's own process" {
	need_cgroups
	launch scripts/demo --keep
	finish
	local mount daemon
	mount=$(sed -n 's/^export Y=\([^ ]*\).*/\1/p' "$T/out") daemon=$(sed -n 's/.*kill //p' "$T/out")
	sleeper
	Y=$mount place mine queue=web mode=exclusive vcores=1 smt=split "pid=$PID" || { kill "$daemon" && false; }
	kill "$daemon"
	within 30 nothing_is_left
	same "pid:$PID" "pid:$$"
}

@test "the demo simulates two sockets on request" {
	launch scripts/demo --simulate
	finish
	has "$T/out" simulated 'package 1'
	nothing_is_left
}

@test "the latency benchmark reports every set-up and draws them" {
	need_cgroups
	need_program stress-ng memcached cyclictest
	launch bench/latency --quick --rounds 1 --msec 100 --svg "$T/latency.svg"
	finish
	has "$T/out" '| reserved + any |' '| share + any |' 'of the idle time'
	python3 -c 'import sys, xml.dom.minidom as m; m.parse(sys.argv[1])' "$T/latency.svg"
	equal "$(grep -c '<circle' "$T/latency.svg")" 7
	nothing_is_left

	launch bench/latency --services memcached,cyclictest --loads fork --setups reserved --rounds 1 \
		--msec 500 --svg "$T/latency.svg"
	finish
	has "$T/out" '### memcached, fork' '### cyclictest, fork'
	nothing_is_left
}

@test "the speed benchmark prints every row" {
	need_cgroups
	need_program lxcfs cgexec cset strace
	launch bench/speed --rounds 1 --shrink 100
	finish
	has "$T/out" 'lxcfs: ' 'cgroup steps alone' 'cgroup-tools: ' 'cpuyard hook' 'A decision' 'A release' \
		metrics.prom Restart 'is moved' 'idle containers' 'Peak journal'
	nothing_is_left
}

@test "lint refuses an include that points the wrong way, and a library outside its module" {
	need_program clang-format-22 clang-tidy-22 shellcheck
	mkdir "$T/common" "$T/cli"
	cp -r scripts "$T/"
	printf '#include "%s"\n' common/buf.h partitioner/model.h >"$T/cli/a.c"
	printf '#include <%s>\n' stdio.h numa.h event2/event.h fuse_lowlevel.h >"$T/common/b.c"
	run "$T/scripts/lint" layers "$T/cli/a.c" "$T/common/b.c"
	equal "$status" 1
	equal "$(cut -sd: -f1,2 <<<"$output" | xargs)" 'cli/a.c:2 common/b.c:2 common/b.c:3 common/b.c:4'
}
