"""usage: crashes.py KILLS

Kills the daemon at random moments, while it serves several writers and while it starts.
"""
import collections
import errno
import os
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from rig import (DEAD_MOUNT, SEED, SUBTREE, Y, Daemon, World, eventually, expect, read, release_all,
                 write)

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.ERANGE)


class Writer:
    """Changes one thing over and over, each time to a value that it never had."""

    def __init__(self, name):
        self.name, self.chance = name, random.Random(f"{SEED} {name}")
        self.serial, self.counts = 100, collections.Counter()
        self.acknowledged = self.in_flight = self.read()

    def run(self):
        while True:
            self.serial += 1
            try:
                self.change()
                self.acknowledged = self.in_flight
                self.counts["acknowledged"] += 1
            except OSError as error:
                if error.errno in DEAD_MOUNT:
                    return
                assert error.errno in NO_ROOM, f"{self.name}: {error}"
                self.counts["refused"] += 1

    def check(self):
        found = self.read()
        assert found in (self.acknowledged, self.in_flight), (
            f"{self.name} is {found}, after {self.acknowledged} was acknowledged")
        self.counts["cut short, and " + ("absent" if found == self.acknowledged else "whole")] += 1
        self.acknowledged = found


class Setter(Writer):
    def change(self):
        self.in_flight = str(self.serial)
        write(f"{Y}/{self.name}", self.in_flight)

    def read(self):
        return read(f"{Y}/{self.name}")


class Placer(Writer):
    def __init__(self, name, pairs):
        self.path, self.pairs = f"{Y}/placements/{name}", pairs
        super().__init__(name)

    def change(self):
        if self.acknowledged and self.chance.random() < 0.3:
            self.in_flight = None
            os.unlink(self.path)
            return
        mode = self.chance.choice(["exclusive", "reserved", "share", "any"])
        size = "vcores=1 smt=split" if mode in ("exclusive", "reserved") else "vcores=0.1 smt=whole"
        self.in_flight = (mode, str(self.serial))
        write(self.path, f"mode={mode} {size} priority={self.serial} {self.pairs}")

    def read(self):
        if not os.path.exists(self.path):
            return None
        pairs = dict(line.split("=") for line in read(self.path).split())
        return pairs["mode"], pairs["priority"]


def main(kills):
    world = World({"first": "/home", "second": None, "service": "/apps/service",
                   "bystander": "/apps/other", "loose": "/"})
    daemon, chance, pristine = Daemon(), random.Random(SEED), world.kernel()
    daemon.start()
    os.mkdir(f"{Y}/queues/prod")
    writers = [Placer("first", f"memory=32M pid={world.pid('first')}"),
               Placer("second", f"queue=prod pid={world.pid('second')}"),
               Placer("service", f"cgroup={SUBTREE}/apps/service"),
               Placer("reservation", "queue=prod"), Placer("standing", "keep=yes"),
               Setter("queues/prod/max_containers")]

    def agree():
        view = world.model()
        for name in ("first", "second", "service"):
            assert view.get(f"container {name}", [name])[0] == name, f"{name} lost its process"

    with ThreadPoolExecutor(len(writers)) as pool:
        for kill in range(kills):
            running = [pool.submit(writer.run) for writer in writers]
            time.sleep(chance.uniform(0, 0.1))
            daemon.kill()
            for result in running:
                result.result()
            if kill % 5 == 0:
                daemon.launch()
                time.sleep(chance.uniform(0, 0.02))
                daemon.kill()
            daemon.start()
            for writer in writers:
                writer.check()
            eventually(agree)
    release_all()
    daemon.stop()
    expect(world.kernel(), **{"it was at first": pristine})
    counts = sum((writer.counts for writer in writers), collections.Counter())
    print(f"{kills} kills under writers: {dict(counts)}")
    assert counts["acknowledged"], "nothing was written"


main(int(sys.argv[1]))
