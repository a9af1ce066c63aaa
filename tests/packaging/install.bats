#!/usr/bin/env bats

load ../mount/helpers
load example

setup() {
	top=$(realpath "$BATS_TEST_DIRNAME/../..")
	export MAKEFLAGS=-j${JOBS:-$(nproc)}
	sandbox
}

# Installs from the source folder $1, removes that, and runs the example with what is left.
install_and_try() {
	(cd "$1" && ./configure -q --prefix="$T/prefix" CFLAGS=-O0 && make -s install)
	rm -rf "$1"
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

@test "installed from the tarball, it runs the first example" {
	make -s -C "$BUILD" dist
	mkdir "$T/source"
	tar -C "$T/source" --strip-components=1 -xf "$BUILD/$("$BUILD/cpuyard" --version | tr ' ' -).tar.gz"
	install_and_try "$T/source"
}

@test "installed from a clone, it runs the first example" {
	[[ -e $top/.git ]] || skip "this is no git checkout"
	git clone -q "file://$top" "$T/source"
	autoreconf -i "$T/source"
	install_and_try "$T/source"
}
