# shellcheck shell=bash
# shellcheck source=tests/mount/examples.bash
source "${BASH_SOURCE[0]%/*}/../mount/examples.bash"

# first_example CGROUP PID: the README's, with the programs on PATH and a daemon that serves $Y. The
# service is that cgroup, with that process in it.
first_example() {
	open_example README.md 'Y=/run/cpuyard' "s|=/run/cpuyard|=$Y|" \
		"s|/system.slice/memcached.service|$1|"
	run_through containers/cache/cpus
	count "$output" 1
	same "pid:$2" "$output"
	run_through Cpus_allowed_list
	apart "${output#*$'\t'}" "pid:$2"
	run_through deficit.vcores
	equal "$output" 0
	run_through last_error
	[[ $output == *"9 vcores is above"* ]]
	run_through 'cpuyard map'
	[[ $output == *cache* ]]
	run_rest
	same "pid:$2" "pid:$$"
}
