# shellcheck shell=bash
# For the tests that are driven by Python: see rig.py.

# rig SCRIPT ARGUMENT...: its state is on a small tmpfs. Whatever it starts ends with the test.
rig() {
	need_program python3
	need_fuse
	need_cpus 2
	need_subtree
	subtree_narrow 3 2
	mkdir "$STATE"
	mount -t tmpfs -o size=4m tmpfs "$STATE" || skip "may not mount a tmpfs"
	export T Y STATE LOG SUBTREE
	HIERARCHIES=${CGROUP_FS[*]} spawn python3 -BSu "${BASH_SOURCE[0]%/*}/$1" "${@:2}"
	wait "$PID"
}

# Whether each start of the daemon is dear.
is_slow() { [[ -n ${CPUYARD_SANITIZER-} || $(</proc/cmdline) == *guest_cgroup=* ]]; }
