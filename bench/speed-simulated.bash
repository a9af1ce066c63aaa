# shellcheck shell=bash
# shellcheck disable=SC2154 # rounds
# The rows of bench/speed that need a large machine, which is simulated. The journal is real.

NODE='[numa(memory=274877906944)]'
declare -A MACHINES=(
	[small]=$TWO_NODES
	[tenth]="pack:1 $NODE l3:4 core:13 pu:2"
	[large]="pack:8 $NODE l3:4 core:16 pu:2"
)

# start_simulated MACHINE QUEUES: a multiple of 100, as parents of 99 leaves each.
start_simulated() {
	local i
	use "$1"
	daemon_start --simulate "${MACHINES[$1]}" --state "$STATE"
	taskset -apc "${CPUS[0]}" "$DAEMON" >/dev/null
	LEAVES=()
	for ((i = 0; i < $2; i++)); do
		if ((i % 100)); then
			LEAVES+=("team$((i / 100))/job$((i % 100))")
			echo "[queue ${LEAVES[-1]}]"
		else
			echo "[queue team$((i / 100))]"
		fi
		echo "capacity = $((i % 3 + 1))w"
	done >"$Y.conf"
	cpuyard apply "$Y.conf" >/dev/null
}

# populate COUNT: one in a hundred owns a core, and together they fill two thirds of the machine.
populate() {
	local i pairs
	for ((i = 0; i < $1; i++)); do
		pairs='mode=share vcores=0.05'
		((i % 100)) || pairs='mode=exclusive vcores=2'
		place "c$i" "queue=${LEAVES[i % ${#LEAVES[@]}]} $pairs memory=16M"
	done
}

start_large() {
	start_simulated large 1000
	populate "$(scaled 10000)"
}

start_tenth() {
	start_simulated tenth 100
	populate "$(scaled 1000)"
}

DEFICIT=queues/team0/job1/deficit.vcores

# cycles KEY MACHINE COUNT FIGURE
cycles() {
	use "$2"
	probe "$1" "${CPUS[0]}" grant "$3" 0 "$Y/placements/web" "${4:+$Y/$4}" \
		'queue=team0/job1 mode=exclusive vcores=2'
}

# decision_row KEY WHAT [GOAL_USEC]
decision_row() {
	local key=decide.$1
	[[ -n ${3-} || -v FIGURES[$key.p99] ]] || return 0
	row "$2" "p99 $(usec "$key.p99")" '' "p50 $(usec "$key.p50")" \
		"${3:+p99 $3 µs: $(verdict "$(median "$key.p99") < $3")}"
}

row_decide() {
	local round
	for ((round = 0; round < (rounds + 1) / 2; round++)); do
		bench-decide >"$T/figures"
		note_all decide "$T/figures"
	done
	decision_row 24_nodes.grant 'A decision on 24 NUMA nodes' 100
	decision_row 1000_containers.preempting 'A decision that preempts, with 1,000 containers in 100 queues' 1000
	decision_row 10000_containers.grant 'A decision with 10,000 containers, 1,000 queues and 1,024 CPUs' 100
	decision_row 10000_containers.preempting 'One that preempts, at that size' 1000
	decision_row 10000_containers.refusal 'One that tries to preempt and is refused, at that size' 1000
	decision_row 10000_containers.giving_back 'A release that lets the preempted return, at that size'
}

row_size() {
	local step loss count
	local -A steps=([grant]='A grant' [read]='A read of a deficit' [release]='A release')
	count=$(scaled 2000)
	start_large
	daemon_set_aside
	start_simulated small 2
	in_turns "cycles large large $count $DEFICIT" "cycles small small $count $DEFICIT"
	for step in grant read release; do
		loss=$(ratio "large.$step.p50" "small.$step.p50")
		row "${steps[$step]} through the mount, at that size" "$(usec "large.$step.p50")" \
			"an empty 16-CPU node: $(usec "small.$step.p50")" "$loss× the time" "2×: $(verdict "$loss <= 2")"
	done
}

## Whatever covers the whole node, against a tenth of the size

