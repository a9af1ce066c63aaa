#!/usr/bin/env bats
# One mount for many users: who may do what, what is private, and how much each can make it hold.

bats_require_minimum_version 1.5.0
load helpers
load files

setup() {
	need_root
	in_the_mount
	echo "$ALICE,$BOB" >queues/default/submitters
}

@test "a submitter creates, edits, replaces and removes a placement that is theirs" {
	as "$ALICE" sh -ec '
		echo mode=exclusive vcores=8 >placements/web
		sed -i s/vcores=8/vcores=6/ placements/web
		echo vcores=4 >placements/.new
		mv placements/.new placements/web
		chmod 600 placements/web
		test -w placements/web' 2>"$T/said"
	is "$T/said" ''
	count containers/web/cpus 4
	equal "$(stat -c %u placements/web)" "$ALICE"
	as "$ALICE" rm placements/web
	gone containers/web
}

@test "anyone reads, and nobody changes what is not theirs" {
	as "$ALICE" sh -c 'echo mode=exclusive vcores=2 >placements/web'
	as "$BOB" tar c . >/dev/null
	py <<-'END'
		become(BOB)
		assert not os.access("placements/web", os.W_OK, effective_ids=True)
		for path, text in ("placements/web", "vcores=4"), ("queues/default/capacity", "5%"), ("node/cpus", "0-7"):
		    fails("EACCES", put, path, text)
		    assert get("last_error").startswith(path)
		    put("placements/.new", text)
		    fails("EACCES", os.rename, "placements/.new", path)
		put(".new", "[node]")
		fails("EACCES", os.rename, ".new", "config")
		fails("EACCES", os.unlink, "placements/web")
		fails("EACCES", os.mkdir, "queues/bob")
		fails("EPERM", os.chmod, "placements/web", 0o666)
	END
	count containers/web/cpus 2
}

@test "a write has the rights of whoever opened the file" {
	py <<-'END'
		become(BOB)
		fd = os.open("queues/default/state", O_WRONLY)
		become(0)
		fails("EACCES", os.write, fd, b"stopped")
	END
}

@test "scratch files, last_error and explain are each user's own" {
	py <<-'END'
		for uid in ALICE, BOB:
		    become(uid)
		    equal((os.listdir("placements"), get("last_error"), get("explain")), ([], "", ""))
		    fails("ENOENT", get, "placements/.new")
		    put("placements/.new", str(uid))
		    put("explain", f"vcores={uid}")
		    fails("EINVAL", put, "placements/x", f"mode={uid}")
		for uid in ALICE, BOB:
		    become(uid)
		    equal(get("placements/.new"), str(uid))
		    assert str(uid) in get("last_error") and str(uid) in get("explain")
	END
}

@test "a file that is held open and never written keeps its name from nobody" {
	py <<-'END'
		become(BOB)
		create("placements/web")
		become(0)
		os.write(create("placements/web", O_WRONLY | O_EXCL), b"mode=any vcores=1")
		equal(get("containers/web/owner"), "root\n")
	END
}

@test "what one user makes the mount hold is bounded, and others do not suffer" {
	py <<-'END'
		import resource
		resource.setrlimit(resource.RLIMIT_NOFILE, (9000, 9000))

		def until_refused(call):
		    made = []
		    while len(made) < 8500:
		        try:
		            made.append(call(len(made)))
		        except OSError as error:
		            equal(error.errno, errno.EFBIG)
		            return made
		    raise AssertionError("never refused")

		become(ALICE)
		equal(len(until_refused(lambda n: put(f"placements/.{n}", ""))), 256)
		equal(len(until_refused(lambda n: os.truncate(f"placements/.{n}", 16 << 20))), 4)
		fails("EFBIG", get, "snapshot.json")
		assert "64 MiB" in get("last_error")
		os.unlink("placements/.0")
		assert get("snapshot.json")
		become(BOB)
		assert 8100 < len(until_refused(lambda n: os.open("node/cpus", O_RDONLY))) <= 8192
		become(0)
		put("placements/web", "mode=any vcores=1")
	END
}

