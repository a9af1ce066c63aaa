#!/usr/bin/env bats
# Writing: the ways in which programs cut up a text, refusals, and scratch files.

load helpers
load files

setup() { in_the_mount; }

@test "a placement can be written by any tool" {
	printf '\xef\xbb\xbf# the cache\r\n\r\nMode = "exclusive"\r\nvcores=2' >"$T/text"
	cp "$T/text" placements/cp
	cat "$T/text" >placements/cat
	tee placements/tee <"$T/text"
	busybox cp "$T/text" placements/busybox
	printf '%s\n' "$(<"$T/text")" >placements/printf
	py <<<"import shutil; shutil.copyfile('$T/text', 'placements/python')"
	mv "$T/text" placements/mv
	for id in cp cat tee busybox printf python mv; do count containers/$id/cpus 2; done
}

@test "single pairs are gathered until they say enough, or the file is closed" {
	py <<-'END'
		fd = create("placements/web")
		for line in b"# web\n", b"vcores=2\n", b"\n", b"mode=exclusive\n":
		    os.write(fd, line)
		    assert exists("placements/web") and not exists("containers/web")
		os.write(fd, b"queue=default\n")
		equal(get("containers/web/numa"), "0\n")
		os.write(fd, b"numa=1\n")
		equal(get("containers/web/numa"), "1\n")

		fd = create("placements/big")
		os.write(fd, b"vcores=99\n")
		fails("ERANGE", os.close, fd)
		equal(os.listdir("placements"), ["web"])
	END
}

@test "a subshell's exit does not decide what its parent is still writing" {
	rmdir queues/default
	mkdir queues/etl
	{
		echo mode=exclusive
		echo "queue=$(basename queues/etl)"
		(:)
		echo vcores=2
	} >placements/web
	count containers/web/cpus 2
}

@test "a file that is given no pair asks for nothing" {
	touch placements/touched
	echo '# nothing' >placements/comment
	eventually gone placements/touched
	eventually gone placements/comment
	equal "$(ls containers)" ''
}

@test "a buffer that ends in the middle of a pair waits for the rest" {
	py <<-'END'
		text = b"#" * 4071 + b"\nmode=share vcores=000001" + b"2\n"
		fd = create("placements/batch")
		os.write(fd, text[:4096])
		os.write(fd, text[4096:])
		equal(get("containers/batch/allocated.vcores"), "12\n")
		os.write(fd, b"vcores=3".rjust(1024))
		os.close(fd)
		equal(get("containers/batch/allocated.vcores"), "3\n")
	END
}

@test "a refused create leaves no file, fails later writes, and reads back its reason" {
	py <<-'END'
		for lines in [b"mode=share vcores=99"], [b"mode=share vcores=1\n", b"vcores=99\n"]:
		    fd = create("placements/x")
		    for line in lines[:-1]:
		        os.write(fd, line)
		    fails("ERANGE", os.write, fd, lines[-1])
		    assert not exists("placements/x") and not exists("containers/x")
		    fails("ERANGE", os.write, fd, b"mode=share vcores=1")
		    reason = rest(fd, 5)
		    assert reason.startswith("placements/x: ") and "99" in reason
		    equal(reason, get("last_error"))
		    equal(os.pread(fd, 999, 0).decode(), reason)
		    os.close(fd)
		    assert reason.strip() in get("events")
		equal(os.listdir("placements"), [])
	END
}

@test "a refused change leaves the placement, and the descriptor usable" {
	place web mode=exclusive vcores=2
	py <<-'END'
		fd = os.open("placements/web", O_RDWR)
		fails("EINVAL", os.write, fd, b"colour=red")
		assert "colour" in rest(fd)
		os.write(fd, b"vcores=4")
		assert "vcores=4\n" in rest(fd)
	END
}

