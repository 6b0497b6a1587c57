"""Workers and schedulers that stop, pause or die: each ends in progress, or in a named cause."""

import ctypes
import os
import signal
import sys
import threading
import time

import psutil
import pytest
from distributed import Status, get_worker

from morphoscale.engine import engine as engines
from morphoscale.engine import monitor, nanny, silence
from morphoscale.engine.engine import Engine
from morphoscale.engine.progress import Progress
from morphoscale.engine.settings import ClusterSettings
from morphoscale.engine.task import Task
from morphoscale.errors import MorphoscaleError


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(silence, "_QUIET_S", 1.0)
    monkeypatch.setattr(silence, "_LEAST_PATIENCE_S", 0)
    monkeypatch.setattr(nanny, "_LOOK_EVERY_S", 0.2)
    monkeypatch.setattr(engines, "POLL_S", 0.2)


def engine_on(client=None, **settings):
    return Engine(ClusterSettings(device="cpu", **settings), Progress(show=True), client=client)


def test_a_stopped_worker_is_named_and_replaced(tmp_path, capsys):
    def stop_once():
        if not (tmp_path / "stopped").exists():
            (tmp_path / "stopped").touch()
            os.kill(os.getpid(), signal.SIGSTOP)
        return os.getpid()

    with engine_on(workers=1) as engine:
        first = engine.call("embed", os.getpid)
        (address,) = engine.monitor.workers.offering(None)
        assert engine.call("embed", stop_once) != first
    assert f"{address} has been stopped" in capsys.readouterr().err
    assert not psutil.pid_exists(first)


def test_a_worker_that_holds_the_gil_is_left_to_its_task(client, capsys):
    def compute_in_silence():
        interval, deadline = sys.getswitchinterval(), time.monotonic() + 5
        sys.setswitchinterval(100)
        while time.monotonic() < deadline:
            pass
        sys.setswitchinterval(interval)
        return os.getpid()

    engine = engine_on(client, wait_s=3)
    assert engine.call("embed", os.getpid) == engine.call("embed", compute_in_silence)
    assert "let go" not in capsys.readouterr().err


def test_a_silent_worker_with_no_nanny_loses_its_task_to_another(cluster, tmp_path, capsys):
    def hang_once():
        if not (tmp_path / "hung").exists():
            (tmp_path / "hung").write_text(str(os.getpid()))
            ctypes.PyDLL(None).sleep(600)
        return os.getpid()

    address = cluster.start_scheduler()
    pids = {cluster.start_worker(name).pid for name in "ab"}
    cluster.wait_for_workers(2)
    with engine_on(scheduler=address, wait_s=4) as engine:
        assert {engine.call("embed", hang_once), int((tmp_path / "hung").read_text())} == pids
    assert "no sign of life for 4 s" in capsys.readouterr().err


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_worker_lost_as_it_starts_is_replaced(fate):
    before, victims = set(psutil.Process().children()), []

    def strike():
        while not victims:
            fresh = set(psutil.Process().children()) - before
            victims.extend(child for child in fresh if "spawn_main" in " ".join(child.cmdline()))
            time.sleep(0.01)
        victims[0].send_signal(fate)

    threading.Thread(target=strike, daemon=True).start()
    with engine_on(workers=1) as engine:
        assert engine.call("embed", os.getpid) != victims[0].pid


def test_a_worker_paused_for_memory_ends_the_run_with_its_limit(cluster):
    address = cluster.start_scheduler()
    cluster.start_worker("small", "--memory-limit", "40MB")
    cluster.wait_for_workers(1)
    message = r"is paused.* its limit is 0\.04 GB.*--memory-limit"
    with (
        engine_on(scheduler=address, wait_s=1) as engine,
        pytest.raises(MorphoscaleError, match=message),
    ):
        list(engine.map("embed", time.sleep, [0.2] * 100))


def test_tasks_left_with_a_paused_worker_move_to_another(cluster, monkeypatch):
    def pause():
        worker = get_worker()
        if worker.name == "first":
            worker.loop.add_callback(setattr, worker, "status", Status.paused)
            time.sleep(0.2)
        return worker.name

    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__WORK_STEALING", "False")
    address = cluster.start_scheduler()
    for name in ("first", "second"):
        cluster.start_worker(name, "--memory-limit", "0")
    cluster.wait_for_workers(2)
    with engine_on(scheduler=address) as engine:
        names = list(engine.map("embed", lambda _: time.sleep(0.05) or pause(), range(12)))
    assert sorted(names) == ["first"] + ["second"] * 11


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_lost_scheduler_is_an_error(cluster, monkeypatch, fate):
    monkeypatch.setattr(monitor, "_SCHEDULER_PATIENCE_S", 3)
    address = cluster.start_scheduler()
    cluster.start_worker("only")
    scheduler = cluster.processes[0].pid
    with (
        pytest.raises(MorphoscaleError, match="scheduler is lost"),
        engine_on(scheduler=address) as engine,
    ):
        engine.call("embed", os.kill, scheduler, fate)


def test_what_the_watch_raises_ends_the_wait(client, tmp_path):
    def work():
        (tmp_path / "started").touch()
        while not (tmp_path / "over").exists():
            time.sleep(0.05)

    def watch():
        if (tmp_path / "started").exists():
            raise MorphoscaleError("the lock is lost")

    engine = Engine(ClusterSettings(), Progress(show=False), client=client, watch=watch)
    with pytest.raises(MorphoscaleError, match="the lock is lost"):
        engine.call("embed", work)
    (tmp_path / "over").touch()


def test_a_stage_is_on_record_before_its_first_task_ends(client, tmp_path):
    file = tmp_path / "progress"
    progress = Progress(show=False, report=lambda bars: file.write_text(repr(bars)))
    engine = Engine(ClusterSettings(), progress, client=client)
    (outcome,) = engine.run({"field": [Task("embed", file.read_text, units=7)]})
    assert "'embed': {'unit': 'fields', 'total': 7, 'done': 0" in outcome.result
