import errno
import fcntl
import os
import subprocess
import sys
import threading
import time

import pytest

from morphoscale.errors import InputError, MorphoscaleError
from morphoscale.store import lock as locks
from morphoscale.store.location import Location
from morphoscale.store.lock import LOCK, lock


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "_BEAT_S", 0.05)
    return Location.of(tmp_path / "run")


def keep_checking(check, seconds):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        check()
        time.sleep(0.01)


def test_a_lock_binds_its_own_name_until_it_is_released(root):
    with lock(root), lock(root, ".lock-1"):
        with pytest.raises(InputError, match="Another run"), lock(root):
            pass
        assert {LOCK, ".lock-1"} <= set(root.names())
    assert not {LOCK, ".lock-1"} & set(root.names())


def test_those_who_wait_take_turns(root):
    inside, crowds = [], []

    def visit():
        with lock(root, wait=True):
            inside.append(1)
            time.sleep(0.3)
            crowds.append(len(inside))
            inside.pop()

    visitors = [threading.Thread(target=visit) for _ in range(4)]
    for visitor in visitors:
        visitor.start()
    for visitor in visitors:
        visitor.join()
    assert crowds == [1, 1, 1, 1]


def test_the_lock_of_a_run_killed_on_this_machine_is_free_without_a_wait(root, monkeypatch):
    script = (
        "import os, sys; from morphoscale.store.lock import Location, lock\n"
        "with lock(Location(sys.argv[1])): os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, root.url], check=True)
    left = (root / LOCK).read_bytes()
    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("waited"))
    with lock(root):
        assert not (root / LOCK).read_bytes().startswith(left)


def test_two_machines_exclude_each_other_on_a_disk_whose_locks_are_local(root, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", lambda *_: None)
    with lock(root):
        monkeypatch.setattr("socket.gethostname", lambda: "another-node")
        with pytest.raises(InputError, match="Another run"), lock(root):
            pass


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS])
def test_a_disk_with_no_lock_service_is_locked_all_the_same(root, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", refuse)
    (root / LOCK).write_bytes(b"left by a killed run")
    with lock(root), pytest.raises(InputError, match="Another run"), lock(root):
        pass


def test_a_short_outage_is_ridden_out_and_a_long_one_is_named(root, monkeypatch):
    def unreachable(*_):
        raise RuntimeError("Could not connect to the endpoint")

    with lock(root) as check:
        with monkeypatch.context() as outage:
            outage.setattr(Location, "write_bytes", unreachable)
            time.sleep(0.5)
        keep_checking(check, 0.2)
        monkeypatch.setattr(Location, "write_bytes", unreachable)
        with pytest.raises(MorphoscaleError, match=r"lost its lock.*Could not connect"):
            keep_checking(check, 30)


def test_a_holder_learns_that_its_lock_was_taken_and_leaves_it_alone(root):
    def taken(check):
        for _ in range(1000):  # a beat under way may overwrite it once
            (root / LOCK).write_bytes(b"another run")
            keep_checking(check, 0.02)

    with lock(root) as check, pytest.raises(MorphoscaleError, match="another run has taken it"):
        taken(check)
    assert (root / LOCK).read_bytes() == b"another run"
