#!/usr/bin/env bats

load ../mount/helpers
load example

setup() {
	top=$(realpath "$BATS_TEST_DIRNAME/../..")
	export MAKEFLAGS=-j${JOBS:-$(nproc)}
	sandbox
}

# install_and_try FOLDER [SED]: installs as the manual says, removes the source, and runs the example.
install_and_try() {
	echo "prefix=$T/prefix CFLAGS=-O0" >"$T/config.site"
	export CONFIG_SITE=$T/config.site
	cd "$1" || return
	open_example docs/operating.md 'make install' "${@:2}"
	run_through 'make install' # debian.bats runs the rest, under systemd
	cd "$T" && rm -rf "$1"
	PATH=$T/prefix/sbin:$T/prefix/bin:/usr/sbin:/usr/bin
	has "$T/prefix/lib/systemd/system/cpuyard.service" "ExecStart=$T/prefix/sbin/cpuyardd"
	exists "$T/prefix/share/man/man8/cpuyardd.8"

	need_cpus 2
	start_real
	cgroup_make "$SUBTREE/service"
	sleeper --in "$SUBTREE/service"
	first_example "$SUBTREE/service" "$PID"
}

@test "the tarball builds, passes its tests, installs and uninstalls without a trace" {
	make -s -C "$BUILD" distcheck DISTCHECK_CONFIGURE_FLAGS=CFLAGS=-O0
}

@test "configure refuses a compiler that is too old, and says how to name another" {
	cd "$T"
	run "$top/configure" 'CPPFLAGS=-U__GNUC__ -D__GNUC__=15 -U__clang_major__'
	equal "$status" 1
	has <(echo "$output") 'needs GCC 16' 'CC='
}

@test "installed from the tarball, it runs the first example" {
	make -s -C "$BUILD" dist
	mkdir "$T/source"
	tar -C "$T/source" --strip-components=1 -xf "$BUILD/$("$BUILD/cpuyard" --version | tr ' ' -).tar.gz"
	# The Debian package is built from it too.
	if [[ -e $top/.git ]]; then
		while read -r file; do exists "$T/source/$file"; done < <(git -C "$top" ls-files ':!.*')
	fi
	install_and_try "$T/source" 's/^autoreconf -i && //'
}

@test "installed from a clone, it runs the first example" {
	[[ -e $top/.git ]] || skip "this is no git checkout"
	git clone -q "file://$top" "$T/source"
	install_and_try "$T/source"
}
