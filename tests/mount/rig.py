"""A real daemon on a small peopled subtree, and the kernel's own view of both.

The tests of faults and crashes start the daemon thousands of times, which is too slow from a shell.
rig.bash makes the sandbox, and passes its names in the environment.
"""
import contextlib
import errno
import json
import mmap
import os
import shutil
import struct
import subprocess
import time

T, Y, STATE, LOG, SUBTREE = (os.environ[name] for name in ("T", "Y", "STATE", "LOG", "SUBTREE"))
HIERARCHIES = sorted(set(os.environ["HIERARCHIES"].split()))
PATIENCE = int(os.environ.get("CPUYARD_PATIENCE", 10))
SEED = int(os.environ.get("SEED", 1))
KNOBS = {"cpuset.cpus", "cpuset.mems", "cpu.idle", "cpu.shares", "cpu.weight", "cpu.max",
         "cpu.cfs_quota_us", "cpu.cfs_period_us", "memory.limit_in_bytes", "memory.max",
         "pids.max", "cgroup.subtree_control"}
DEAD_MOUNT = (errno.ENOTCONN, errno.ECONNABORTED)


def read(path):
    with open(path, "rb", buffering=0) as file:
        return file.read().decode().strip()


def read_knob(top, folder, knob):
    """On v2 a cpuset with processes cannot be emptied again, and naming all comes to the same."""
    value, everything = read(f"{folder}/{knob}"), f"{top}{SUBTREE}/{knob}.effective"
    is_full = value and os.path.exists(everything) and members(value) >= members(read(everything))
    return "" if is_full else value


def write(path, text):
    """The write is what is acknowledged, whatever becomes of the close."""
    fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
    try:
        os.write(fd, text.encode() + b"\n")
    finally:
        with contextlib.suppress(OSError):
            os.close(fd)


def members(cpus):
    ranges = [part.split("-") for part in cpus.split(",") if part]
    return {n for ends in ranges for n in range(int(ends[0]), int(ends[-1]) + 1)}


def eventually(check):
    """Calls it until no assertion fails, and no cgroup goes before or while it is read."""
    deadline, pause = time.monotonic() + PATIENCE, 0.001
    while time.monotonic() < deadline:
        try:
            return check()
        except AssertionError:
            pass
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENODEV):
                raise
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return check()


def expect(got, **wanted):
    """Returns the name of the view that it equals."""
    report = ""
    for name, view in wanted.items():
        if got == view:
            return name
        report += f"\nnot as {name}:" + "".join(
            f"\n  {key}: {got.get(key)!r}, not {view.get(key)!r}"
            for key in sorted({*got, *view}) if got.get(key) != view.get(key))
    raise AssertionError(report)


class Panel:
    """Steers tests/helpers/faults.c."""
    STEPS, ALLOCATIONS = 1, 2
    PATH = f"{T}/panel"

    def __init__(self):
        with open(self.PATH, "w+b") as file:
            file.truncate(512)
            self.memory = mmap.mmap(file.fileno(), 512)

    def arm(self, kind, chosen, error):
        self.memory[4:] = struct.pack("iii496x", 0, chosen, error)
        self.memory[:4] = struct.pack("i", kind)

    def disarm(self):
        """Returns how many calls were counted, and the one that was hit."""
        self.memory[:4] = bytes(4)
        return struct.unpack("i", self.memory[4:8])[0], self.memory[16:].split(b"\0")[0].decode()


