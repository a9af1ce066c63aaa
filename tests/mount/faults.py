"""usage: faults.py FAULT TRIALS|all [PLAN...]

Runs each kind of plan undisturbed, to learn how things stand before and after it and how many
places there are for the fault. Then it runs it with the fault in each place, or in a seeded sample.
"""
import collections
import contextlib
import errno
import os
import random
import resource
import sys

from rig import (DEAD_MOUNT, LOG, SEED, STATE, SUBTREE, Y, Daemon, Panel, World, eventually, expect,
                 forget_state, members, read, release_all, write)

world = World({"first": "/home", "second": None, "batch": "/home", "idler": "/home",
               "service": "/apps/service", "bystander": "/apps/other", "loose": "/"})
daemon = Daemon()
pristine = world.kernel()

OWN = "mode=exclusive smt=split numa=any"
WEB = f"web {OWN} vcores=1 memory=64M pid={{first}}"
ADOPTED = f"web {OWN} vcores=1 cgroup={SUBTREE}/apps/service"
BATCH = "batch mode=share vcores=0.5 limit=1 memory=64M pid={batch}"
IDLER = "idler mode=any pid={idler}"
TEAMS = "config [queue default]\ncapacity=0%\n[queue prod]\ncapacity=100%"
BORROWERS = [TEAMS, "batch mode=share numa=any vcores={housekeeping} pid={batch}",
             f"web {OWN} vcores={{room}} pid={{first}}"]
CLAIM = f"db {OWN} queue=prod vcores={{room}} pid={{second}}"
STANDING = "\n".join(["config [queue default]", "[queue prod]", "[placement web]", "queue=prod",
                      *ADOPTED.split()[1:]])

# The last action is the one that meets the fault.
PLANS = {
    "first-grant": [WEB],
    "grant": [BATCH, IDLER, WEB],
    "grant-shared": [WEB, BATCH],
    "adopt": [BATCH, ADOPTED],
    "join": [WEB, "web pid={second}"],
    "grow": [BATCH, WEB, "web vcores={room} memory=128M"],
    "shrink": [BATCH, WEB, "web vcores={room} memory=128M", "web vcores=1 memory=32M"],
    "reweigh": [BATCH, "batch vcores=1 limit=0.5"],
    "own": [IDLER, BATCH, f"batch {OWN} vcores=1 limit=none"],
    "disown": [BATCH, WEB, "web mode=any smt=whole"],
    "lend": [IDLER, WEB, "web mode=reserved"],
    "rm": [BATCH, IDLER, WEB, "rm web"],
    "rm-adopted": [ADOPTED, "rm web"],
    "exit": [BATCH, WEB, "exit first"],
    "demote": [*BORROWERS, CLAIM],
    "return": [*BORROWERS, CLAIM, "rm db"],
    "wait": [*BORROWERS[2:], f"db {OWN} vcores=1 wait=yes pid={{second}}"],
    "admit": [*BORROWERS[2:], f"db {OWN} vcores=1 wait=yes pid={{second}}", "rm web"],
    "node-cpus": [BATCH, WEB, "node/cpus {housekeeping_cpus}"],
    "unshield": [WEB, "node/shield off"],
    "queue": [BATCH, "queues/default/max_capacity vcores=1 memory=100%"],
    "config": [BATCH, STANDING],
    "restart": [BATCH, IDLER, WEB, "crash", "exit first", "start"],
    "reset": [BATCH, IDLER, ADOPTED, "crash", "reset"],
}


def measure_node():
    daemon.start()
    housekeeping = read(f"{Y}/node/housekeeping")
    facts = {"room": len(members(read(f"{Y}/node/free_cpus"))),
             "housekeeping": len(members(housekeeping)), "housekeeping_cpus": housekeeping}
    daemon.stop()
    return facts


def act(action):
    pids = {name: world.pid(name) for name in world.processes}
    what, _, text = action.format(**node, **pids).partition(" ")
    if what == "rm":
        os.unlink(f"{Y}/placements/{text}")
    elif what == "exit":
        world.end(text)
    elif what == "config":
        write(f"{Y}/config.tmp", text)
        os.rename(f"{Y}/config.tmp", f"{Y}/config")
    elif what == "crash":
        daemon.kill()
    elif what == "start":
        daemon.launch()
        daemon.await_start()
    elif what == "reset":
        daemon.launch("--reset")
        daemon.wait()
    else:
        write(f"{Y}/{what}" if "/" in what else f"{Y}/placements/{what}", text)


def look():
    return {**world.model(), **world.kernel()}


def wait_for_exits():
    def none_is_empty():
        for name in os.listdir(f"{Y}/containers"):
            assert read(f"{Y}/containers/{name}/procs"), f"{name} outlives its processes"
    with contextlib.suppress(ConnectionAbortedError):
        eventually(none_is_empty)


class Injected:
    """The chosen call fails or is never made. Place 0 is no call."""

    def __init__(self, kind, error):
        self.kind, self.error, self.crashes = kind, error, not error

    def begin(self, place):
        daemon.panel.arm(self.kind, place, self.error)

    def end(self):
        return daemon.panel.disarm()


class FewDescriptors:
    """The kernel lets the daemon have one less than `place` more."""
    crashes = False

    def begin(self, place):
        self.place, pid = place, daemon.process.pid
        self.limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        unused = sorted(set(range(999)) - set(map(int, os.listdir(f"/proc/{pid}/fd"))))
        if place:
            resource.prlimit(pid, resource.RLIMIT_NOFILE, (unused[place - 1], self.limits[1]))

    def end(self):
        resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, self.limits)
        return 5, f"{self.place - 1} descriptors to spare"