@test ">> only changes, O_EXCL only creates, and a placement that has ended is stale" {
	py <<-'END'
		fails("ENOENT", create, "placements/web", O_WRONLY | O_APPEND)
		late = create("placements/web", O_WRONLY | O_EXCL)
		fails("EEXIST", create, "placements/web", O_WRONLY | O_EXCL)
		put("placements/web", "mode=share vcores=1")
		fails("EEXIST", os.write, late, b"mode=share vcores=2")
		fails("EEXIST", create, "placements/web", O_WRONLY | O_EXCL)
		old = os.open("placements/web", O_WRONLY)
		os.unlink("placements/web")
		put("placements/web", "mode=share vcores=3")
		fails("ESTALE", os.write, old, b"vcores=4")
		equal(get("containers/web/allocated.vcores"), "3\n")
	END
}

@test "the lines of a setting are one value where they can be" {
	printf '# it\047s half\n\nvcores=8\nmemory=16G\n\n' >queues/default/capacity
	is queues/default/capacity 'vcores=8 memory=16G'
	printf 'share\nany\n' >queues/default/modes
	is queues/default/modes share,any
	printf 'running\nstopped\n' >queues/default/state
	is queues/default/state stopped
	py <<-'END'
		fails("EINVAL", put, "queues/default/state", "\n")
		fd = os.open("queues/default/modes", O_WRONLY)
		os.pwrite(fd, b"share\n", 0)
		os.pwrite(fd, b"reserved\n", 0)
		equal(get("queues/default/modes"), "reserved\n")
	END
}

@test "whatever a writable file prints can be written back" {
	place web mode=exclusive vcores=2
	py <<-'END'
		paths = [e.path for folder in ("node", "queues", "queues/default", "placements")
		         for e in os.scandir(folder) if e.is_file() and e.stat().st_mode & 0o200]
		assert len(paths) > 30
		for path in paths:
		    before = get(path)
		    put(path, before)
		    equal((path, get(path)), (path, before))
	END
}

@test "what cannot be done is refused with a reason" {
	place web mode=exclusive vcores=2
	refused EACCES containers/web/cpus 4-5 containers/web/cpus read-only
	refused EACCES queues/default/capacty 5% queues/default/capacty 'no such file'
	refused EACCES containers/web/.x text read-only
	refused EINVAL config '[node]' rename
	refused EINVAL 'placements/a b' mode=any 'a b'
	refused EINVAL containers/web/procs '1 mode=any' containers/web/procs
	fails_with EINVAL mkdir queues/default.a
	fails_with EINVAL mkdir queues/root
	fails_with EACCES mkdir placements/folder
	fails_with EACCES rmdir containers/web
	fails_with EACCES rm node/cpus
	fails_with EPERM mv placements/web placements/other
	fails_with EPERM mv queues/default queues/other
	is containers/web/mode exclusive
}

@test "chmod, chown, touch and truncation succeed and change nothing" {
	place web mode=exclusive vcores=2
	local before
	before=$(stat -c '%a %u %s' placements/web node/cpus)
	chmod 600 placements/web node/cpus
	chown "$ALICE" placements/web node/cpus
	touch placements/web node/cpus
	truncate -s 0 placements/web node/cpus
	: >placements/web
	equal "$(stat -c '%a %u %s' placements/web node/cpus)" "$before"
}

@test "a scratch file does nothing until it is renamed, and is then one write" {
	for name in .new new.tmp new~; do
		echo vcores=99 >placements/$name
		printf 'mode=exclusive\nvcores=2\n' >placements/$name
		echo queue=default >>placements/$name
		is placements/$name $'mode=exclusive\nvcores=2\nqueue=default'
		equal "$(ls containers)" ''
		mv placements/$name .moved
		mv .moved placements/web
		has placements/web smt=whole
		equal "$(ls -A placements)" web
		rm placements/web
	done
	echo vcores=99 >placements/.new
	fails_with ERANGE mv placements/.new placements/web
	equal "$(ls -A placements)" .new
}

@test "sed -i edits placements, settings and config, also busybox's" {
	place web mode=exclusive vcores=8
	sed -i s/vcores=8/vcores=6/ placements/web
	count containers/web/cpus 6
	busybox sed -i s/vcores=6/vcores=4/ placements/web
	count containers/web/cpus 4
	equal "$(ls -A placements)" web
	sed -i s/1w/2w/ queues/default/capacity
	busybox sed -i s/2w/3w/ config
	is queues/default/capacity 3w
	place sedimentA mode=any vcores=1
	exists containers/sedimentA
	echo mode=any vcores=1 >"$T/text"
	install -m 600 "$T/text" placements/webserver
	exists containers/webserver
}

