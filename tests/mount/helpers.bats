#!/usr/bin/env bats
# The other tests are worth only as much as their assertions and their clean-up.

load helpers

wrong() { if "$@" 2>/dev/null; then fail "'$*' passed"; fi; }

@test "assertions about files fail when they should" {
	sandbox
	echo 1.5 >"$T/f"
	is "$T/f" 1.5
	has "$T/f" 1 .5
	lacks "$T/f" 2
	between "$T/f" 1.499 2
	fails_with ENOENT rmdir "$T/none"
	wrong is "$T/f" 1
	wrong is "$T/none" ''
	wrong has "$T/f" 2 1
	wrong lacks "$T/f" 5 2
	wrong lacks "$T/none" 2
	wrong between "$T/f" 1.501 2
	wrong fails_with EBUSY rmdir "$T/none"
	wrong fails_with ENOENT true
	wrong within 0 gone "$T/f"
}

@test "assertions about sets fail when they should" {
	sandbox
	echo 0-2,10 >"$T/set"
	same "$T/set" 0,1,2,10
	covers "$T/set" 1,10
	apart "$T/set" 3-9
	count "$T/set" 4
	wrong same "$T/set" 0-2
	wrong covers "$T/set" 2-3
	wrong apart "$T/set" 10-11
	wrong apart "$T/none" 1
	wrong count "$T/set" 3
}

# bats test_tags=kernel
@test "teardown removes nested cgroups and every process, and spares the test's own shell" {
	need_subtree
	local made=$SUBTREE scratch=$T inside outside point
	cgroup_make "$SUBTREE/a"
	cgroup_make "$SUBTREE/a/b"
	spinner --in "$SUBTREE/a/b"
	inside=$PID
	cgroup_of "$inside" cpu
	equal "$REPLY" "$SUBTREE/a/b"
	same "pid:$inside" "pid:$$"
	spawn sh -c "sleep 3600 & echo \$! >$T/child; wait"
	eventually test -s "$T/child"
	value "$T/child"
	outside=$REPLY
	cgroup_enter "$SUBTREE/a" $$

	teardown
	dead "$inside"
	dead "$outside"
	gone "$scratch"
	for point in "${CGROUP_FS[@]}"; do gone "$point$made"; done
}
