# shellcheck shell=bash
# shellcheck disable=SC2034 # the variables are for the tests
#
# For tests through a real mount: `load helpers`, or `load ../mount/helpers` in tests/guest.
# The programs are those on PATH:   PATH=$PWD/build:$PATH bats tests/mount/TOPIC.bats
#
#   setup() { start_simulated; }
#
#   @test "an owner's cores leave the pool" {
#           place web mode=exclusive vcores=2
#           apart "$Y/containers/web/cpus" "$Y/pools/numa0/cpus"
#           refused ERANGE "$Y/placements/big" "mode=share vcores=99" "99 vcores"
#   }
#
# A test that needs real cgroups has `# bats test_tags=kernel` on the line above it (or its file has
# `# bats file_tags=kernel`), and then runs in the guest too, on v1 and v2. In tests/guest, the tag
# `systemd` asks for a boot under systemd, and `v1` or `v2` for that version only.
#
# Daemon ($Y is its mount, $LOG its stderr, $STATE its state, $DAEMON its id, $T a scratch folder)
#   start_simulated [TOPOLOGY] [OPTION...]  by default nodes 0-7 and 8-15, of 16 GiB each; to keep
#                                           state, pass --state "$STATE"
#   start_real [OPTION...]      on the fresh cgroup $SUBTREE, with $T/cpuyard.conf; or skips
#   start_machine [OPTION...]   on the whole machine, which is reset afterwards; guest only
#   stop_daemon                 SIGTERM; fails unless it exits with 0
#   kill_daemon                 SIGKILL; the dead mount stays
#   restart_daemon [OPTION...]  stops it if it runs, and starts it as before, or with these options
#   reset_daemon                cpuyardd --reset, with the same options, once it has stopped
#   place ID PAIR...            one write to placements/ID
#   DAEMON_WRAPPER=(prlimit --nofile=64)    goes in front of cpuyardd, and must exec it
#
# Preconditions, which skip with a reason
#   sandbox ($T and no daemon)   need_subtree ($SUBTREE and no daemon)   need_root   need_guest
#   need_cpus N   need_cgroup 1|2   need_program NAME...   need_no_sanitizer WHY
#
# Processes (each sets $PID) and cgroups (a PATH is as in /proc/PID/cgroup: "$SUBTREE/app")
#   sleeper [--in PATH]   spinner [--in PATH]   spawn [--in PATH] COMMAND...
#   end_process PID...    alive PID             dead PID
#   cgroup_make PATH      cgroup_enter PATH PID cgroup_remove PATH
#   cgroup_delegate PATH  on v2, turns the controllers on for its children
#   "${CGROUP_FS[cpuset]}$SUBTREE/cpuset.cpus" is a kernel file; $CGROUP_VERSION is 1 or 2
#
# Assertions (a SET is a list such as 0-3,8, a file that holds one, or pid:PID for its CPUs)
#   is FILE VALUE         has FILE TEXT...      lacks FILE TEXT...    between FILE LOW HIGH
#   exists PATH           gone PATH             equal GOT WANTED      fail MESSAGE
#   refused ERRNO FILE TEXT [REASON...]         the write fails, and last_error has each REASON
#   fails_with ERRNO COMMAND...                 for mkdir, rm, mv and the like
#   same SET SET          apart SET SET         covers OUTER INNER    count SET N
#   eventually COMMAND...                       polls for 10 s; within SECONDS COMMAND...
#
# Look-ups, which set $REPLY and do not fork
#   value FILE            cpus_of PID           mems_of PID           cgroup_of PID [CONTROLLER]
#   members SET           the numbers, with blanks between
#
# teardown removes every process, mount and cgroup made with the above, and fails the test if the
# daemon died, exited with other than 0, or a sanitizer reported. A file that has more to undo
# defines before_teardown, or after_teardown for what must wait until the daemon has gone.

# shellcheck source=scripts/sandbox.bash
source "${BASH_SOURCE[0]%/*}/../../scripts/sandbox.bash"

fail() {
	echo "$*" >&2
	return 1
}

## Preconditions

