#!/usr/bin/env bats
# Following changes: poll(2), and `events`.

load helpers
load files

setup() { in_the_mount; }

@test "poll sleeps on a container's state until that changes, or the container ends" {
	place first mode=exclusive vcores=8
	place second mode=exclusive vcores=8 wait=yes
	py <<-'END'
		fd = os.open("containers/second/state", O_RDONLY)
		equal(ready(fd), select.POLLIN)
		equal(rest(fd), "pending\n")
		put("placements/second", "priority=1")
		equal(ready(fd), 0)
		later(os.unlink, "placements/first")
		equal(ready(fd, select.POLLPRI, 20), select.POLLPRI)
		equal(os.pread(fd, 99, 0), b"running\n")
		equal(ready(fd), 0)
		later(os.unlink, "placements/second")
		assert ready(fd, seconds=20) & select.POLLHUP
		fails("ESTALE", os.pread, fd, 99, 0)
	END
}

@test "epoll wakes on the CPUs of a container that moves, or whose pool shrinks or grows" {
	place batch mode=share vcores=1 numa=1
	py <<-'END'
		fd, poller = os.open("containers/batch/cpus", O_RDONLY), select.epoll()
		poller.register(fd, select.EPOLLPRI)
		for change, cpus in (((put, "placements/web", "mode=exclusive cpus=8-9"), b"10-15\n"),
		                     ((os.unlink, "placements/web"), b"8-15\n"),
		                     ((put, "node/cpus", "0-11"), b"8-11\n"),
		                     ((put, "placements/batch", "numa=0"), b"0-7\n")):
		    equal(poller.poll(0), [])
		    later(*change)
		    equal(poller.poll(20), [(fd, select.EPOLLPRI)])
		    equal(os.pread(fd, 99, 0), cpus)
	END
}

@test "poll follows events, from their start or from their end" {
	place old mode=any vcores=1
	py <<-'END'
		reader, seeker = os.open("events", O_RDONLY), os.open("events", O_RDONLY)
		assert " old" in rest(reader)
		os.lseek(seeker, 0, os.SEEK_END)
		for name, fd in ("one", reader), ("two", seeker):
		    rest(fd)
		    equal(ready(fd), 0)
		    later(put, f"placements/{name}", "mode=any vcores=1")
		    assert ready(fd, select.POLLIN, 20)
		    news = rest(fd)
		    assert f" {name}" in news and " old" not in news, news
	END
}

@test "readers of events get whole lines, once each, after old ones are dropped" {
	place first mode=any vcores=1
	spawn sh -c "exec tail -s 0.05 -n +1 -f events >'$T/followed' 2>&1"
	eventually has "$T/followed" first
	py <<-'END'
		fd, before = os.open("events", O_RDONLY), get("events")
		start = os.read(fd, 3).decode()
		overflow_events()
		kept = get("events")
		assert not kept.startswith(before)
		equal(start + rest(fd), before + kept)
	END
	place last mode=any vcores=1
	eventually grep -qw last "$T/followed"
	cut -d' ' -f1 "$T/followed" | sort -cnu
	equal "$(tail -n 1 events)" "$(tail -n 1 "$T/followed")"
	cp events "$T/events"
	cmp "$T/events" <(cat events)
	tar c events | tar xO | cmp - "$T/events"
	busybox cat events | cmp - "$T/events"
}

@test "reading events comes to an end, even if there is always another" {
	py <<-'END'
		fd = os.open("events", O_RDONLY)
		for n in range(200):
		    put(f"placements/{n}", "mode=any vcores=1")
		    if not os.read(fd, 9999):
		        break
		else:
		    raise AssertionError("no end of file")
		assert rest(fd)
	END
}