# Sets the caller's `command`. Each apply changes every queue.
bulk_command() {
	case $1 in
	ls) command=(ls -f "$Y/containers") ;;
	map) command=(cpuyard map) ;;
	apply)
		sed -i 's/= 1w/= 4w/; s/= 2w/= 1w/; s/= 3w/= 2w/; s/= 4w/= 3w/' "$Y.conf"
		command=(cpuyard apply "$Y.conf")
		;;
	*) command=(cat "$Y/$1") ;;
	esac
}

# time_bulk MACHINE WHAT
time_bulk() {
	local command
	use "$1"
	bulk_command "$2"
	probe "$1.$2" "${CPUS[1]}" run "${command[@]}"
	[[ $1 == large ]] || return 0
	bulk_command "$2"
	probe "$1.$2" "${CPUS[1]}" beside "$Y/$DEFICIT" "${command[@]}"
}

# Linear, allowing a half again for the caches that the larger size outgrows.
is_linear() { verdict "$1 <= 15"; }

row_bulk() {
	local what growth delay
	start_large
	daemon_set_aside
	start_tenth
	for what in metrics.prom snapshot.json status ls map apply; do
		in_turns "time_bulk large $what" "time_bulk tenth $what"
		growth=$(ratio "large.$what.run" "tenth.$what.run") delay=large.$what.read.max
		row "\`$what\` at that size" "$(msec "large.$what.run")" "a tenth: $(msec "tenth.$what.run")" \
			"$growth× the time; another caller waits $(msec "$delay")" \
			"linear: $(is_linear "$growth"); 10 ms: $(verdict "$(median "$delay") <= 10000")"
	done
}

# time_restarts KEY: after a crash, until status can be read.
time_restarts() {
	local round began before after
	before=("$Y"/placements/*)
	for ((round = 0; round < rounds; round++)); do
		daemon_kill
		began=${EPOCHREALTIME/./}
		daemon_start "${DAEMON_OPTIONS[@]}"
		note "$1.restart" $((${EPOCHREALTIME/./} - began))
	done
	after=("$Y"/placements/*)
	((${#after[@]} == ${#before[@]})) || die "${#after[@]} of ${#before[@]} placements came back"
}

row_restart() {
	local growth
	start_tenth
	time_restarts tenth
	daemon_stop
	start_large
	time_restarts large
	growth=$(ratio large.restart tenth.restart)
	row "Restart with $(scaled 10000) placements" "$(msec large.restart)" "a tenth: $(msec tenth.restart)" \
		"$growth× the time" "linear: $(is_linear "$growth"); 1 s: $(verdict "$(median large.restart) < 1e6")"
}

## Memory

# memory_row WHAT KB_BEFORE COUNT
memory_row() {
	local each
	each=$(calc %.2f "($(resident_kb "$DAEMON") - $2) / $3")
	row "Resident memory for each of $1" "$each KB" '' '' "1 KB: $(verdict "$each <= 1")"
}

row_memory() {
	local before count
	count=$(scaled 10000)
	start_simulated large 1000
	before=$(resident_kb "$DAEMON")
	populate "$count"
	memory_row "$count simulated containers" "$before" "$count"
}

# The journal grows and is compacted, so it is the peaks of each half of the run that are compared.
row_endurance() {
	local i half count descriptors what first second
	local -A units=([memory]=' KB' [descriptors]='' [journal]=' KB')
	count=$(scaled 10000)
	start_simulated small 2
	for ((i = 0; i < 100; i++)); do
		((i % 20)) || progress "endurance: $((i * count)) grants and releases"
		cycles endurance small "$count" ''
		half=$((i / 50)) descriptors=("/proc/$DAEMON"/fd/*)
		note "memory.$half" "$(resident_kb "$DAEMON")"
		note "descriptors.$half" "${#descriptors[@]}"
		note "journal.$half" $(($(stat -c %s "$STATE/journal") / 1024))
	done
	for what in memory descriptors journal; do
		first=$(highest "$what.0") second=$(highest "$what.1")
		row "Peak $what in the second half of $((100 * count)) grants and releases" \
			"$second${units[$what]}" "the first half: $first${units[$what]}" '' \
			"flat, within 10%: $(verdict "$second <= 1.1 * $first")"
	done
}
