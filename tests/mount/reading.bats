#!/usr/bin/env bats
# Reading: names, sizes, listings and the big files.

load helpers
load files

setup() { in_the_mount; }

@test "every tool gets what cat shows, and every size is its content's" {
	place web mode=exclusive vcores=2
	place batch mode=share vcores=1.5
	mkdir "$T/tar" "$T/busybox"
	cp -r . "$T/cp"
	tar c . | tar x -C "$T/tar"
	busybox tar c . | tar x -C "$T/busybox"
	for copy in cp tar busybox; do diff -r . "$T/$copy"; done
	grep -rq exclusive .
	py <<-'END'
		for folder, _, names in os.walk("."):
		    for path in (f"{folder}/{name}" for name in names):
		        equal((path, os.stat(path).st_size), (path, len(get(path).encode())))
	END
}

# bats test_tags=kernel
@test "sendfile gets all of a text that has grown or shrunk since its name was cached" {
	for vcores in 1 10.125 2 held 1.5 1.125; do
		if [[ $vcores == held ]]; then
			spawn sh -c 'exec sleep 60 3<containers/batch/allocated.vcores 4<snapshot.json'
			eventually test -L "/proc/$PID/fd/4"
			continue
		fi
		place batch mode=share vcores=$vcores
		equal "$(busybox cat containers/batch/allocated.vcores)" $vcores
		busybox cat snapshot.json | cmp - snapshot.json
	done
}

# bats test_tags=kernel
@test "readers that prefer sendfile each get their own text of one figure" {
	need_program busybox
	for vcores in 1 10.125 2.5; do
		place batch mode=share vcores=$vcores
		exec {fd}<containers/batch/allocated.vcores
		held+=("$fd")
	done
	equal "$(for fd in "${held[@]}"; do busybox cat <&"$fd"; done)" $'1\n10.125\n2.5'
}

# bats test_tags=kernel
@test "a file that was empty or truncated is copied whole, and a file can be mapped" {
	need_program busybox
	refused EINVAL queues/default/state sideways
	equal "$(busybox cat queues/default/state)" running
	place first mode=exclusive vcores=8
	place second mode=exclusive vcores=8 wait=yes
	is containers/second/cpus ''
	rm placements/first
	equal "$(busybox cat containers/second/cpus)" 8-15
	py <<-'END'
		import mmap
		for path in "containers/second/cpus", "config":
		    mapped = mmap.mmap(os.open(path, O_RDONLY), 0, mmap.MAP_PRIVATE, mmap.PROT_READ)
		    equal(mapped[:].decode(), get(path))
	END
}

@test "processes that use sendfile do not mix up their snapshots" {
	py <<-'END'
		fd, before, copy = os.open("snapshot.json", O_RDONLY), get("snapshot.json"), os.memfd_create("copy")
		put("placements/web", "mode=any vcores=1")
		equal(os.system("busybox cat snapshot.json | grep -q web"), 0)
		while os.sendfile(copy, fd, None, 1 << 20):
		    assert os.fstat(copy).st_size <= len(before)
		equal(os.pread(copy, 1 << 20, 0).decode(), before)
	END
}

@test "an open file reads one text however small the reads, and a new one from its start" {
	py <<-'END'
		fd, before = os.open("status", O_RDONLY), get("status")
		first = os.read(fd, 1).decode()
		put("placements/web", "mode=exclusive vcores=2")
		equal(os.fstat(fd).st_size, len(before))
		equal(first + rest(fd, 7), before)
		assert b"web" in os.pread(fd, 9999, 0)
	END
}

@test "a cached name never shows what has ended, nor hides what is new" {
	gone containers/web
	for cpus in 2-3 8-9; do
		place web mode=exclusive cpus=$cpus
		is containers/web/cpus $cpus
		has placements/web cpus=$cpus
		rm placements/web
		gone containers/web
		[[ ! -r containers/web/cpus ]]
		fails_with ENOENT cat containers/web/cpus
		fails_with ENOENT ls containers/web
	done
	is queues/default/capacity 1w
	exists pools/numa1/cpus
	printf '[node]\ncpus=0-7\n[queue etl]\n' >.new
	mv .new config
	gone queues/default/capacity
	gone pools/numa1/cpus
	mkdir queues/default
	is queues/default/capacity 1w
}

