#!/usr/bin/env bats
# Imports are applied to a node of 16 vcores and 32 GiB.

load helpers
bats_require_minimum_version 1.5.0

setup() {
	start_simulated
	Q=$Y/queues
}

# capacity_file NAME=VALUE...: the names without yarn.scheduler.capacity.
capacity_file() {
	local property
	{
		printf '<?xml version="1.0"?>\n<configuration>\n'
		for property; do
			printf '<property><name>yarn.scheduler.capacity.%s</name><value>%s</value></property>\n' \
				"${property%%=*}" "${property#*=}"
		done
		echo '</configuration>'
	} >"$T/in.xml"
}

fair_file() { printf '<allocations>\n%s\n</allocations>\n' "$1" >"$T/in.xml"; }

import() {
	cpuyard import "$@" "$T/in.xml" >"$T/conf" 2>"$T/notes" || fail "$(<"$T/notes")"
	cpuyard apply "$T/conf"
}

# rejected TEXT...
rejected() {
	run -1 --separate-stderr cpuyard import "$T/in.xml"
	equal "$output" ""
	# shellcheck disable=SC2154
	echo "$stderr" >"$T/notes"
	has "$T/notes" "$@"
}

@test "nested percentages and limits carry over, in any order" {
	capacity_file root.a.x.capacity=25 root.a.y.capacity=75 root.a.queues=x,y 'root.queues=a, b' \
		root.a.capacity=50 root.b.capacity=50.0 root.a.maximum-capacity=75 \
		root.a.x.maximum-capacity=50 root.b.maximum-capacity=-1 root.b.state=STOPPED \
		root.b.maximum-applications=7 root.a.maximum-allocation-vcores=3 \
		root.a.y.maximum-allocation=memory-mb=2Gi,vcores=5
	import
	is "$T/notes" ""
	gone "$Q/default"
	is "$Q/a/x/guaranteed.vcores" 2
	is "$Q/a/x/max_capacity.vcores" 6
	is "$Q/b/max_capacity.vcores" 16
	is "$Q/b/state" stopped
	is "$Q/b/max_containers" 7
	is "$Q/a/x/max_allocation.vcores" 3
	is "$Q/a/y/max_allocation.vcores" 5
	is "$Q/a/y/max_allocation.mb" 2048
}

@test "a property names its queue in any case, unless another has exactly that name" {
	capacity_file root.queues=Web,etl,ETL root.wEB.capacity=50 root.etl.capacity=12.5 \
		root.ETL.capacity=37.5 root.other.capacity=5
	import
	equal "$(cat "$Q"/{Web,etl,ETL}/guaranteed.vcores | xargs)" "8 2 6"
	has "$T/notes" root.other.capacity
}

@test "absolute amounts come first, then percentages, then weights" {
	capacity_file root.queues=fixed,part,heavy,light root.part.capacity=50 root.heavy.capacity=3w \
		root.light.capacity=1w 'root.fixed.capacity=[memory=100Gi, vcores=80, yarn.io/gpu=2]' \
		root.heavy.queues=one,rest 'root.heavy.one.capacity=[memory=25%,vcores=10]' \
		'root.heavy.rest.capacity=[memory=1w,vcores=100%]' \
		'root.heavy.maximum-capacity=[memory=204800,vcores=80]' \
		'root.heavy.one.maximum-capacity=[vcores=20]'
	rejected "line 7" root.fixed.capacity --cluster
	import --cluster vcores=160,memory=400G
	has "$T/notes" "dropped yarn.io/gpu"
	is "$Q/fixed/guaranteed.vcores" 8
	is "$Q/fixed/guaranteed.mb" 8192
	is "$Q/part/guaranteed.vcores" 4
	is "$Q/part/guaranteed.mb" 12288
	is "$Q/heavy/guaranteed.vcores" 3
	is "$Q/heavy/one/guaranteed.vcores" 1
	is "$Q/heavy/one/guaranteed.mb" 2304
	is "$Q/heavy/rest/guaranteed.vcores" 2
	is "$Q/heavy/one/max_capacity.vcores" 2
	is "$Q/heavy/one/max_capacity.mb" 16384
}

@test "what YARN rounds or scales down still fits" {
	capacity_file root.queues=a,b,c root.a.capacity=33.34 root.b.capacity=33.34 root.c.capacity=33.34
	import
	between "$Q/c/guaranteed.vcores" 5.332 5.334
	capacity_file root.queues=a,b,unset 'root.a.capacity=[memory=3Ti]' 'root.b.capacity=[memory=1Ti]' \
		root.a.maximum-allocation-vcores=64
	import --cluster vcores=100,memory=1T
	is "$Q/a/guaranteed.vcores" 12
	is "$Q/unset/guaranteed.vcores" 0
	is "$Q/a/max_allocation.vcores" 16
	has "$T/notes" "64 vcores"
}

