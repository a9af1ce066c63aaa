# shellcheck shell=bash
# What bench/latency and bench/speed share: the sandbox, and figures gathered over rounds.

export LC_NUMERIC=C
# shellcheck source=scripts/packages.bash
source "${BASH_SOURCE[0]%/*}/../scripts/packages.bash"
# shellcheck source=scripts/sandbox.bash
source "${BASH_SOURCE[0]%/*}/../scripts/sandbox.bash"

declare -A FIGURES=()

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

progress() { printf '[%3d s] %s\n' "$SECONDS" "$*" >&2; }

# bench_open JOB ARGUMENT...: installs, builds, and makes $SUBTREE on two CPUs, $CPUS: of two cores
# where there are two. The figures then mean the same on any machine.
bench_open() {
	[[ -n ${CPUYARD_BUILT-} ]] || install_packages "$1"
	build_then_sudo "${@:2}"
	sandbox_open bench
	sandbox_close_on_exit
	set -E
	trap 'echo "${0##*/}: line $LINENO failed: $BASH_COMMAND" >&2' ERR
	subtree_make || die "$WHY"
	subtree_narrow 2 1
	((CORES == 2)) || subtree_narrow 1 2
	((${#CPUS[@]} == 2)) || die "needs two CPUs"
	cgroup_delegate "$SUBTREE"
	SECONDS=0
}

describe_machine() {
	echo "$(sed -n '/^model name/ { s/.*: //p; q }' /proc/cpuinfo) ($(uname -m), $(nproc --all) CPUs)," \
		"Linux $(uname -r), cgroup v$CGROUP_VERSION; on CPUs ${CPUS[0]} and ${CPUS[1]}"
}

# note KEY VALUE: one round's figure.
note() { FIGURES[$1]+="$2"$'\n'; }

# note_all KEY FILE: each line "NAME VALUE" as KEY.NAME.
note_all() {
	local name value
	while read -r name value; do note "$1.$name" "$value"; done <"$2"
}

# median KEY, lowest KEY, highest KEY
_sorted() { printf %s "${FIGURES[$1]:?was not measured}" | sort -g; }
median() { _sorted "$1" | awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'; }
lowest() { _sorted "$1" | sed -n 1p; }
highest() { _sorted "$1" | sed -n '$p'; }

# calc FORMAT EXPRESSION
calc() { awk "BEGIN { printf \"$1\", ($2) }"; }

# spread FORMAT KEY [DIVISOR]: the median, then the range of the rounds.
spread() {
	local by=${3-1}
	echo "$(calc "$1" "$(median "$2") / $by") ($(calc "$1" "$(lowest "$2") / $by")-$(calc "$1" "$(highest "$2") / $by"))"
}

# verdict CONDITION
verdict() { calc %s "($1) ? \"met\" : \"MISSED\""; }

# A line of a Markdown table, and its first two.
row() {
	printf '| %s ' "$@"
	echo '|'
}

heading() {
	row "$@"
	printf '|---%.0s' "$@"
	echo '|'
}

# count_argument OPTION VALUE
count_argument() {
	[[ ${2-} =~ ^[1-9][0-9]{0,8}$ ]] || die "$1 takes a whole number above 0"
	echo "$2"
}
