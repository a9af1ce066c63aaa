#!/usr/bin/env bats
# The manual's examples that need no more than a simulated node, and that none is left out.

load helpers
load examples

# is_run PAGE BLOCK: one of the caller's `calls` names it.
is_run() {
	local call
	for call in "${calls[@]}"; do
		case $call in
		"run_page $1") [[ $2 != '```sh'$'\n'* ]] || return 0 ;;
		"example $1 '"*) call=${call#*\'} && [[ $2 != *"${call%\'}"* ]] || return 0 ;;
		esac
	done
	return 1
}

# A block that names no language is a drawing or what a program printed, unless it reads as commands.
is_example() {
	local command=$'\n''(cat|cd|echo|mkdir|rm|sudo|systemctl|cpuyardd|cpuyard (run|explain|map|apply)) '
	[[ $1 != '```'$'\n'* || $1 =~ $command ]]
}

# all_are_run PAGE...
all_are_run() {
	local calls page blocks block status=0
	mapfile -t calls < <(grep -rhoE --include='*.bats' --include='*.bash' \
		"run_page [^ ]+\.md|example [^ ]+\.md '[^']+'" "$BATS_TEST_DIRNAME/..")
	for page; do
		blocks_of "$page"
		for block in "${blocks[@]}"; do
			! is_example "$block" || is_run "$page" "$block" ||
				fail "no test runs this example of $page (see examples.bash): $block" || status=1
		done
	done
	return "$status"
}

@test "every example of the README and docs is named by a test" {
	sandbox
	cd "$TOP"
	all_are_run README.md docs/*.md

	local fence='```' language
	for language in sh ini ''; do
		{ cat README.md && printf '%s\n' "$fence$language" 'cpuyard map --new' "$fence"; } >"$T/README.md"
		TOP=$T run all_are_run README.md
		[[ $status == 1 && $output == *'cpuyard map --new'* ]]
	done
}

@test "docs/placement.md" {
	start_simulated
	run_page docs/placement.md
}

@test "docs/queues.md" {
	start_simulated
	run_page docs/queues.md
}

@test "docs/files.md" {
	start_simulated
	cd "$Y"
	open_example docs/files.md '> explain'
	run_rest
	[[ $output == *2-5* ]]
	open_example docs/files.md '> placements/web'
	run_rest
	count containers/web/cpus 2
	rm placements/web
	open_example docs/files.md 'mv .new config' 's|vi |sed -i s/75%/50%/ |'
	run_through printf
	is queues/etl/guaranteed.vcores 4
	run_rest
	is queues/etl/guaranteed.vcores 8
}

@test "docs/yarn.md imports a scheduler's queues" {
	start_simulated
	cd "$T"
	{
		echo '<configuration>'
		printf '<property><name>yarn.scheduler.capacity.root.%s</name><value>%s</value></property>\n' \
			queues a,b a.capacity '[memory=768Gi,vcores=200]' b.capacity '[memory=2304Gi,vcores=600]'
		echo '</configuration>'
	} >capacity-scheduler.xml
	open_example docs/yarn.md 'cpuyard import'
	run_through --check
	gone "$Y/queues/a"
	run_rest
	is "$Y/queues/a/guaranteed.vcores" 4
}

@test "the annotations of docs/runtimes.md are those of the pod that the kubelet's test starts" {
	sandbox
	example docs/runtimes.md 'annotations:' >"$T/shown"
	equal "$(grep -Fxf "$T/shown" "$TOP/packaging/kubernetes/pod.yaml")" "$(<"$T/shown")"
}
