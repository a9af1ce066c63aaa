#!/usr/bin/env bats
# shellcheck disable=SC2016 # Grafana's variables

load ../mount/helpers
load ../mount/examples

setup() {
	rules=$(realpath "$BATS_TEST_DIRNAME/../../packaging/prometheus/cpuyard-alerts.yml")
	dashboard=$BATS_TEST_DIRNAME/../../packaging/grafana/cpuyard-dashboard.json
}

# An owner with two busy threads on its one CPU, and a batch container.
start_load() {
	need_cpus 2
	start_real
	spawn sh -c 'nice -n 19 sh -c "while :; do :; done" & exec nice -n 19 sh -c "while :; do :; done"'
	place web mode=exclusive vcores=1 smt=split memory=64M "pid=$PID"
	sleeper
	place job mode=share vcores=0.5 limit=0.5 "pid=$PID"
}

# serve NAME OPTION...: on a loopback port that the kernel picks. Its address goes into $REPLY.
serve() {
	spawn "$@" --web.listen-address=127.0.0.1:0 2>"$T/$1.log"
	within 60 grep 'Listening on.* address=' "$T/$1.log"
	REPLY=$(sed -n 's/.*Listening on.* address=//p' "$T/$1.log")
}

# start_exporter FOLDER: as the manual says, without privilege.
start_exporter() {
	local command
	read -ra command < <(example docs/monitoring.md 'textfile.directory')
	serve setpriv --reuid=65534 "${command[@]/\/run\/cpuyard/$1}" --collector.disable-defaults \
		--collector.textfile
	exporter=$REPLY
}

start_prometheus() {
	start_exporter "$Y"
	cat >"$T/prometheus.yml" <<-END
	global: { scrape_interval: 1s, evaluation_interval: 1s }
	rule_files: ["$rules"]
	scrape_configs: [{ job_name: node, static_configs: [{ targets: ["$exporter"] }] }]
	END
	serve prometheus --config.file="$T/prometheus.yml" --storage.tsdb.path="$T/tsdb"
	prometheus=$REPLY
}

has_data() {
	curl -sS --noproxy '*' "http://$prometheus/api/v1/query" --data-urlencode "query=$1" |
		jq -e '.data.result | length > 0' >/dev/null || fail "no data for $1"
}

alerts() { has_data "ALERTS{alertname=\"$1\"}"; }

# The panels' queries, and for each variable one that finds the same values.
dashboard_queries() {
	jq -r '.panels[].targets[].expr, (.templating.list[] | select(.type == "query") | .query |
		sub("label_values\\((?<series>.*), (?<name>.*)\\)"; "sum by (\(.name)) (\(.series))"))' \
		"$dashboard" | sed "s/\$instance/$exporter/g; s/\$queue/.*/g; s/\$__rate_interval/1m/g"
}

@test "the alert rules fire when they should, and only then" {
	promtool check rules "$rules"
	promtool test rules "$BATS_TEST_DIRNAME/alerts.yml"
}

@test "promtool finds nothing wrong with the metrics, with or without containers" {
	start_simulated
	promtool check metrics <"$Y/metrics.prom"
	stop_daemon
	start_load
	promtool check metrics <"$Y/metrics.prom"
}

@test "node_exporter follows a link in a folder of its own" {
	start_simulated
	mkdir "$T/folder"
	open_example docs/monitoring.md 'ln -s' "s|/run/cpuyard|$Y|; s|/var/lib/prometheus/node-exporter|$T/folder|"
	run_rest
	start_exporter "$T/folder"
	curl -sS --noproxy '*' -o "$T/served" "http://$exporter/metrics"
	has "$T/served" 'cpuyard_node_capacity_vcores 16'
}

@test "through node_exporter, every query of the dashboard has data and every alert can be raised" {
	start_load
	start_prometheus
	within 60 has_data 'node_textfile_scrape_error == 0'
	mapfile -t queries < <(dashboard_queries)
	((${#queries[@]} > 20))
	for query in "${queries[@]}"; do within 30 has_data "$query"; done

	within 120 alerts CpuyardOwnerWaitsForCpu
	if alerts CpuyardIsolationLost; then fail "a shielded owner raised an alert"; fi
	echo off >"$Y/node/shield"
	eventually alerts CpuyardIsolationLost

	refused ERANGE "$Y/placements/big" "mode=share vcores=99999"
	eventually alerts CpuyardRefusals

	echo observe >"$Y/node/preemption"
	mkdir "$Y/queues/owed"
	echo 100% >"$Y/queues/owed/capacity"
	place waiting queue=owed numa=any "vcores=$(<"$Y/node/capacity.vcores")" wait=yes
	eventually alerts CpuyardQueueDeficit

	stop_daemon
	eventually alerts CpuyardDown
}
