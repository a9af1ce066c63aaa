"""What the mount's tests have at hand when they run Python. The mount is the current folder."""
import errno
import os
import select
import sys
from os import O_APPEND, O_CREAT, O_EXCL, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY

ALICE, BOB = int(os.environ["ALICE"]), int(os.environ["BOB"])
exists = os.path.exists


def equal(got, wanted):
    assert got == wanted, f"got {got!r:.300}, not {wanted!r:.300}"


def fails(name, call, *arguments):
    try:
        call(*arguments)
    except OSError as error:
        equal(errno.errorcode[error.errno].replace("ENOTSUP", "EOPNOTSUPP"), name)
    else:
        raise AssertionError(f"{call.__name__}{arguments!r:.200} did not give {name}")


def create(path, flags=O_RDWR):
    return os.open(path, flags | O_CREAT, 0o644)


def put(path, text):
    fd = create(path, O_WRONLY | O_TRUNC)
    try:
        os.write(fd, text.encode())
    finally:
        os.close(fd)


def rest(fd, step=1 << 16):
    return b"".join(iter(lambda: os.read(fd, step), b"")).decode()


def get(path):
    fd = os.open(path, O_RDONLY)
    try:
        return rest(fd)
    finally:
        os.close(fd)


def ready(fd, wanted=select.POLLIN | select.POLLPRI, seconds=0):
    poller = select.poll()
    poller.register(fd, wanted)
    return sum(events for _, events in poller.poll(seconds * 1000))


def later(call, *arguments):
    """Calls it in another process, once this one is asleep in poll or epoll."""
    parent = os.getpid()
    if os.fork():
        return
    while os.getppid() == parent and not any(
            word in get(f"/proc/{parent}/wchan") for word in ("poll", "select")):
        select.select([], [], [], 0.002)
    call(*arguments)
    os._exit(0)


def become(uid):
    """Until become(0)."""
    os.seteuid(0)
    os.setegid(uid)
    os.seteuid(uid)


def overflow_events():
    """Makes more events than are kept, out of refusals with long reasons."""
    for n in range(2200):
        fails("EINVAL", put, f"placements/{'x' * 190}", f"mode=any {'k' * 80}={n:080}")
