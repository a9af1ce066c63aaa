#!/usr/bin/env bats
# The config file: at start, on SIGHUP, and as people save it.

bats_require_minimum_version 1.5.0
load helpers

setup() {
	sandbox
	CONFIG=$T/yard.conf
	printf '[queue web]\ncapacity = 75%%\n[queue etl]\n[placement cache]\nqueue = web\nmode = exclusive\nvcores = 2\n' >"$CONFIG"
	start_simulated --state "$STATE" --config "$CONFIG"
}

@test "it is in force by the time the mount answers" {
	is "$Y/queues/web/guaranteed.vcores" 12
	count "$Y/containers/cache/cpus" 2
	gone "$Y/queues/default"
}

@test "the later edit wins, of the mount's and the file's" {
	echo 50% >"$Y/queues/web/capacity"
	restart_daemon
	is "$Y/queues/web/capacity" 50%
	sed -i 's/75%/25%/' "$CONFIG"
	restart_daemon
	is "$Y/queues/web/capacity" 25%
}

@test "SIGHUP applies it, changed or not" {
	echo 50% >"$Y/queues/web/capacity"
	kill -HUP "$DAEMON"
	eventually is "$Y/queues/web/capacity" 75%
}

@test "a bad file names its line, and leaves the last good settings in force" {
	cp "$Y/config" "$T/good"
	printf '[queue other]\n\ncapacity = 4\n' >"$CONFIG"
	kill -HUP "$DAEMON"
	eventually has "$Y/events" "$CONFIG: line 3"
	diff "$T/good" "$Y/config"
	restart_daemon
	diff "$T/good" "$Y/config"
	has "$LOG" 'line 3'
}

@test "a file with no settings wipes nothing, however it comes" {
	cp "$Y/config" "$T/good"
	for text in '' '# to come'; do
		printf %s "$text" | tee "$CONFIG" >"$Y/config.tmp"
		run ! mv "$Y/config.tmp" "$Y/config"
		kill -HUP "$DAEMON"
		eventually has "$Y/events" "$CONFIG: there are no settings"
		restart_daemon
		diff "$T/good" "$Y/config"
	done
}

@test "a file that was named and is not there stops the start" {
	run -1 cpuyardd --simulate "$TWO_NODES" --config "$T/typo.conf" "$T/other"
	[[ $output == *typo.conf*'No such file'* ]]
}

@test "a file as people save it reads like a clean one" {
	cp "$Y/config" "$T/clean"
	cpuyard apply <(echo '[queue other]')
	printf '\xef\xbb\xbf; teams\r\n  [ Queue  root.web ]  # ours\r\n\tCAPACITY="75 %%"\r\n\r\n[queue etl/]\r\n' >"$T/saved"
	printf '[PLACEMENT cache]\r\n Queue\xc2\xa0= web\r\n mode = Exclusive # cores\r\n vcores = 2.0' >>"$T/saved"
	cpuyard apply "$T/saved"
	diff "$T/clean" "$Y/config"
}
