#!/usr/bin/env bats
# bats file_tags=kernel
# The recipe of docs/yarn.md, on cgroups of the shape that a NodeManager makes.

load helpers
load examples

# yarn_container NAME: a process in a child of hadoop-yarn. On v1 YARN makes no cpusets.
yarn_container() {
	local controller folder
	sleeper --in "$YARN"
	for controller in cpu memory; do
		folder=${CGROUP_FS[$controller]}$YARN/$1
		mkdir -p "$folder"
		echo "$PID" >"$folder/cgroup.procs"
	done
}

@test "one standing placement keeps a NodeManager's containers off a service's cores" {
	need_cpus 2
	start_real
	value "$Y/node/free_cpus"
	[[ -n $REPLY ]] || skip "needs a core besides the housekeeping one"
	YARN=$SUBTREE/hadoop-yarn
	cgroup_delegate "$SUBTREE"
	cgroup_make "$YARN"
	example docs/yarn.md '[placement yarn]' | sed "s|/hadoop-yarn|$YARN|" | cpuyard apply -

	yarn_container container_1
	early=$PID
	eventually has "$Y/containers/yarn/procs" "$early"
	lacks "$Y/events" repaired

	# Without the shield, only the placement stands between the two.
	echo off >"$Y/node/shield"
	sleeper
	place web queue=services mode=exclusive vcores=1 "pid=$PID"
	apart "pid:$early" "$Y/containers/web/cpus"
	yarn_container container_2
	apart "pid:$PID" "$Y/containers/web/cpus"

	end_process "$early" "$PID"
	yarn_container container_3
	apart "pid:$PID" "$Y/containers/web/cpus"
	rm "$Y/placements/web"
	same "pid:$PID" "$Y/containers/yarn/cpus"
	exists "$Y/placements/yarn"
}