@test "to a walk that is inside it, a container that has ended is simply gone" {
	place web mode=any vcores=1
	cd containers/web
	is state running
	rm "$Y/placements/web"
	fails_with ENOENT cat state
	fails_with ENOENT cat cpus
	place web mode=share vcores=1
	is "$Y/containers/web/state" running
}

@test "a listing gives each name once, while others come and go" {
	py <<-'END'
		names = {f"{n:0100}" for n in range(1000)}
		for name in names:
		    put(f"placements/{name}", "mode=any vcores=1")
		equal(sorted(os.listdir("containers")), sorted(names))
		seen = []
		for entry in os.scandir("placements"):
		    seen.append(entry.name)
		    os.unlink(entry.path)
		equal(sorted(seen), sorted(names))
	END
}

@test "pools list their containers, and queues those in and below them" {
	place batch mode=share vcores=1.5 numa=1
	place idle mode=any vcores=1
	place web mode=reserved cpus=2-3
	place db mode=exclusive cpus=4-5
	equal "$(echo pools/*)" "pools/any pools/numa0 pools/numa1"
	is pools/numa0/cpus 0-1,6-7
	is pools/numa0/containers ''
	is pools/numa1/containers batch
	is pools/numa1/allocated.vcores 1.5
	is pools/any/cpus 0-3,6-15
	is pools/any/containers idle
	equal "$(sort queues/containers | xargs)" "batch db idle web"
	has queues/default/stat $'\nallocated.vcores 5.5\n' $'\nadmitted 4\n'
	equal "$(sed -n 3p node/map)" "2 1 0 0 0 performance web"
	[[ ! -s containers/web/reason ]]
}

@test "the snapshot holds what the files do, with numbers as numbers" {
	mkdir queues/a queues/a/b
	echo 3 >queues/a/max_containers
	echo 1 >node/housekeeping
	place web queue=a/b mode=exclusive vcores=2 memory=1G
	place 7 mode=share vcores=0.5
	py <<-'END'
		import json
		all = json.loads(get("snapshot.json"))
		folders = {"node": all["node"], "queues": all["queues"].pop("root")}
		for kind in "pools", "queues", "containers":
		    folders.update({f"{kind}/{name}": files for name, files in all[kind].items()})
		equal(len(folders), 10)
		for folder, files in folders.items():
		    for name in set(os.listdir(folder)) - {"map", "stat", "procs", "doors", "containers", "a", "b", "default"}:
		        shown = "unknown" if files[name] is None else str(files[name])
		        equal((folder, name, shown), (folder, name, get(f"{folder}/{name}").strip()))
		equal(all["node"]["housekeeping"], "1")
		equal(all["queues"]["a"]["max_containers"], 3)
		equal(all["containers"]["7"]["allocated.vcores"], 0.5)
		equal(sum(cpu["owner"] == "web" for cpu in all["cpus"]), 2)
	END
}

@test "a large node's snapshot is of one instant, and no older than the last write" {
	mkdir queues/q{1..800}
	py <<-'END'
		import json
		writer = os.fork()
		while not writer:
		    put("placements/other", "queue=q1 vcores=1")
		    os.unlink("placements/other")
		try:
		    for n in range(5):
		        put(f"placements/{n}", "queue=q800 vcores=1")
		        fd = os.open("snapshot.json", O_RDONLY)
		        size, text = os.fstat(fd).st_size, rest(fd)
		        equal(size, len(text))
		        all = json.loads(text)
		        assert str(n) in all["containers"]
		        equal(all["node"]["allocated.vcores"], len(all["containers"]))
		finally:
		    os.kill(writer, 9)
	END
}

