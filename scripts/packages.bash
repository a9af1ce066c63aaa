# shellcheck shell=bash
# Readies a fresh Debian or Ubuntu machine: the packages that each job needs, and the build.

declare -gA PACKAGES=(
	[build]='gcc libc6-dev make autoconf automake pkg-config scdoc fuse3 libfuse3-dev libhwloc-dev
		libnuma-dev libevent-dev libjansson-dev libexpat1-dev uthash-dev libcmocka-dev'
	[test]='bats busybox-static hwloc-nox jq procps python3 util-linux'
	[guest]='qemu-system-x86 busybox-static cpio xz-utils systemd dbus cgroup-tools'
	[runc]='runc'
	[crun]='crun'
	[podman]='podman crun'
	[containerd]='containerd runc'
	[docker]='docker.io containerd runc'
	[kubelet]='containerd runc'
	[deb]='build-essential debhelper'
	[service]='memcached'
	[packaging]='bash-completion curl git lintian man-db prometheus prometheus-node-exporter'
	[fuzz]='clang-22 libclang-rt-22-dev'
	[lint]='clang-format-22 clang-tidy-22 shellcheck'
	[latency]='memcached rt-tests stress-ng'
	[speed]='cgroup-tools cpuset lxcfs python3 strace'
)

# The tests start what they need of these themselves, so their services are left off.
WITH_SERVICES='containerd docker.io lxcfs memcached podman prometheus prometheus-node-exporter'

# Whether a package is installed, or one that would have to make way for it.
_installed() {
	[[ $present == *" $1 "* ]] || case $1 in
	busybox-static) [[ $present == *' busybox '* && $job != guest ]] ;;
	hwloc-nox) [[ $present == *' hwloc '* ]] ;;
	*) false ;;
	esac
}

_as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# _disable_services PACKAGE...
_disable_services() {
	local name units=()
	hash systemctl 2>/dev/null || return 0
	for name; do
		[[ " $WITH_SERVICES " == *" $name "* ]] || continue
		mapfile -t -O "${#units[@]}" units < <(dpkg-query -L "$name" |
			sed -nE 's,.*/systemd/system/([^/@]+\.(service|socket|timer))$,\1,p')
	done
	((${#units[@]} == 0)) || _as_root systemctl --quiet --root=/ disable "${units[@]}"
}

# install_packages JOB...: installs what is missing, through sudo if need be.
install_packages() {
	local job name present missing=() apt=(apt-get -qq -y -o DPkg::Lock::Timeout=300)
	if ! hash dpkg-query apt-get 2>/dev/null; then
		echo "This is not Debian or Ubuntu; going on in the hope that nothing is missing." >&2
		return 0
	fi
	present=" $(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | tr '\n' ' ')"
	for job; do
		for name in ${PACKAGES[$job]}; do _installed "$name" || missing+=("$name"); done
	done
	((${#missing[@]})) || return 0

	echo "Installing ${missing[*]}" >&2
	# Neither systemd when it is offline nor init in single-user mode starts a package's service.
	apt=(_as_root env DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 RUNLEVEL=1 "${apt[@]}")
	"${apt[@]}" update || : # one unreachable source need not stop us
	if ! "${apt[@]}" install --no-install-recommends --no-remove "${missing[@]}" >/dev/null; then
		echo "Could not install them. As root: apt-get install ${missing[*]}" >&2
		return 1
	fi
	_disable_services "${missing[@]}"
}

# build_then_sudo ARGUMENT...: builds as the user, puts the programs on PATH, and starts the calling
# script again as root. It returns as the user where sudo is missing or says no.
build_then_sudo() {
	if [[ -z ${CPUYARD_BUILT-} ]]; then
		CPUYARD_BUILT=$("${BASH_SOURCE[0]%/*}/build") || return
		if ((EUID != 0)) && hash sudo 2>/dev/null; then
			echo "Making cgroups takes root." >&2
			! sudo true || exec sudo env CPUYARD_BUILT="$CPUYARD_BUILT" "$0" "$@"
		fi
	fi
	PATH=$CPUYARD_BUILT:$PATH
}
