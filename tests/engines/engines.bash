# shellcheck shell=bash
# One way to drive each engine. `engine VERB ...` calls ${ENGINE}_VERB:
#   open, close                  once for the file, with $WORK as its folder
#   start NAME PAIR COMMAND...   detached, with a limit of 4 CPUs; PAIR is KEY=VALUE or ''
#   exec NAME COMMAND...    update NAME CPUS    stop NAME    kill NAME    remove NAME
#   example                      runs the manual's, and sets $output to its container's CPUs

WORK=$BATS_FILE_TMPDIR
SHIPPED=$BATS_TEST_DIRNAME/../../packaging

# The programs on PATH, with the files that come with them, where the package has them.
install_cpuyard() {
	local paths='s|@sbindir@|/usr/sbin|; s|@bindir@|/usr/bin|' hooks=/usr/share/containers/oci/hooks.d
	[[ ! -e /usr/bin/cpuyard-runc ]] || return 0
	cp "$(command -v cpuyard)" /usr/bin/
	cp "$(command -v cpuyardd)" /usr/sbin/
	ln -s cpuyard /usr/bin/cpuyard-runc
	mkdir -p $hooks /usr/share/cpuyard
	cp -r "$SHIPPED/kubernetes" /usr/share/cpuyard/
	sed "$paths" "$SHIPPED/hooks.d/cpuyard.json.in" >$hooks/cpuyard.json
	sed "$paths" "$SHIPPED/systemd/cpuyard.service.in" >/etc/systemd/system/cpuyard.service
}

engine() {
	local family=${ENGINE/crun/runc}
	"${family}_$1" "${@:2}" 3>&- 4>&-
}

under_systemd() { [[ -d /run/systemd/system ]]; }

# serve COMMAND...: an engine's own daemon, until stop_serving.
serve() {
	"$@" >>"$WORK/engine.log" 2>&1 </dev/null &
	echo $! >"$WORK/engine.pid"
}

stop_serving() {
	local pid
	read -r pid <"$WORK/engine.pid"
	kill "$pid"
	tail -s 0.2 --pid="$pid" -f /dev/null
}

await() {
	local deadline=$((SECONDS + 300))
	until "$@" &>/dev/null; do
		((SECONDS < deadline)) || { tail -n 30 "$WORK/engine.log" && return 1; }
		sleep 1
	done
}

## runc and crun, behind `cpuyard runtime`

runtime() {
	! under_systemd || set -- --systemd-cgroup "$@"
	cpuyard runtime "$ENGINE" "$@"
}

runc_open() { :; }
runc_close() { :; }

# make_bundle NAME PAIR COMMAND...: in $T/NAME.
make_bundle() {
	local name=$1 annotations='' args cgroup=/containers/$1
	! under_systemd || cgroup=machine.slice:test:$1
	[[ -z $2 ]] || annotations="\"cpuyard.${2%%=*}\": \"${2#*=}\""
	printf -v args '"%s",' "${@:3}"
	mkdir "$T/$name"
	cat >"$T/$name/config.json" <<-END
		{"ociVersion": "1.0.2", "root": {"path": "$WORK/rootfs"}, "annotations": {$annotations},
		 "process": {"args": [${args%,}], "cwd": "/", "env": ["PATH=/bin"],
		  "user": {"uid": 0, "gid": 0},
		  "rlimits": [{"type": "RLIMIT_CORE", "soft": 0, "hard": 18446744073709551615}]},
		 "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"},
		  {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
		  {"destination": "/dev/shm", "type": "tmpfs", "source": "shm"}],
		 "linux": {"namespaces": [{"type": "pid"}, {"type": "mount"}],
		  "cgroupsPath": "$cgroup",
		  "resources": {"cpu": {"quota": 400000, "period": 100000}}}}
	END
}

runc_start() {
	local name=$1 status=0
	make_bundle "$@"
	# The container inherits the output, and must not hold the test's pipe open.
	runtime run --detach --bundle "$T/$name" "$name" &>"$T/$name/output" </dev/null || status=$?
	cat "$T/$name/output"
	return "$status"
}

runc_example() {
	make_bundle cache mode=exclusive /bin/cpus
	sed -i 's|machine.slice:test:|/containers/|' "$T/cache/config.json"
	open_example docs/runtimes.md '--bundle' "/^ctr/d; s/crun/$ENGINE/; s|DIR|$T/cache|"
	run_rest
}

