# shellcheck shell=bash
# Completion for cpuyard and cpuyardd. Queues and IDs come from the mount.

_cpuyard_offer() { mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2"); }

_cpuyard_ids() { command ls "$mount/placements" 2>/dev/null; }

_cpuyard_values() {
	case $1 in
	queue) find "$mount/queues" -mindepth 1 -type d -printf '%P\n' 2>/dev/null ;;
	within) _cpuyard_ids ;;
	mode) echo share exclusive reserved any ;;
	membind | preemptible) echo auto yes no ;;
	keep | wait | isolated) echo yes no ;;
	numa) echo local any ;;
	smt) echo whole off split ;;
	kind) echo auto performance efficiency ;;
	near) command ls /sys/class/net /sys/block 2>/dev/null | grep -v '^/' ;;
	owner) compgen -u ;;
	esac
}

# _cpuyard_pairs [KEY...]: a placement's keys and these, or the values of the key being typed.
_cpuyard_pairs() {
	local keys=(queue mode vcores memory membind wait numa smt near kind cpus isolated within limit
		priority preemptible rt_priority owner "$@")
	if [[ $cur == *=* ]]; then
		_cpuyard_offer "$(_cpuyard_values "${cur%%=*}")" "${cur#*=}"
	else
		_cpuyard_offer "${keys[*]/%/=}" "$cur"
		compopt -o nospace 2>/dev/null
	fi
}

# What follows -- is completed as a command line of its own.
_cpuyard_command() {
	local dashes=1
	until [[ ${COMP_WORDS[dashes]} == -- ]]; do dashes=$((dashes + 1)); done
	_command_offset $((dashes + 1))
}

_cpuyard() {
	local cur prev words cword i verb='' mount=${CPUYARD_MOUNT:-/run/cpuyard}
	local -A options=([apply]=--check [map]=--watch [import]=--cluster [doctor]=--root [run]=--)
	_init_completion -n =: || return
	for ((i = 1; i < cword; i++)); do
		case ${words[i]} in
		--mount) mount=${words[++i]} ;;
		--mount=*) mount=${words[i]#*=} ;;
		--) _cpuyard_command; return ;;
		-*) ;;
		*) verb=${verb:-${words[i]}} ;;
		esac
	done

	case $prev:$cur:$verb in
	--mount:* | --root:*) _filedir -d ;;
	--cluster:*) ;;
	*:-*) _cpuyard_offer "--mount --help --version ${verb:+${options[$verb]-}}" "$cur" ;;
	*:) _cpuyard_offer 'run wait explain map apply import hook runtime doctor' "$cur" ;;
	*:run) _cpuyard_pairs id timeout ;;
	*:explain) _cpuyard_pairs pid cgroup keep ;;
	*:wait)
		_cpuyard_offer "$(_cpuyard_ids)" "$cur"
		__ltrim_colon_completions "$cur"
		;;
	*:apply) _filedir ;;
	*:import) _filedir xml ;;
	esac
}

_cpuyardd() {
	# shellcheck disable=SC2034 # set by _init_completion
	local cur prev words cword
	_init_completion || return
	case $prev:$cur in
	--config:*) _filedir ;;
	--simulate:*) _filedir xml ;;
	--cgroup:*) ;;
	*:-*) _cpuyard_offer '--config --state --cgroup --simulate --reset --help --version' "$cur" ;;
	*) _filedir -d ;;
	esac
}

complete -F _cpuyard cpuyard
complete -F _cpuyardd cpuyardd
