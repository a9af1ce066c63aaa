# shellcheck shell=bash
# The images that these tests use: busybox, and a program that notes where it first ran. The one
# that has the name in the manual's examples prints its CPUs and exits.

IMAGE=localhost/probe:1
EXAMPLE_IMAGE=docker.io/library/memcached:latest

# make_rootfs DIR
make_rootfs() {
	mkdir -p "$1"/{bin,dev,proc,sys,etc}
	cp /bin/busybox "$1/bin/"
	ln -s busybox "$1/bin/sh"
	cat >"$1/bin/cpus" <<-'END'
		#!/bin/sh
		while read -r key value; do
			[ "$key" != Cpus_allowed_list: ] || echo "$value"
		done </proc/self/status
	END
	cat >"$1/bin/probe" <<-'END'
		#!/bin/sh
		# A pod's sandbox has nowhere to write.
		[ "$1" = pause ] || . /bin/cpus >"/dev/shm/$1"
		trap 'exit 0' TERM
		busybox sleep 3600 &
		echo -n "$1" >/proc/self/comm
		wait
	END
	chmod +x "$1"/bin/{cpus,probe}
}

# make_image DIR: DIR/rootfs, and DIR/image.tar as `docker save` would write it.
make_image() {
	local digest
	make_rootfs "$1/rootfs"
	tar -C "$1/rootfs" -cf "$1/layer.tar" .
	read -r digest _ < <(sha256sum "$1/layer.tar")
	cat >"$1/image.json" <<-END
		{"architecture": "amd64", "os": "linux",
		 "config": {"Env": ["PATH=/bin"], "Cmd": ["/bin/probe", "pause"]},
		 "rootfs": {"type": "layers", "diff_ids": ["sha256:$digest"]}}
	END
	sed 's|"/bin/probe", "pause"|"/bin/cpus"|' "$1/image.json" >"$1/example.json"
	cat >"$1/manifest.json" <<-END
		[{"Config": "image.json", "RepoTags": ["$IMAGE"], "Layers": ["layer.tar"]},
		 {"Config": "example.json", "RepoTags": ["$EXAMPLE_IMAGE"], "Layers": ["layer.tar"]}]
	END
	tar -C "$1" -cf "$1/image.tar" manifest.json image.json example.json layer.tar
}

# find_probe NAME: sets $PROBE to its process id, and $FIRST to the file with its first CPUs.
# shellcheck disable=SC2034
find_probe() {
	PROBE=$(pgrep -x "$1") || fail "no probe called $1 runs" || return
	FIRST=/proc/$PROBE/root/dev/shm/$1
}