@test "submitters add up down the tree, and are never everyone" {
	capacity_file root.queues=a,open root.a.queues=x 'root.a.acl_submit_applications=daemon bin' \
		'root.a.x.acl_submit_applications= sys,bin' 'root.open.acl_submit_applications=*'
	import
	is "$Q/a/x/submitters" daemon,@bin,@sys
	lacks "$T/conf" '*'
	has "$T/notes" root.open.acl_submit_applications
}

@test "a child can allow the preemption that its parent forbids, but not under the fair scheduler" {
	capacity_file root.queues=a root.a.queues=x root.a.disable_preemption=true \
		root.a.x.disable_preemption=false
	import
	is "$Q/a/preemption" off
	is "$Q/a/x/preemption" demote
	fair_file '<queue name="a"><allowPreemptionFrom>false</allowPreemptionFrom>
		<queue name="x"><allowPreemptionFrom>true</allowPreemptionFrom></queue></queue>'
	import
	equal "$(grep preemption "$T/conf")" "preemption = off"
}

@test "a fair scheduler's weights are capacities, and its maximums are of the cluster" {
	fair_file '<queue name="a"><weight>3</weight><maxResources>50%</maxResources>
		<minResources>1024 mb, 1 vcores</minResources>
		<queue name="x"><maxResources>25% cpu, 10% memory</maxResources></queue>
		<pool name="y"><maxResources>20480 mb,0vcores</maxResources></pool></queue>
		<queue name="b"><maxContainerAllocation>1024 mb, 2 vcores</maxContainerAllocation></queue>
		<queueMaxResourcesDefault>vcores=30, memory-mb=40960</queueMaxResourcesDefault>'
	import --cluster vcores=80,memory=80G
	has "$T/notes" "line 3: dropped minResources of queue a"
	is "$Q/b/guaranteed.vcores" 4
	is "$Q/a/x/max_capacity.vcores" 4
	is "$Q/a/y/max_capacity.vcores" 8
	is "$Q/a/y/max_capacity.mb" 8192
	is "$Q/b/max_capacity.vcores" 6
	is "$Q/b/max_allocation.vcores" 2
}

@test "huge, tiny and zero weights keep their order" {
	fair_file '<queue name="root"><queue name="huge"><weight>3e30</weight></queue>
		<queue name="large"><weight>1e30</weight></queue>
		<queue name="none"><weight>0</weight></queue></queue>'
	import
	is "$Q/huge/guaranteed.vcores" 12
	is "$Q/none/guaranteed.vcores" 0
}

@test "a file as people save it reads like a clean one" {
	capacity_file root.queues=a,b root.a.capacity=25 root.b.capacity=75 root.a.state=STOPPED \
		root.a.acl_submit_applications=daemon
	import
	# shellcheck disable=SC2016
	for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/^/\n   /' 's/<\(name\|value\)>/&\n    /g' \
		's/<\/\(name\|value\)>/ \n&/g' 's/STOPPED/stopped/; s/\.capacity/.Capacity/g; s/property/Property/g' \
		's|<value>25|<!-- 1 --><value><![CDATA[25]]>|' '/a.capacity/{h;s/25/99/;G}'; do
		sed "$edit" "$T/in.xml" | cpuyard import - | diff "$T/conf" -
	done
	iconv -t UTF-16 "$T/in.xml" | cpuyard import - | diff "$T/conf" -
}

@test "a bad file prints nothing, and the error names the cause" {
	capacity_file root.queues=a,b root.a.capacity=60 root.b.capacity=60
	rejected "add up to 120%"
	capacity_file root.queues=a root.a.capacity=12,5
	rejected "line 4" "'12,5'"
	capacity_file 'root.queues=a]&#10;[queue b'
	rejected "line 3" "cannot be called"
	capacity_file node-locality-delay=40
	rejected "no queues"
	fair_file '<queue name="a"><weight>heavy</weight></queue>'
	rejected "line 2" "weight of queue a"
	fair_file '<queue name="a">'
	rejected "line 3" "bad XML"
	fair_file "$(printf '<queue name="q">%.0s' {1..17})$(printf '</queue>%.0s' {1..17})"
	rejected "16 deep"
	echo '<!DOCTYPE a [<!ENTITY more SYSTEM "more.xml">]><allocations>&more;</allocations>' >"$T/in.xml"
	rejected "another file"
}

@test "a third of the parent comes out whole" {
	capacity_file root.queues=p root.p.queues=a,b,c 'root.p.capacity=[memory=30Gi,vcores=60]' \
		root.p.{a,b,c}'.capacity=[memory=10Gi,vcores=20]'
	import --cluster vcores=80,memory=40G
	for name in a b c; do
		is "$Q/p/$name/guaranteed.vcores" 4
		is "$Q/p/$name/guaranteed.mb" 8192
	done
}