@test "several long files can be rendered at once" {
	printf '[queue q%s]\n' {1..3000} >.new
	for n in {1..26}; do printf "[placement p$n-%s]\nqueue=q1\nmode=any\n" {1..1000}; done >>.new
	mv .new config
	py <<-'END'
		from concurrent.futures import ThreadPoolExecutor
		paths = ("status", "config", "metrics.prom", "queues/containers", "queues/q1/containers",
		         "pools/any/containers", "pools/any/utilization.vcores", "pools/numa0/containers")
		texts = dict(zip(paths, ThreadPoolExecutor(len(paths)).map(get, paths)))
		for path in paths:
		    equal(texts[path], get(path))
		equal([len(texts[path].split()) for path in paths[3:]], [26000, 26000, 26000, 1, 0])
	END
}

@test "a large node's files are the same if the child that renders them fails" {
	need_program prlimit
	mkdir queues/q{1..800}
	cp metrics.prom "$T/metrics"
	prlimit --pid "$DAEMON" --fsize=100000:
	is queues/q800/state running
	cmp metrics.prom "$T/metrics"
}

@test "metrics are in base units, and promtool finds no fault" {
	place web mode=exclusive vcores=2 memory=1G
	has metrics.prom 'cpuyard_queue_allocated_bytes{queue="root"} 1073741824' \
		'cpuyard_node_capacity_vcores 16' 'cpuyard_queue_admitted_total{queue="default"} 1' \
		'cpuyard_container_info{container="web",queue="default",mode="exclusive",state="running",'
	need_program promtool
	promtool check metrics <metrics.prom
}

@test "a user's text stays text in the snapshot" {
	printf '%s\n' 'CORP\bob' >queues/submitters
	equal "$(jq -r .queues.root.submitters snapshot.json)" 'CORP\bob'
}

# bats test_tags=kernel
@test "a cgroup's path stays text in the snapshot" {
	need_program jq
	cd /
	stop_daemon
	start_real
	local path=$SUBTREE/$'a"b\\c\xc3\xa9'
	cgroup_make "$path"$'\xff'
	sleeper --in "$path"$'\xff'
	place web mode=share vcores=0.5 "cgroup=$path"$'\xff'
	equal "$(jq -r .containers.web.cgroup "$Y/snapshot.json")" "$path?"
	# So many queues that a child process renders it, while the sampler runs.
	printf '[queue %s]\n' default q{1..800} >"$Y/.new"
	mv "$Y/.new" "$Y/config"
	equal "$(jq -r .containers.web.cgroup "$Y/snapshot.json")" "$path?"
}

@test "status fits one screen, and says what it left out" {
	mkdir queues/a-queue-with-a-name-that-is-much-too-long-{1..20}
	for n in {1..30}; do place "a-container-with-a-name-that-is-too-long-$n" mode=any vcores=1; done
	place web mode=exclusive vcores=2
	equal "$(wc -l <status)" 24
	(($(wc -L <status) <= 80))
	has status $'\nweb ' 'and 16 more in queues/' 'and 26 more in containers/'
}

@test "the reference names every file and metric, and no other" {
	local page=$BATS_TEST_DIRNAME/../../docs/files.md
	place ID mode=share vcores=1
	py >"$T/mount" <<-'END'
		import re
		for folder in ".", "node", "queues/default", "pools/any", "containers/ID":
		    print(*(f"{folder.split('/')[0]} {e.name}" for e in os.scandir(folder) if e.is_file()), sep="\n")
		print(*(f"metric {name}" for name in re.findall(r"# TYPE (\w+)", get("metrics.prom"))), sep="\n")
	END
	PAGE=$page py >"$T/page" <<-'END'
		import itertools, re
		places = {"The top": ".", "node/": "node", "queues/": "queues", "pools/NAME/": "pools",
		          "containers/ID/": "containers", "Metrics": "metric"}
		for line in get(os.environ["PAGE"]).splitlines():
		    if line.startswith("## "):
		        place = places.get(line[3:].strip("`"))
		    elif line.startswith("| `") and place:
		        for name in re.findall(r"`(.*?)`", line.split("|")[1]):
		            choices = (part.split(",") for part in re.split("[{}]", re.sub(r"\.R$", ".{vcores,mb}", name)))
		            print(*(f"{place} {''.join(parts)}" for parts in itertools.product(*choices)), sep="\n")
	END
	diff <(sort "$T/mount") <(sort "$T/page")
}
