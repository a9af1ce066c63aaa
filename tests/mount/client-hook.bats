#!/usr/bin/env bats
# The hook and the runtime wrapper, with a sleeping process for a container. tests/engines has the
# real engines.

load helpers
bats_require_minimum_version 1.5.0

KUBERNETES='"io.kubernetes.cri.container-type": "container",
	"io.kubernetes.cri.container-name": "app", "io.kubernetes.cri.sandbox-namespace": "prod"'

# A process in a cgroup of its own, with a limit of 0.5 CPUs in its bundle.
container() {
	start_real
	cgroup_make "$SUBTREE/c1"
	sleeper --in "$SUBTREE/c1"
	echo '{"linux": {"resources": {"cpu": {"quota": 25000, "period": 50000}}},
		"process": {"rlimits": [{"hard": 18446744073709551615}]}}' >"$T/config.json"
}

# hook ANNOTATIONS [STATUS]
hook() {
	cpuyard hook <<<"{\"id\": \"c1\", \"status\": \"${2-creating}\", \"pid\": ${PID:-1},
		\"bundle\": \"$T\", \"annotations\": {$1}}"
}

# bats test_tags=kernel
@test "annotations become a placement on the container's cgroup" {
	container
	hook '"cpuyard.Priority": " 3\n", "other": "x"'
	has "$Y/placements/c1" priority=3 vcores=0.5 "cgroup=$SUBTREE/c1"
	hook '"cpuyard.priority": "3"' stopped
	exists "$Y/placements/c1"
	end_process "$PID"
	hook '"cpuyard.priority": "3"' stopped
	gone "$Y/placements/c1"
}

# bats test_tags=kernel
@test "an annotation's value stays one value" {
	container
	for value in 'default keep=yes' 'default\nkeep=yes' 'default\" keep=\"yes' "\\\"' keep=yes" \
		'default\u0000'; do
		run -1 hook "\"cpuyard.queue\": \"$value\""
		gone "$Y/placements/c1"
	done
	for key in pid cgroup KEEP owner 'keep=yes mode'; do
		run -1 hook "\"cpuyard.$key\": \"1\""
		[[ $output == *"annotation cpuyard.$key: "* ]]
	done
}

# bats test_tags=kernel
@test "under Kubernetes the namespace submits, and a container's own annotation wins" {
	container
	pod="$KUBERNETES, \"cpuyard.priority.app\": \"2\", \"cpuyard.priority\": \"1\",
		\"cpuyard.vcores.sidecar\": \"99\""
	run -1 hook "$pod"
	[[ $output == *ns:prod* ]]
	echo ns:prod >"$Y/queues/default/submitters"
	run -1 hook "$pod, \"io.kubernetes.pod.namespace\": \"dev\""
	hook "$pod"
	has "$Y/placements/c1" priority=2 owner=ns:prod vcores=0.5
}

# bats test_tags=kernel
@test "with wait=yes the hook holds the start until there is room, or time is up" {
	container
	place hog "vcores=$(<"$Y/node/capacity.vcores")" mode=share
	run -1 hook '"cpuyard.timeout": "50ms"'
	gone "$Y/placements/c1"
	hook '"cpuyard.wait": "yes"' 3>&- &
	eventually is "$Y/containers/c1/state" pending
	alive $!
	rm "$Y/placements/hog"
	wait $!
}

@test "a container is left alone, with the daemon down, unless an annotation is meant for it" {
	sandbox
	hook '"cpuyardish": "1"'
	hook "$KUBERNETES, \"cpuyard.mode.sidecar\": \"any\""
	hook '"io.kubernetes.cri.container-type": "sandbox", "cpuyard.mode": "any"'
	hook '"cpuyard.mode": "any"' stopped
	cpuyard hook <<<'{"id": "c1", "pid": 1}'
}

