# shellcheck shell=bash
# For the tests of the mount's own behaviour: other users, and system calls that no tool makes.

ALICE=61001 BOB=61002
export ALICE BOB

in_the_mount() {
	start_simulated "$@"
	cd "$Y" || return
}

# as UID COMMAND...
as() { setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"; }

# Runs the Python on stdin, with the functions of files.py at hand.
py() {
	need_program python3
	timeout 120 python3 -BSc "$(<"${BASH_SOURCE[0]%/*}/files.py")
exec(compile(sys.stdin.read(), 'the test', 'exec'))"
}
