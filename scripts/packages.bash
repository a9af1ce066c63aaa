# shellcheck shell=bash
# Readies a fresh Debian or Ubuntu machine: the packages that each job needs, and the build.

declare -gA PACKAGES=(
	[build]='gcc libc6-dev make autoconf automake pkg-config scdoc fuse3 libfuse3-dev libhwloc-dev
		libnuma-dev libevent-dev libjansson-dev libexpat1-dev uthash-dev libcmocka-dev'
	[test]='bats busybox-static hwloc-nox jq procps python3 util-linux'
	[guest]='qemu-system-x86 busybox-static cpio xz-utils systemd dbus runc crun'
	[deb]='build-essential debhelper'
	[packaging]='bash-completion curl git lintian man-db prometheus prometheus-node-exporter'
	[fuzz]='clang libclang-rt-dev'
	[lint]='clang-format clang-tidy shellcheck'
	[latency]='memcached rt-tests stress-ng'
	[speed]='cgroup-tools cpuset lxcfs python3 strace'
)

# Whether a package is installed, or one that would have to make way for it.
_installed() {
	[[ $present == *" $1 "* ]] || case $1 in
	busybox-static) [[ $present == *' busybox '* && $job != guest ]] ;;
	hwloc-nox) [[ $present == *' hwloc '* ]] ;;
	*) false ;;
	esac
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
	apt=(env DEBIAN_FRONTEND=noninteractive "${apt[@]}")
	((EUID == 0)) || apt=(sudo "${apt[@]}")
	"${apt[@]}" update || : # one unreachable source need not stop us
	"${apt[@]}" install --no-install-recommends --no-remove "${missing[@]}" >/dev/null && return
	echo "Could not install them. As root: apt-get install ${missing[*]}" >&2
	return 1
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