sandbox() {
	[[ -z ${_sandbox_open-} ]] || return 0
	set +T # bats need not trace each command of each helper, which costs seconds in the guest
	sandbox_open test
	_sandbox_open=1
	local name
	for name in ASAN_OPTIONS UBSAN_OPTIONS TSAN_OPTIONS; do
		export "$name=${!name:+${!name}:}log_path=$T.sanitizer"
	done
}

need_fuse() { [[ -w /dev/fuse ]] || skip "this user may not use /dev/fuse"; }
need_root() { ((EUID == 0)) || skip "needs root"; }
need_no_sanitizer() { [[ -z ${CPUYARD_SANITIZER-} ]] || skip "under a sanitizer, $1"; }

need_cgroup() {
	sandbox
	cgroups_find || skip "$WHY"
	((CGROUP_VERSION == $1)) || skip "needs cgroup v$1"
}

need_guest() {
	value /proc/cmdline
	[[ $REPLY == *guest_cgroup=* ]] || skip "changes the whole machine, so runs only in the guest"
}

need_cpus() {
	local cpus
	members "pid:$$"
	read -ra cpus <<<"$REPLY"
	((${#cpus[@]} >= $1)) || skip "needs $1 CPUs"
}

need_program() {
	local name
	for name; do hash "$name" 2>/dev/null || skip "needs $name"; done
}

need_subtree() {
	sandbox
	[[ -n $SUBTREE ]] || subtree_make || skip "$WHY"
}

## The daemon

start_simulated() {
	local topology=$TWO_NODES
	if [[ ${1--} != -* ]]; then
		topology=$1
		shift
	fi
	need_fuse
	sandbox
	daemon_start --simulate "$topology" "$@"
}

start_real() {
	need_fuse
	need_subtree
	daemon_govern "$@"
}

start_machine() {
	need_guest
	sandbox
	cgroups_find
	_whole_machine=1
	SUBTREE=/ daemon_govern "$@"
}

stop_daemon() { daemon_stop; }

kill_daemon() {
	alive "$DAEMON" || fail "cpuyardd had died already" || return
	daemon_kill
}

restart_daemon() {
	[[ -z $DAEMON ]] || daemon_stop || return
	(($#)) || set -- "${DAEMON_OPTIONS[@]}"
	daemon_start "$@"
}

reset_daemon() { cpuyardd "${DAEMON_OPTIONS[@]}" --reset "$Y" 2>>"$LOG"; }

sleeper() { spawn "$@" sleep 3600; }
spinner() { spawn "$@" sh -c 'while :; do :; done'; }

teardown() {
	local status=0 report
	! declare -F before_teardown >/dev/null || before_teardown || status=1
	if [[ -n ${_sandbox_open-} ]]; then
		cd / || status=1
		end_process "${!_spawned[@]}"
		[[ -z $DAEMON ]] || daemon_stop || status=1
		[[ -z ${_whole_machine-} ]] || reset_daemon || status=1
		if [[ -s $LOG ]]; then
			value "$LOG"
			[[ $REPLY != *@(Sanitizer|runtime error:)* ]] || status=1
			((${#REPLY} < 8000)) || REPLY=${REPLY: -8000}
			printf -- '-- the log of cpuyardd --\n%s\n' "$REPLY"
		fi
		for report in "$T".sanitizer.*; do
			[[ -e $report ]] || continue
			cat "$report" && rm "$report"
			status=1
		done
		sandbox_close || status=1
		_sandbox_open=''
	fi
	! declare -F after_teardown >/dev/null || after_teardown || status=1
	return "$status"
}

## Look-ups

value() {
	REPLY=''
	{ IFS= read -rd '' REPLY || :; } <"$1" || return
	REPLY=${REPLY%$'\n'}
}

_status_field() {
	value "/proc/$1/status" || return
	REPLY=${REPLY#*$'\n'"$2":$'\t'} REPLY=${REPLY%%$'\n'*}
}

cpus_of() { _status_field "$1" Cpus_allowed_list; }
mems_of() { _status_field "$1" Mems_allowed_list; }

members() {
	local range n list=''
	case $1 in
	pid:*) cpus_of "${1#pid:}" || return ;;
	*[!0-9,-]*) value "$1" || return ;;
	*) REPLY=$1 ;;
	esac
	[[ $REPLY != *[!0-9,-]* ]] || fail "$1 holds '$REPLY', which is no list" || return
	for range in ${REPLY//,/ }; do
		for ((n = ${range%-*}; n <= ${range#*-}; n++)); do list+=" $n"; done
	done
	REPLY=${list# }
}

## Assertions

equal() { [[ $1 == "$2" ]] || fail "got '$1', not '$2'"; }
exists() { [[ -e $1 ]] || fail "$1 does not exist"; }
gone() { [[ ! -e $1 ]] || fail "$1 exists"; }
eventually() { within "${CPUYARD_PATIENCE:-10}" "$@"; }

is() {
	local REPLY
	value "$1" || return
	[[ $REPLY == "$2" ]] || fail "$1 is '$REPLY', not '$2'"
}

has() {
	local REPLY text
	value "$1" || return
	for text in "${@:2}"; do
		[[ $REPLY == *"$text"* ]] || fail "$1 lacks '$text': $REPLY" || return
	done
}

lacks() {
	local REPLY text
	value "$1" || return
	for text in "${@:2}"; do
		[[ $REPLY != *"$text"* ]] || fail "$1 has '$text': $REPLY" || return
	done
}

between() {
	local REPLY got low high LC_ALL=C
	value "$1" || return
	[[ $REPLY == +([0-9.]) ]] || fail "$1 is '$REPLY', which is no number" || return
	printf -v got %.0f "${REPLY}e3"
	printf -v low %.0f "${2}e3"
	printf -v high %.0f "${3}e3"
	((low <= got && got <= high)) || fail "$1 is $REPLY, not between $2 and $3"
}

fails_with() {
	local REPLY
	local -A words=(
		[EACCES]='Permission denied' [EBUSY]='resource busy' [EDQUOT]='quota exceeded'
		[EEXIST]='File exists' [EFBIG]='File too large' [EINVAL]='Invalid argument'
		[EIO]='Input/output error' [EISDIR]='Is a directory' [EMFILE]='Too many open files'
		[ENAMETOOLONG]='name too long' [ENOENT]='No such file' [ENOMEM]='allocate memory'
		[ENOSPC]='No space left' [ENOTCONN]='not connected' [ENOTDIR]='Not a directory'
		[ENOTEMPTY]='not empty' [EOPNOTSUPP]='not supported' [EPERM]='not permitted'
		[ERANGE]='out of range' [EROFS]='Read-only' [ESRCH]='No such process' [ESTALE]='Stale'
	)
	if LC_ALL=C "${@:2}" 2>"$T/.stderr"; then fail "'${*:2}' succeeded" || return; fi
	value "$T/.stderr"
	[[ $REPLY == *"${words[$1]:?unknown errno}"* ]] || fail "'${*:2}' gave '$REPLY', not $1"
}

_write() { echo "$2" >"$1"; }

refused() {
	fails_with "$1" _write "$2" "$3" || fail "last_error: $(<"$Y/last_error")" || return
	has "$Y/last_error" "${@:4}"
}

# Sets the caller's `first` and `second` to two sets' members, and `common` to those of both.
_compare() {
	local REPLY n
	members "$1" && first=$REPLY && members "$2" && second=$REPLY || return
	for n in $second; do [[ " $first " != *" $n "* ]] || common+=${common:+ }$n; done
}

same() {
	local first second common=''
	_compare "$1" "$2" || return
	[[ $first == "$second" ]] || fail "$1 ($first) is not $2 ($second)"
}

apart() {
	local first second common=''
	_compare "$1" "$2" || return
	[[ -z $common ]] || fail "$1 and $2 share $common"
}

covers() {
	local first second common=''
	_compare "$1" "$2" || return
	[[ $common == "$second" ]] || fail "$1 ($first) does not cover $2 ($second)"
}

count() {
	local REPLY all
	members "$1" || return
	read -ra all <<<"$REPLY"
	((${#all[@]} == $2)) || fail "$1 ($REPLY) has ${#all[@]} members, not $2"
}