@test "the temporary files of perl -i, mktemp and Python are no placements" {
	need_program perl
	place web mode=exclusive vcores=8
	perl -i -pe s/vcores=8/vcores=6/ placements/web
	count containers/web/cpus 6
	file=$(mktemp -p placements)
	echo mode=exclusive vcores=4 >"$file"
	mv "$file" placements/web
	count containers/web/cpus 4
	py <<-'END'
		import tempfile
		fd, path = tempfile.mkstemp(dir="placements")
		os.write(fd, b"mode=exclusive vcores=2")
		os.replace(path, "placements/web")
	END
	count containers/web/cpus 2
	has queues/default/stat $'\nadmitted 1\n'
}

@test "explain answers on its descriptor, or to the next cat" {
	printf 'mode=exclusive\nvcores=2\nnuma=1\n' >explain
	has explain 8-9
	echo vcores=99 >explain
	[[ $(<explain) == 'refused: '*99* ]]
	refused EINVAL explain 'id=web vcores=1' id
	py <<-'END'
		fd = os.open("explain", O_RDWR)
		os.write(fd, b"mode=exclusive cpus=4-5")
		assert "4-5" in rest(fd)
		os.write(fd, b"vcores=99")
		assert rest(fd).startswith("refused: ")
	END
	equal "$(ls containers)" ''
}

@test "config.check says what would change, or fails its first read" {
	printf '[queue etl]\ncapacity = 25%%\n' >config.check
	has config.check etl
	gone queues/etl
	py <<-'END'
		fd = os.open("config.check", O_RDWR)
		os.write(fd, b"[queue etl]\ncapa")
		os.write(fd, b"city = 4\n")
		fails("EINVAL", os.read, fd, 999)
		assert "capacity" in rest(fd)
		os.write(fd, b"[queue web]\n")
		assert "web" in rest(fd)
	END
}

@test "texts and names past the limits are refused" {
	py <<-'END'
		put("placements/largest", "mode=any vcores=1\n".rjust(64 << 10))
		fails("EFBIG", put, "placements/x", "mode=any vcores=1\n".rjust((64 << 10) + 1))
		fails("EFBIG", put, "placements/x", " " * (8 << 20))
		fails("EFBIG", put, "node/cpus", "0," * (64 << 10))
		put(f"placements/{'x' * 200}", "mode=any vcores=1")
		fails("EFBIG", put, f"placements/{'x' * 201}", "mode=any vcores=1")
		fails("EFBIG", os.mkdir, f"queues/{'x' * 65}")

		fd = create(".new")
		os.write(fd, b"[queue etl]\n".ljust(16 << 20))
		fails("EFBIG", os.write, fd, b"[queue web]\n")
		fails("EFBIG", os.pwrite, fd, b"x", 1 << 60)
		fails("EFBIG", os.rename, ".new", "config")
		assert not exists("queues/etl")
	END
}

# bats test_tags=kernel
@test "process ids may come a line at a time, to a placement or to procs" {
	cd /
	stop_daemon
	start_real
	local pids=()
	for _ in 1 2 3 4; do sleeper --in "$SUBTREE" && pids+=("$PID"); done
	echo "mode=share vcores=0.5 pid=$(printf '%s\n' "${pids[@]:0:2}")" >"$Y/placements/batch"
	printf '%s\n' "${pids[@]:2}" >"$Y/containers/batch/procs"
	equal "$(sort "$Y/containers/batch/procs")" "$(printf '%s\n' "${pids[@]}" | sort)"
}

@test "a comma may stand between a capacity's amounts, and not inside one" {
	for text in 'vcores=8,memory=16G' 'vcores=8, memory=16G'; do
		echo 1w >"$Y/queues/default/capacity"
		echo "$text" >"$Y/queues/default/capacity"
		is "$Y/queues/default/capacity" 'vcores=8 memory=16G'
	done
	refused EINVAL "$Y/queues/default/capacity" 'vcores=1,5 memory=16G' 1,5
}
