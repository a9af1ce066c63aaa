#!/usr/bin/env bats
# A standalone kubelet with containerd, on a node that is set up with the files that we ship.
# tests/engines/run starts this.

load ../mount/helpers
load ../mount/examples
load image
load engines

# What the node had before cpuyard.
start_containerd() {
	cat >/etc/containerd/config.toml <<-END
		version = 2
		root = "$WORK/containerd"
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "$IMAGE"
		[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
		runtime_type = "io.containerd.runc.v2"
		pod_annotations = ["example.org/*"]
		[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
		SystemdCgroup = true
	END
	systemctl daemon-reload
	systemctl start containerd
	ctr -n k8s.io image import "$WORK/image.tar"
}

start_kubelet() {
	mkdir "$WORK/pods"
	cat >"$WORK/kubelet.yaml" <<-END
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		staticPodPath: $WORK/pods
		cgroupDriver: systemd
		cpuManagerPolicy: none
		failCgroupV1: false
		containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
		address: 127.0.0.1
		readOnlyPort: 10255
		enableServer: false
		authentication: {webhook: {enabled: false}}
		authorization: {mode: AlwaysAllow}
		localStorageCapacityIsolation: false
		makeIPTablesUtilChains: false
		evictionHard: {}
		resolvConf: ""
	END
	# The guest has no network, and kubelet will not take a loopback address for its own.
	busybox ip address add 192.0.2.1/32 dev lo
	serve "$KUBELET" --config "$WORK/kubelet.yaml" --root-dir "$WORK/kubelet" \
		--hostname-override node --node-ip 192.0.2.1 --node-labels cpuyard=true 3>&- 4>&-
	await pods
}

setup_file() {
	need_guest
	under_systemd || skip "needs systemd"
	make_image "$WORK"
	install_cpuyard
	start_containerd
	# kubectl needs a cluster, so kubelet is given the label.
	open_example docs/runtimes.md './setup-node' /^kubectl/d
	T=$WORK run_rest
	start_kubelet
}

teardown_file() {
	[[ -e $WORK/engine.pid ]] || return 0
	stop_serving
	systemctl stop containerd cpuyard
	cpuyardd --reset
}

setup() {
	sandbox
	Y=/run/cpuyard
}

before_teardown() {
	rm -f "$WORK"/pods/*
	await no_pod_runs
}

no_pod_runs() { [[ $(ctr -n k8s.io task list) != *RUNNING* ]]; }

pods() { busybox wget -qO- http://127.0.0.1:10255/pods; }

status_has() { pods | grep -F "$1"; }

# add_pod NAMESPACE: the shipped example, with probes for its two programs.
add_pod() {
	sed -e "s|namespace: .*|namespace: $1|; s|^spec:|&\n  hostNetwork: true|; s|image: .*|image: $IMAGE|" \
		-e 's|- name: \(.*\)|&\n      command: [/bin/probe, \1]|' \
		"$SHIPPED/kubernetes/pod.yaml" >"$WORK/pod.yaml"
	mv "$WORK/pod.yaml" "$WORK/pods/"
}

server_has_cores_of_its_own() {
	add_pod prod
	await find_probe server
	await find_probe sidecar
	local containers=("$Y"/containers/*)
	equal "${#containers[@]}" 1
	is "${containers[0]}/owner" ns:prod
	is "${containers[0]}/isolation" shielded
	count "${containers[0]}/cpus" 4
	find_probe server
	same "$FIRST" "${containers[0]}/cpus"
	for other in sidecar pause; do
		find_probe "$other"
		eventually apart "pid:$PROBE" "${containers[0]}/cpus"
	done
	rm "$WORK/pods/pod.yaml"
	await is "$Y/queues/services/allocated.vcores" 0
}

@test "the annotated container has its cores, and its sidecar and sandbox are kept off them" {
	server_has_cores_of_its_own
}

@test "a namespace that the queue does not list is refused, in the pod's status" {
	add_pod dev
	await status_has ns:dev
	await find_probe sidecar
	[[ -z $(pgrep -x server) ]]
	is "$Y/queues/services/allocated.vcores" 0
}

@test "setup-node keeps the node's settings, and can be run again" {
	"$SHIPPED/kubernetes/setup-node"
	containerd config dump >"$T/settings"
	has "$T/settings" 'SystemdCgroup = true' 'pod_annotations = ["cpuyard.*", "example.org/*"]'
}

@test "containerd.toml does what setup-node does" {
	sed "/^version/a root = \"$WORK/containerd\"\n[plugins.\"io.containerd.grpc.v1.cri\"]\nsandbox_image = \"$IMAGE\"" \
		"$SHIPPED/kubernetes/containerd.toml" >/etc/containerd/config.toml
	echo 'SystemdCgroup = true' >>/etc/containerd/config.toml
	systemctl restart containerd
	server_has_cores_of_its_own
}
