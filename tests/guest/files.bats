#!/usr/bin/env bats
# The mount without root, which needs /dev/fuse opened to everyone, as udev does.

load ../mount/helpers
load ../mount/files

@test "a user mounts a simulated node for themselves alone, and clears their dead mount" {
	need_guest
	sandbox
	chmod 666 /dev/fuse
	install -d -o 65534 "$Y" "$T/bin"
	cp "$(command -v cpuyardd)" "$T/bin"
	local user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	for signal in KILL TERM; do
		spawn "${user[@]}" "$T/bin/cpuyardd" --simulate 'core:4 pu:1' "$Y"
		eventually as 65534 test -e "$Y/status"
		as 65534 mkdir "$Y/queues/etl"
		as 65534 sh -c "echo queue=etl mode=exclusive vcores=2 >$Y/placements/web"
		equal "$(as 65534 cat "$Y/queues/etl/allocated.vcores")" 2
		fails_with EACCES as "$ALICE" cat "$Y/status"
		kill -$signal "$PID"
		eventually dead "$PID"
	done
	lacks /proc/self/mountinfo " $Y "
}
