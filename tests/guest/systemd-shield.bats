#!/usr/bin/env bats
# The shield and adoption under systemd, on the whole machine.

load ../mount/helpers
load ../mount/kernel

after_teardown() { systemctl stop cache.service newcomer.service stranger.service 2>/dev/null || :; }

main_pid() { PID=$(systemctl show --value -p MainPID "$1"); }

has_its_cores() {
	main_pid cache && same "pid:$PID" 4-5 && apart pid:1 4-5 && apart pid:$$ 4-5
}

survives_systemd() {
	start_machine
	systemd-run --unit=cache -p CPUQuota=50% sleep 3600
	place cache mode=exclusive cpus=4-5 keep=yes cgroup=/system.slice/cache.service
	has_its_cores
	knob_is /system.slice/cache.service quota max

	systemctl daemon-reload
	has_its_cores
	eventually knob_is /system.slice/cache.service quota max

	systemd-run --unit=newcomer sleep 3600
	main_pid newcomer && newcomer=$PID
	systemd-run --unit=stranger --slice=strange sleep 3600
	main_pid stranger && stranger=$PID
	eventually apart "pid:$newcomer" 4-5
	eventually apart "pid:$stranger" 4-5

	systemctl restart cache
	eventually has_its_cores
	is "$Y/containers/cache/isolation" shielded

	rm "$Y/placements/cache"
	for pid in 1 $$ $PID $newcomer $stranger; do same "pid:$pid" 0-13; done
	knob_is /system.slice/cache.service quota 50000
	stop_daemon
	equal "$(find /sys/fs/cgroup/ -name 'cpuyard*')" ''
}

# bats test_tags=systemd,v2
@test "on v2, a service keeps its cores through a reload, new units and its own restart" { survives_systemd; }

# bats test_tags=systemd,v1
@test "on v1, a service keeps its cores through a reload, new units and its own restart" { survives_systemd; }
