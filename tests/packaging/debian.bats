#!/usr/bin/env bats
# One machine's life with $PACKAGE, in order: each test starts from what the one before has left.

load ../mount/helpers
load example

setup() {
	need_guest
	sandbox
	Y=/run/cpuyard
	unset CPUYARD_MOUNT
}

before_teardown() { [[ -n ${BATS_TEST_COMPLETED-} ]] || journalctl -n 40 -u cpuyard -u memcached; }

# property UNIT NAME
property() { systemctl show --value -p "$2" "$1"; }

replaced() { [[ $(property cpuyard MainPID) != @(0|"$1") && -e $Y/status ]]; }

service_is_alone() {
	local service
	service=$(property memcached MainPID)
	is "$Y/containers/memcached/isolation" shielded
	count "pid:$service" 2
	same "pid:$service" "$Y/containers/memcached/cpus"
	apart "pid:$service" "pid:$$"
	apart "pid:$service" pid:1
}

whereabouts() { grep -h -e : /proc/{1,$$}/cgroup && grep -h Cpus_allowed_list /proc/{1,$$}/status; }

@test "installing starts the daemon, shows its mount to all, and moves no task" {
	rm -f /usr/sbin/policy-rc.d # container images forbid starting services
	rm -f /var/lib/man-db/auto-update # minutes, under emulation
	printf '%s\n' force-unsafe-io 'path-include=/*' >/etc/dpkg/dpkg.cfg.d/zz-test
	# Reading the host's lists of packages would take minutes, and its hooks are not ours to test.
	for folder in /var/lib/apt/lists /etc/apt/apt.conf.d; do mount -t tmpfs tmpfs "$folder"; done
	before=$(whereabouts)
	open_example docs/operating.md 'apt-get install' "s|\$(packaging/build-deb)|$PACKAGE|"
	run_rest
	equal "$(property cpuyard ActiveState) $(property cpuyard UnitFileState)" 'active enabled'
	exists "/proc/1/root$Y/status"
	setpriv --reuid=65534 --regid=65534 --clear-groups cpuyard map
	equal "$(whereabouts)" "$before"
	exists /usr/share/man/man8/cpuyardd.8.gz
}

@test "the hardened daemon runs the first example" {
	has "/proc/$(property cpuyard MainPID)/status" $'NoNewPrivs:\t1' $'Seccomp:\t2'
	systemd-tmpfiles --create memcached.conf # which the guest's boot leaves out
	systemctl start memcached
	first_example /system.slice/memcached.service "$(property memcached MainPID)"
}

@test "the hardened daemon moves, prioritises and kills other users' processes" {
	echo '*' >"$Y/queues/etl/submitters"
	echo 10 >"$Y/queues/etl/max_rt_priority"
	echo steer >"$Y/node/irqs"
	setpriv --reuid=65534 --regid=65534 --clear-groups \
		cpuyard run queue=etl mode=exclusive vcores=2 memory=64M rt_priority=5 -- \
		sh -c 'chrt -p $$' | grep -q SCHED_FIFO
	echo leave >"$Y/node/irqs"

	echo kill >"$Y/queues/default/preemption"
	spawn setpriv --reuid=65534 sleep 3600
	eventually has "/proc/$PID/comm" sleep
	place victim mode=exclusive vcores=14 numa=any "pid=$PID"
	place claimant queue=web mode=exclusive vcores=4 wait=yes
	eventually dead "$PID"
	eventually is "$Y/containers/claimant/state" running
	rm "$Y/placements/claimant"
}

@test "reload changes nothing without a config file, or with the settings in force" {
	before=$(<"$Y/config")
	gone /etc/cpuyard.conf
	systemctl reload cpuyard
	open_example docs/operating.md 'systemctl reload'
	run_rest
	eventually has "$Y/events" 'applied /etc/cpuyard.conf'
	is "$Y/config" "$before"
}

@test "a standing placement gives a service its cores" {
	example docs/operating.md '[placement cache]' >/etc/cpuyard.conf
	systemctl reload cpuyard
	eventually count "pid:$(property memcached MainPID)" 2
	is "$Y/containers/cache/isolation" shielded
}