class FullDisk:
    """With each place, the journal has room for about 150 bytes more."""
    crashes = False

    def begin(self, place):
        self.room = 150 * (place - 1)
        if not place:
            return
        # A tmpfs is full only at the end of a page, so idle changes bring the journal near one.
        page, length = os.sysconf("SC_PAGESIZE"), 0
        while not 0 <= -os.path.getsize(f"{STATE}/journal") % page - self.room < 150:
            length = length % 60 + 1
            os.mkdir(f"{Y}/queues/{'p' * length}")
            os.rmdir(f"{Y}/queues/{'p' * length}")
        with open(f"{STATE}/ballast", "wb", buffering=0) as file:
            assert file.write(bytes(8 << 20)) < 8 << 20, "the state is not on a small tmpfs"

    def end(self):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(f"{STATE}/ballast")
        return 8, f"about {self.room} bytes to spare"


FAULTS = {"failure": Injected(Panel.STEPS, errno.EIO), "crash": Injected(Panel.STEPS, 0),
          "memory": Injected(Panel.ALLOCATIONS, errno.ENOMEM), "descriptors": FewDescriptors(),
          "disk": FullDisk()}


class Plan:
    def __init__(self, name):
        self.name, (*self.setup, self.action) = name, PLANS[name]
        self.verb = self.action.split()[0]
        self.prepare()
        self.views = {} if "crash" in self.setup else {"before": look()}
        self.places, _, error = self.run(0)
        assert not error, f"{name}: {read(f'{Y}/last_error')}"
        after = pristine if self.verb == "reset" else eventually(look)
        assert self.places and after not in self.views.values(), f"{name} does nothing"
        self.views["after"] = after
        # The branches are made for the first container, and stay until the daemon stops.
        if not self.setup:
            release_all()
            self.views["before, with empty branches"] = look()
        self.clear(by_reset=False)

    def stands(self, *when, ignoring=()):
        def trim(view):
            return {key: value for key, value in view.items() if not key.startswith(ignoring)}
        views = {name: trim(view) for name, view in self.views.items() if name.startswith(when)}
        return expect(trim(look()), **views).split(",")[0]

    def prepare(self):
        forget_state()
        os.truncate(LOG, 0)
        daemon.start()
        for action in self.setup:
            act(action)
        # This waits its turn behind the daemon's chores, which would otherwise meet the fault.
        if daemon.alive():
            write(f"{Y}/explain", "mode=any vcores=1")

    def run(self, place):
        error = None
        fault.begin(place)
        try:
            act(self.action)
            if self.verb == "exit" and isinstance(fault, Injected):
                wait_for_exits()
        except OSError as failure:
            error = failure
        return *fault.end(), error

    def trial(self, place):
        self.prepare()
        _, self.call, error = self.run(place)
        outcome = self.judge(error, bool(self.call) and fault.crashes, restarts=place % 4 < 2)
        self.clear(by_reset=place % 2)
        return outcome if self.call else "missed"

    def judge(self, error, crashed, restarts):
        """A restart shows that the journal agrees too, and going on without one, the daemon."""
        if self.verb == "reset":
            if daemon.process.returncode:
                daemon.reset()
            return expect(world.kernel(), after=pristine)
        if crashed:
            daemon.kill()
        if crashed or (self.verb == "start" and not daemon.alive()):
            daemon.start()
        assert daemon.alive(), f"cpuyardd ended with {daemon.process.returncode}"
        if not error or self.verb == "exit":
            outcome = eventually(lambda: self.stands("after"))
        elif crashed:
            assert error.errno in DEAD_MOUNT, error
            outcome = eventually(lambda: self.stands("before", "after"))
        else:
            # If the fault kept it from checking the shield too, it claims none for a second.
            outcome = self.stands("before", ignoring="isolation")
        if restarts:
            daemon.kill()
            daemon.start()
            eventually(lambda: self.stands(outcome))
        if outcome == "before":
            act(self.action)
            eventually(lambda: self.stands("after"))
        return outcome

    def clear(self, by_reset):
        if daemon.alive() and by_reset:
            daemon.kill()
            daemon.reset()
        elif daemon.alive():
            release_all()
            daemon.stop()
        world.revive()
        expect(world.kernel(), **{"it was at first": pristine})


def main(trials, *names):
    names = names or [name for name, actions in PLANS.items()
                      if isinstance(fault, Injected) or "crash" not in actions]
    chance, outcomes = random.Random(SEED), collections.Counter()
    if trials != "all":
        names = chance.sample(list(names), min(len(names), (int(trials) + 1) // 2))
    for name in names:
        plan = Plan(name)
        places = range(1, plan.places + 1)
        if trials != "all":
            places = chance.sample(places, min(plan.places, int(trials) // len(names)))
        for place in places:
            plan.call = ""
            try:
                outcomes[plan.trial(place)] += 1
            except BaseException:
                print(f"{name}, with the fault at {place} of {plan.places}: {plan.call}")
                raise
        print(f"{name}: {len(places)} of {plan.places} places")
    print(dict(outcomes))
    assert outcomes["before"] + outcomes["after"], "no fault was met"


fault, node = FAULTS[sys.argv[1]], measure_node()
main(*sys.argv[2:])
