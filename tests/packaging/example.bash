# shellcheck shell=bash
# The README's first example, with the programs on PATH and a daemon that serves $Y. The service is
# the cgroup $1, and $2 is a process in it.

first_example() {
	mkdir "$Y/queues/web" "$Y/queues/etl"
	echo 60% >"$Y/queues/web/capacity"
	echo 2 >"$Y/queues/etl/max_allocation.vcores"

	place cache queue=web mode=exclusive vcores=1 smt=split "cgroup=$1"
	count "$Y/containers/cache/cpus" 1
	same "pid:$2" "$Y/containers/cache/cpus"

	cpuyard run queue=etl mode=share vcores=0.5 -- \
		sed -n 's/^Cpus_allowed_list:\t//p' /proc/self/status >"$T/batch.cpus"
	apart "$T/batch.cpus" "$Y/containers/cache/cpus"

	is "$Y/queues/web/deficit.vcores" 0
	refused ERANGE "$Y/placements/big" "queue=etl mode=share vcores=9" "9 vcores"
	cpuyard map | grep -q cache
	rm "$Y/placements/cache"
}