@test "reload applies the config file, and fails on a bad one with its line" {
	cp /usr/share/doc/cpuyard/examples/cpuyard.conf /etc/
	systemctl reload cpuyard
	eventually exists "$Y/queues/batch/etl"

	printf '[queue a]\ncapacity = 5\n' >/etc/cpuyard.conf
	if systemctl reload cpuyard; then fail "the reload succeeded"; fi
	eventually eval 'journalctl -u cpuyard | grep "line 2.*ambiguous"'
	exists "$Y/queues/batch/etl"
	rm /etc/cpuyard.conf
}

@test "the drop-in gives a service its cores, and a refusal fails it with the reason" {
	open_example docs/operating.md 'own-cores.conf'
	run_rest
	service_is_alone

	echo stopped >"$Y/queues/default/state"
	if systemctl restart memcached; then fail "the service started"; fi
	eventually eval 'journalctl -u memcached | grep "placements/memcached.*stopped"'

	echo running >"$Y/queues/default/state"
	systemctl reset-failed memcached
	systemctl restart memcached
	service_is_alone
}

@test "stopping the unit harms no container, and starting it picks them up" {
	systemd-run --unit=job cpuyard run id=job mode=share vcores=1 -- sleep 3600
	eventually exists "$Y/containers/job"
	job=$(<"$Y/containers/job/procs") service=$(property memcached MainPID) cpus=$(<"$Y/containers/memcached/cpus")
	systemctl stop cpuyard
	equal "$(property cpuyard Result)" success
	gone "$Y/status"
	same "pid:$service" "$cpus"
	apart "pid:$job" "$cpus"

	systemctl start cpuyard
	is "$Y/containers/job/procs" "$job"
	is "$Y/containers/memcached/cpus" "$cpus"
	service_is_alone
	kill "$job"
}

@test "a daemon that crashes or hangs is replaced" {
	mkdir /run/systemd/system/cpuyard.service.d
	printf '[Service]\nWatchdogSec=6\n' >/run/systemd/system/cpuyard.service.d/quick.conf
	systemctl daemon-reload
	daemon=$(property cpuyard MainPID)
	kill -KILL "$daemon"
	eventually replaced "$daemon"

	daemon=$(property cpuyard MainPID)
	nap 8
	equal "$(property cpuyard MainPID)" "$daemon"
	kill -STOP "$daemon"
	eventually replaced "$daemon"
	journalctl -u cpuyard | grep 'Watchdog timeout'
	service_is_alone
	rm -r /run/systemd/system/cpuyard.service.d
}

@test "an upgrade restarts the daemon and keeps settings and containers" {
	daemon=$(property cpuyard MainPID) service=$(property memcached MainPID)
	dpkg -i "$PACKAGE"
	replaced "$daemon"
	is "$Y/containers/memcached/procs" "$service"
	exists "$Y/queues/batch/etl"
	service_is_alone
}

@test "a reset gives every task its CPUs back" {
	open_example docs/operating.md 'cpuyardd --reset'
	run_rest
	for pid in 1 $$ "$(property memcached MainPID)"; do same "pid:$pid" 0-15; done
	systemctl restart memcached
	service_is_alone
}

@test "removing the package gives every task its CPUs back, and purging drops the state" {
	service=$(property memcached MainPID)
	dpkg --remove cpuyard
	gone "$Y/status"
	for pid in 1 $$ "$service"; do same "pid:$pid" 0-15; done
	equal "$(find /sys/fs/cgroup -type d -name 'cpuyard*')" ''
	exists /var/lib/cpuyard/journal
	dpkg --purge cpuyard
	gone /var/lib/cpuyard
}

@test "after make install, the unit starts the daemon of /usr/local" {
	cd "$BUILD"
	open_example docs/operating.md 'make install' /configure/d # install.bats builds
	run_rest
	equal "$(realpath "/proc/$(property cpuyard MainPID)/exe")" /usr/local/sbin/cpuyardd
	/usr/local/bin/cpuyard run mode=exclusive vcores=2 -- nproc >"$T/cpus"
	is "$T/cpus" 2
}