class Daemon:
    def __init__(self):
        self.process, self.panel = None, Panel()
        self.environment = dict(
            os.environ, CPUYARD_FAULTS=Panel.PATH,
            LD_PRELOAD=os.path.dirname(shutil.which("cpuyardd")) + "/helper-faults.so",
            ASAN_OPTIONS=os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0")
        write(f"{T}/cpuyard.conf", "")

    def launch(self, *options):
        with open(LOG, "ab") as log:
            self.process = subprocess.Popen(
                ["cpuyardd", "--cgroup", SUBTREE, "--state", STATE, "--config", f"{T}/cpuyard.conf",
                 *options, Y], env=self.environment, stderr=log)

    def alive(self):
        return self.process.poll() is None

    def await_start(self):
        def settled():
            assert os.path.exists(f"{Y}/status") or not self.alive(), "cpuyardd hangs as it starts"
        eventually(settled)

    def start(self):
        self.launch()
        self.await_start()
        assert self.alive(), "cpuyardd did not start"

    def wait(self):
        return self.process.wait()

    def kill(self):
        self.process.kill()
        assert self.wait() == -9, f"cpuyardd had ended with {self.process.returncode}"

    def stop(self):
        self.process.terminate()
        assert self.wait() == 0, f"cpuyardd exited with {self.process.returncode}"

    def reset(self):
        self.launch("--reset")
        assert self.wait() == 0, "--reset failed"


class World:
    """Processes by name, each with the cgroup below the subtree where it is at home."""

    def __init__(self, homes):
        self.homes, self.processes = homes, {}
        cgroups = set(filter(None, homes.values()))
        for home in sorted(cgroups | set(map(os.path.dirname, cgroups))):
            for top in HIERARCHIES:
                folder = top + SUBTREE + home.rstrip("/")
                os.makedirs(folder, exist_ok=True)
                is_v1_cpuset = os.path.exists(f"{folder}/cpuset.effective_cpus")
                for mask in ("cpuset.cpus", "cpuset.mems"):
                    if is_v1_cpuset and not read(f"{folder}/{mask}"):
                        write(f"{folder}/{mask}", read(f"{folder}/../{mask}"))
        self.revive()

    def revive(self):
        for name, home in self.homes.items():
            if name not in self.processes:
                self.processes[name] = subprocess.Popen(["sleep", "3600"])
                for top in HIERARCHIES if home else ():
                    write(f"{top}{SUBTREE}{home}/cgroup.procs", str(self.pid(name)))

    def pid(self, name):
        return self.processes[name].pid

    def end(self, name):
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def kernel(self):
        view = {}
        for top in HIERARCHIES:
            for folder, _, files in os.walk(top + SUBTREE):
                name = folder.replace(SUBTREE, "", 1)
                view[name] = "exists"
                view.update({f"{name}/{knob}": read_knob(top, folder, knob)
                             for knob in KNOBS.intersection(files)})
        for name, process in self.processes.items():
            view[f"{name}'s cgroups"] = read(f"/proc/{process.pid}/cgroup").replace(SUBTREE, "/~")
            view[f"{name}'s CPUs"] = os.sched_getaffinity(process.pid)
            view[f"{name}'s policy"] = os.sched_getscheduler(process.pid)
        return view

    def model(self):
        """Checks that it is sound and that the kernel agrees, whatever it has been through."""
        snapshot = json.loads(read(f"{Y}/snapshot.json"))
        view = {"config": read(f"{Y}/config"), "free CPUs": snapshot["node"]["free_cpus"]}
        names = {process.pid: name for name, process in self.processes.items()}
        owners, placed = {}, {}
        for name, container in snapshot["containers"].items():
            cpus = members(container["cpus"])
            inside = sorted(names.get(int(pid), pid)
                            for pid in read(f"{Y}/containers/{name}/procs").split())
            view[f"placement {name}"] = read(f"{Y}/placements/{name}")
            view[f"container {name}"] = inside + [container[key] for key in (
                "state", "cpus", "mems", "cgroup", "allocated.vcores", "allocated.mb")]
            view[f"isolation of {name}"] = container["isolation"]
            if container["state"] != "pending":
                placed.update({process: (name, cpus) for process in inside})
            if container["state"] == "running" and container["mode"] in ("exclusive", "reserved"):
                assert not cpus & owners.keys(), f"{name} shares its CPUs with {owners}"
                owners.update(dict.fromkeys(cpus, name))
        shown = {cpu["cpu"]: cpu["owner"] for cpu in snapshot["cpus"] if cpu["owner"]}
        assert shown == owners, f"the map has the owners {shown}, and the containers {owners}"
        free = {cpu["cpu"] for cpu in snapshot["cpus"]} - owners.keys()
        free -= members(snapshot["node"]["housekeeping"])
        assert members(view["free CPUs"]) == free, f"{view['free CPUs']} are free, not {free}"
        self.check_processes(placed, owners if snapshot["node"]["shield"] == "on" else {})
        return view

    def check_processes(self, placed, shielded):
        for name, process in self.processes.items():
            cpus, cgroups = os.sched_getaffinity(process.pid), read(f"/proc/{process.pid}/cgroup")
            if name in placed:
                assert cpus == placed[name][1], f"{name} runs on {cpus}, and is in {placed[name]}"
                continue
            assert "/c." not in cgroups, f"{name} is in no container, but in {cgroups}"
            assert not (self.homes[name] and cpus & shielded.keys()), f"{name} runs on {shielded}"


def release_all():
    for name in os.listdir(f"{Y}/placements"):
        os.unlink(f"{Y}/placements/{name}")


def forget_state():
    for name in os.listdir(STATE):
        os.unlink(f"{STATE}/{name}")