@test "a stopped reader or writer holds up nobody, and a killed one leaves nothing" {
	spawn bash -c 'exec 3<events 4<metrics.prom 5>placements/web 6>.new; read -rn1 <&4; kill -STOP $$'
	eventually grep -q stopped "/proc/$PID/status"
	place other mode=exclusive vcores=2
	has metrics.prom other
	end_process "$PID"
	eventually gone placements/web
}

# Sets $hang, the process that keeps the daemon's look-ups waiting.
hang_the_directory() {
	cd /
	truncate -s 512 "$T/faults"
	# shellcheck disable=SC2034
	DAEMON_WRAPPER=(env "CPUYARD_FAULTS=$T/faults" "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0"
		"LD_PRELOAD=$(dirname "$(command -v cpuyardd)")/helper-faults.so")
	restart_daemon
	cd "$Y" || return
	echo '*' >queues/default/submitters
	place early mode=any vcores=1 owner=nobody

	spawn flock "$T/faults" sh -c "touch '$T/locked'; exec sleep 60"
	hang=$PID
	eventually exists "$T/locked"
}

@test "a directory of users that hangs holds up only the writes that need it" {
	hang_the_directory
	spawn setpriv --reuid "$ALICE" sh -c 'echo mode=any vcores=1 >placements/impatient'
	impatient=$PID
	eventually grep -qE -- "-> FLOCK +ADVISORY +READ +$DAEMON " /proc/locks
	spawn sh -c 'echo mode=any vcores=1 owner=nobody >placements/patient'
	patient=$PID

	timeout -s KILL 10 sh -ec 'echo mode=exclusive vcores=2 >placements/web; cat status' >/dev/null
	equal "$(timeout -s KILL 10 stat -c %U placements/early)" nobody
	kill -KILL "$impatient"
	eventually dead "$impatient"
	gone containers/patient

	end_process "$hang"
	# On a slow machine it may have been refused by now.
	if wait "$patient"; then is containers/patient/owner nobody; else has events 'patient: the system'; fi
	eventually place later mode=any vcores=1 owner=nobody
	gone containers/impatient
}

@test "writes stop waiting for a directory of users that hangs, and so does a stop" {
	hang_the_directory
	for id in first second; do
		run ! timeout -s KILL 20 setpriv --reuid "$ALICE" sh -c \
			"echo mode=any vcores=1 >placements/.$id && mv placements/.$id placements/$id"
		has events "placements/$id: the system's directory of users has not answered"
	done
	cd /
	stop_daemon
	alive "$hang"
}

@test "a write that waits its turn outlasts a signal, and killed writers harm nobody" {
	cd /
	restart_daemon --simulate 'core:8 pu:1' --state "$STATE"
	cd "$Y"
	py <<-'END'
		import ctypes, signal
		write = ctypes.CDLL(None, use_errno=True).write  # os.write would try again

		def keep_the_engine_busy(path):
		    child = os.fork()
		    while not child:
		        put(path, "5")
		        put(path, "6")
		    return child

		signal.signal(signal.SIGALRM, lambda *_: None)
		signal.setitimer(signal.ITIMER_REAL, 2e-4, 2e-4)
		fd = create("placements/web")
		for _ in range(10):
		    children = [keep_the_engine_busy(f"queues/max_per_user.{r}") for r in ("vcores", "mb")]
		    results = [write(fd, b"mode=any vcores=%d" % (1 + n % 2), 17) for n in range(10)]
		    for child in children:
		        os.kill(child, signal.SIGKILL)
		        os.waitpid(child, 0)
		    equal(results, [17] * 10)
		signal.setitimer(signal.ITIMER_REAL, 0)
	END
}

@test "a second daemon leaves a live mount alone, and a new one clears a dead mount" {
	cd /
	run timeout 10 cpuyardd --simulate 'core:2 pu:1' "$Y"
	[[ $status != 0 && $output == *'already serving'* ]]
	is "$Y/node/cpus" 0-15
	kill_daemon
	fails_with ENOTCONN cat "$Y/status"
	restart_daemon
	equal "$(grep -c " $Y " /proc/self/mountinfo)" 1
}
