import errno
import os
import time
from functools import partial

import psutil
import pytest

from morphoscale.engine import local
from morphoscale.engine.engine import Engine
from morphoscale.engine.progress import Bar, Progress
from morphoscale.engine.settings import ClusterSettings
from morphoscale.engine.task import Task, WorkerRequirements, device
from morphoscale.errors import InputError


@pytest.fixture
def engine(client):
    with Engine(ClusterSettings(), Progress(show=False), client=client) as engine:
        yield engine


def raising(error):
    def call():
        raise error

    return call


@pytest.mark.parametrize("brief", [False, True])
def test_map_gives_results_in_the_items_order(engine, brief):
    assert list(engine.map("embed", pow, range(31), 2, brief=brief)) == [n**2 for n in range(31)]


def test_tasks_run_in_another_process_on_the_cpu(engine):
    assert engine.call("embed", os.getpid) != os.getpid()
    assert engine.call("segment", device, gpu=True) == "cpu"


def test_a_started_task_runs_before_it_is_asked_for_and_only_once(engine, tmp_path, wait_for):
    def make_folder():
        (tmp_path / "made").mkdir()
        return "done"

    engine.start(task := Task("analyze", make_folder))
    wait_for((tmp_path / "made").exists)
    assert engine.finish(task) == "done"


def test_a_task_waits_for_those_it_comes_after(engine, tmp_path):
    file = tmp_path / "note"
    first = Task("ingest", partial(file.write_text, "written"))
    (outcome,) = engine.run({"field": [first, Task("segment", file.read_text, after=(first,))]})
    assert outcome.result == "written"


def test_only_a_window_of_graphs_is_on_the_scheduler(engine, client):
    def count(dask_scheduler):
        return sum(str(key).startswith("nap-") for key in dask_scheduler.tasks)

    held = [client.run_on_scheduler(count) for _ in engine.map("nap", time.sleep, [0.01] * 60)]
    assert 0 < max(held) < 20


def test_an_error_costs_only_its_own_graph(engine):
    broken = Task("segment", raising(ValueError("no")))
    graphs = {
        "bad": [broken, Task("track", int, after=(broken,))],
        "good": [Task("segment", partial(int, "7"))],
    }
    outcomes = {outcome.key: outcome for outcome in engine.run(graphs)}
    assert repr(outcomes["bad"].error) == "ValueError('no')"
    assert (outcomes["good"].result, outcomes["good"].error) == (7, None)


def test_a_task_that_fails_once_is_tried_again(engine, tmp_path):
    def flaky():
        if not (tmp_path / "tried").exists():
            (tmp_path / "tried").touch()
            raise OSError("connection dropped")
        return "second time"

    assert engine.call("ingest", flaky) == "second time"


@pytest.mark.parametrize("error", [InputError("refused"), OSError(errno.ENOSPC, "refused")])
def test_refused_input_and_a_full_disk_end_the_run(engine, error):
    with pytest.raises(type(error), match="refused"):
        list(engine.run({n: [Task("ingest", raising(error))] for n in range(20)}))


@pytest.mark.parametrize(
    ("needs", "message"),
    [
        (WorkerRequirements(paths=("/no/such/mount",)), "cannot see /no/such/mount"),
        (WorkerRequirements(version="0.0.0"), "this run has 0.0.0"),
    ],
)
def test_an_unfit_worker_is_reported_before_any_work(client, tmp_path, needs, message):
    engine = Engine(ClusterSettings(), Progress(show=False), needs, client)
    with pytest.raises(InputError, match=message):
        engine.call("ingest", (tmp_path / "ran").touch)
    assert not (tmp_path / "ran").exists()


def test_a_gpu_that_no_worker_offers_is_an_error(client):
    settings = ClusterSettings(device="gpu", wait_s=0.3)
    with pytest.raises(InputError, match='no worker with the resource "GPU"'):
        Engine(settings, Progress(show=False), client=client).call("segment", device, gpu=True)


def test_nothing_to_do_starts_no_cluster():
    unreachable = ClusterSettings(scheduler="no-such-protocol://")
    with Engine(unreachable, Progress(show=False)) as engine:
        assert list(engine.run({"field": []})) == []
        with pytest.raises(InputError, match="Cannot connect"):
            engine.call("embed", int)


def test_the_local_cluster_listens_on_loopback_only(client):
    processes = [psutil.Process(pid) for pid in (os.getpid(), *client.run(os.getpid).values())]
    sockets = [s for process in processes for s in process.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_a_bar_gives_its_rate_and_the_time_left():
    bar = Bar("frames", total=1000, done=100, started=0, updated=50)
    assert str(bar) == "100/1,000 frames, 2/s, 0:07:30 left"


def test_a_performance_report_is_saved_on_request(client, tmp_path):
    settings = ClusterSettings(performance_report=str(tmp_path / "dask.html"))
    with Engine(settings, Progress(show=False), client=client) as engine:
        list(engine.map("embed", abs, range(5)))
    assert "number of tasks: 5" in (tmp_path / "dask.html").read_text()


def test_a_gpu_that_this_build_of_torch_cannot_use_is_explained(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr("torch.version.cuda", None)
    assert "built without CUDA" in local.unused_gpu(ClusterSettings())
    assert local.unused_gpu(ClusterSettings(device="cpu")) is None


def test_each_gpu_gets_a_worker_of_its_own_and_numba_here_is_left_alone(monkeypatch):
    monkeypatch.setattr(local, "visible_gpus", lambda settings: ["3", "5"])
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)

    def describe(dask_worker):
        names = ("CUDA_VISIBLE_DEVICES", "NUMBA_NUM_THREADS")
        return dask_worker.state.total_resources.get("GPU", 0), *map(os.environ.get, names)

    with local.local_client(ClusterSettings(workers=1)) as client:
        assert "NUMBA_NUM_THREADS" not in os.environ
        cpu, *gpus = sorted(client.run(describe).values())
    assert (cpu[0], cpu[2]) == (0, "1")
    assert gpus == [(1, "3", "1"), (1, "5", "1")]