runc_exec() { runtime exec "$@"; }
runc_update() { runtime update --cpuset-cpus "$2" "$1"; }
runc_stop() { runtime kill "$1" TERM; }
runc_kill() { runtime kill "$1" KILL; }
runc_remove() { runtime delete --force "$1"; }

## Podman, with the hooks.d file and its default runtime, crun

podman_open() {
	printf '[storage]\ndriver = "overlay"\ngraphroot = "%s"\nrunroot = "%s"\n' \
		"$WORK/storage" "$WORK/run" >/etc/containers/storage.conf
	printf '[containers]\nlog_driver = "k8s-file"\nnetns = "none"\n[engine]\nevents_logger = "none"\n' \
		>/etc/containers/containers.conf
	under_systemd || echo 'cgroup_manager = "cgroupfs"' >>/etc/containers/containers.conf
	podman load -qi "$WORK/image.tar"
}

podman_close() { umount -q "$WORK/storage/overlay" || :; }

podman_start() {
	podman run -d --name "$1" --cpus 4 ${2:+--annotation "cpuyard.$2"} "$IMAGE" "${@:3}"
}

podman_example() {
	open_example docs/runtimes.md 'podman run'
	run_rest
}

podman_exec() { podman exec "$@"; }
podman_update() { podman update --cpuset-cpus "$2" "$1"; }
podman_stop() { podman stop "$1"; }
podman_kill() { podman kill "$1"; }
podman_remove() { podman rm -ft 0 "$1"; }

## containerd, through the name cpuyard-runc

containerd_open() {
	printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n' >"$WORK/config.toml"
	serve containerd --config "$WORK/config.toml" --root "$WORK/root"
	await ctr version
	ctr image import "$WORK/image.tar"
}

containerd_close() { stop_serving; }

containerd_start() {
	ctr run -d --null-io --runc-binary cpuyard-runc --cpus 4 \
		${2:+--annotation "cpuyard.$2"} "$IMAGE" "$1" "${@:3}"
}

containerd_example() {
	open_example docs/runtimes.md 'ctr run' "s|IMAGE|$EXAMPLE_IMAGE|"
	run_through 'ctr run'
}

containerd_exec() { ctr task exec --exec-id "exec$RANDOM" "$@"; }
# ctr has no command for it; this is what containerd runs when kubelet asks.
containerd_update() {
	cpuyard-runc --root /run/containerd/runc/default update --cpuset-cpus "$2" "$1"
}
containerd_stop() { ctr task kill "$1"; }
containerd_kill() { ctr task kill -s KILL "$1"; }
containerd_remove() {
	ctr task rm -f "$1" || :
	ctr container rm "$1"
}

## Docker, which before version 24 passes no annotations, with a runtime for each placement

docker() { /usr/bin/docker "$@"; }

docker_open() {
	local pair runtimes=''
	for pair in mode=exclusive queue=nowhere; do
		runtimes+=", \"cpuyard-${pair#*=}\": {\"path\": \"$(command -v cpuyard)\","
		runtimes+=" \"runtimeArgs\": [\"runtime\", \"$pair\"]}"
	done
	echo "{\"runtimes\": {${runtimes#,}}}" >"$WORK/daemon.json"
	serve dockerd --config-file "$WORK/daemon.json" --data-root "$WORK/data" --bridge none \
		--iptables=false --ip-forward=false
	await docker version
	docker load -qi "$WORK/image.tar"
}

docker_close() {
	stop_serving
	umount -q /run/docker/netns/default || :
}

docker_start() {
	docker run -d --name "$1" --network host --cpus 4 --ulimit core=-1 \
		${2:+--runtime "cpuyard-${2#*=}"} "$IMAGE" "${@:3}"
}

docker_knows() { docker info --format '{{.Runtimes}}' | grep -F "[$1"; }

# docker.service reloads with SIGHUP.
docker_example() {
	mkdir "$Y/queues/web"
	example docs/runtimes.md 'runtimeArgs' | jq -s '.[0] * .[1]' - "$WORK/daemon.json" >"$T/merged"
	cp "$T/merged" "$WORK/daemon.json"
	open_example docs/runtimes.md 'docker run' "s/systemctl reload docker/kill -HUP $(<"$WORK/engine.pid")/"
	run_through HUP
	await docker_knows 'runtime mode=exclusive queue=web'
	run_rest
}

docker_exec() { docker exec "$@"; }
docker_update() { docker update --cpuset-cpus "$2" "$1"; }
docker_stop() { docker stop "$1"; }
docker_kill() { docker kill "$1"; }
docker_remove() { docker rm -f "$1"; }