@test "another's placement survives the end of a container with its name" {
	start_simulated
	place c1 mode=share vcores=1
	hook '"cpuyard.mode": "any"' stopped
	exists "$Y/placements/c1"
}

@test "under crun, which discards a hook's stderr, the reason goes to crun's log" {
	sandbox
	need_program jq
	: >"$T/log"
	(exec -a crun bash -c 'cpuyard hook <<<"[]" 2>/dev/null; :' - --log="$T/log" --log-format json) 2>"$T/stderr"
	equal "$(jq -r .msg "$T/log")" "cpuyard: the container's state is not a JSON object"
}

@test "a container in its runtime's own cgroup is refused" {
	sandbox
	PID=$$ run -1 hook '"cpuyard.vcores": "1"'
	[[ $output == *"no cgroup of its own"* ]]
}

# bats test_tags=kernel
@test "a hung or dead daemon fails an annotated container" {
	container
	kill -STOP "$DAEMON"
	run -1 hook '"cpuyard.mode": "any"'
	[[ $output == *"has not answered"* ]]
	kill_daemon
	run -1 hook '"cpuyard.mode": "any"'
	[[ $output == *"has died"* ]]
}

@test "malformed or oversized state gets a clear error" {
	run -1 cpuyard hook <<<'{"id": '
	[[ $output == *"state is not JSON"* ]]
	run -1 cpuyard hook <<<'[]'
	[[ $output == *"not a JSON object"* ]]
	run -1 cpuyard hook </dev/zero
	[[ $output == *"larger than 4 MiB"* ]]
}

@test "the wrapper adds the hook once, and changes nothing else" {
	sandbox
	need_program jq
	for hooks in '' '"hooks": null,' '"hooks" : {"poststop": [{"path": "/bin/theirs"}]} ,'; do
		echo "{\"a\": {\"hooks\": 1, \"é\": \"}\"}, \"big\": 18446744073709551615, $hooks
			\"annotations\": {\"cpuyard.mode\": \"any\"}}" >"$T/config.json"
		run -0 cpuyard runtime /bin/echo --root run create --bundle "$T" c1
		equal "$output" "--root run create --bundle $T c1"
		(cd "$T" && cpuyard runtime queue=web /bin/true run c1)
		has "$T/config.json" '{"hooks": 1, "é": "}"}, "big": 18446744073709551615,'
		equal "$(jq -r '.hooks.createRuntime[].args | join(" ")' "$T/config.json")" \
			"cpuyard hook --mount $Y queue=web"
	done
	equal "$(jq -r '.hooks.poststop | map(.path) | "\(length) \(first)"' "$T/config.json")" "2 /bin/theirs"
	chmod 640 "$T/config.json"
	cpuyard runtime /bin/true create --bundle="$T" c1
	equal "$(stat -c %a "$T/config.json")" 640
}

@test "the wrapper finds the bundle however runc or crun would" {
	sandbox
	for option in '-b ' -b= -b '-db ' '-bundle ' '--bund ' --b=; do
		echo '{"annotations": {"cpuyard.mode": "any"}}' >"$T/config.json"
		read -ra words <<<"$option$T"
		cpuyard runtime /bin/true run --pid-file bundle "${words[@]}" c1
		has "$T/config.json" createRuntime
	done
}

@test "the wrapper leaves other containers and other commands alone" {
	sandbox
	echo '{"annotations": {"cpuyard.mode": "any"}}' >"$T/config.json"
	(cd "$T" && cpuyard runtime /bin/true --log create delete run)
	lacks "$T/config.json" hooks
	echo 'not even JSON' >"$T/config.json"
	mkdir "$T/bin"
	ln -s /bin/echo "$T/bin/crun"
	ln -s "$(command -v cpuyard)" "$T/bin/cpuyard-crun"
	run -0 env PATH="$T/bin" cpuyard-crun create -b "$T" c1
	equal "$output" "create -b $T c1"
	is "$T/config.json" 'not even JSON'
}
