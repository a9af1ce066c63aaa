#!/usr/bin/env bats
# bats file_tags=systemd
# On a kernel that was booted with isolcpus=14-15, as the guest is under systemd.

load ../mount/helpers

isolated_cpus_go_only_to_those_who_ask() {
	start_machine
	is /sys/devices/system/cpu/isolated 14-15
	sleeper && batch=$PID
	sleeper && poller=$PID
	place batch mode=any "pid=$batch"
	same "pid:$batch" 0-13
	is "$Y/pools/numa1/cpus" 8-13
	refused ERANGE "$Y/placements/big" 'mode=exclusive vcores=4 isolated=yes' isolated

	place web mode=exclusive vcores=2 numa=1
	covers 8-13 "$Y/containers/web/cpus"
	for pid in 1 $$; do apart "pid:$pid" 14-15; done
	place poller mode=exclusive vcores=2 isolated=yes "pid=$poller"
	same "pid:$poller" 14-15
	is "$Y/containers/poller/isolation" shielded
	for pid in 1 $$ "$batch"; do apart "pid:$pid" 14-15; done

	rm "$Y"/placements/{poller,web,batch}
	stop_daemon
	for pid in 1 $$ "$batch" "$poller"; do same "pid:$pid" 0-13; done
}

# bats test_tags=v2
@test "on v2, isolated CPUs go only to those who ask" { isolated_cpus_go_only_to_those_who_ask; }

# bats test_tags=v1
@test "on v1, isolated CPUs go only to those who ask" { isolated_cpus_go_only_to_those_who_ask; }
