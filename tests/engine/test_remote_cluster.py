import os
import time
from functools import partial

import pytest
from distributed import Client, Event, Security, get_worker

import morphoscale as ms
from morphoscale.engine.engine import Engine
from morphoscale.engine.progress import Progress
from morphoscale.engine.settings import ClusterSettings
from morphoscale.engine.task import Task, device


def test_segmentation_is_pinned_to_a_gpu_that_works_and_nothing_else_is(
    cluster, small_screen, tmp_path, capsys
):
    def stages_run(dask_worker):
        log = dask_worker.state.log
        return dask_worker.name, [
            e[0].split("-")[0] for e in log if e[1:3] == ("executing", "memory")
        ]

    def where():
        time.sleep(0.05)
        return get_worker().name, device()

    def stand_in():
        from morphoscale import gpu

        gpu.gpu_device = lambda: "cpu"

    cluster.start_scheduler()
    cluster.start_worker("cpu")
    cluster.start_worker("gpu", "--resources", "GPU=1")
    with Client(scheduler_file=str(cluster.file)) as client:
        client.wait_for_workers(2)
        run = partial(ms.run, small_screen / "images", scheduler=str(cluster.file), until="track")
        with pytest.raises(ms.InputError, match="cannot use one: torch finds no GPU there"):
            run(tmp_path / "refused", settings={"cluster.device": "gpu"})
        with Engine(ClusterSettings(), Progress(show=True), client=client) as engine:
            pids = engine.map("try", lambda _: time.sleep(0.05) or os.getpid(), range(20), gpu=True)
            assert len(set(pids)) == 2
        assert "Networks will run on all the CPUs" in " ".join(capsys.readouterr().err.split())
        client.run(stand_in)
        client.run(lambda dask_worker: dask_worker.state.log.clear())
        run(tmp_path / "out", settings={"cluster.block_frames": 2, "segment.arithmetic": "float32"})
        stages = dict(client.run(stages_run).values())
        # In int8 a CPU finds the same cells, so a run does not wait for a GPU that is taken.
        taken = client.submit(lambda: Event("free").wait(120), resources={"GPU": 1})
        run(tmp_path / "shared")
        assert not taken.done()
        Event("free", client).set()
        with Engine(ClusterSettings(), Progress(show=False), client=client) as engine:
            engine.has_gpu, engine.device = True, "cuda"
            tasks = {n: [Task("try", where, gpu=True, cpus_too=True)] for n in range(20)}
            places = {outcome.result for outcome in engine.run(tasks)}
    assert places == {("cpu", "cpu"), ("gpu", "cuda")}
    assert sorted(stages["gpu"]) == ["calibrate"] + ["segment"] * 8
    # Those two stages also have steps that need no network.
    assert set(stages["cpu"]) == {"compile", "ingest", "calibrate", "segment", "measure", "track"}


@pytest.mark.parametrize("gpu_workers", [0, 1])
def test_workers_may_join_and_leave(cluster, gpu_workers):
    settings = ClusterSettings(scheduler=cluster.start_scheduler(), wait_s=120)
    first = cluster.start_worker("first")
    if gpu_workers:
        cluster.start_worker("gpu", "--resources", "GPU=1")
    pids = []
    with Engine(settings, Progress(show=False)) as engine:
        engine.client.wait_for_workers(1 + gpu_workers)
        for pid in engine.map("embed", lambda _: time.sleep(0.02) or os.getpid(), range(30)):
            pids.append(pid)
            if len(pids) == 3:
                first.kill()
                second = cluster.start_worker("second")
    assert len(pids) == 30
    assert set(pids) == {first.pid, second.pid}


def test_losing_every_worker_is_an_error_and_not_a_wait(cluster):
    address = cluster.start_scheduler()
    worker = cluster.start_worker("only")
    with Client(address) as client:
        client.wait_for_workers(1)
        engine = Engine(ClusterSettings(wait_s=0.5), Progress(show=False), client=client)
        engine.call("embed", int)
        worker.kill()
        with pytest.raises(ms.MorphoscaleError, match=r"no worker for 0\.5 s"):
            engine.call("embed", int)


def test_a_tls_cluster_takes_only_clients_with_its_certificate(cluster, tmp_path):
    pems = Security.temporary().get_tls_config_for_role("client")
    files = {name: str(tmp_path / name) for name in ("ca_file", "cert", "key")}
    arguments = ["--protocol", "tls"]
    for name, file in files.items():
        (tmp_path / name).write_text(pems[name])
        arguments += [f"--tls-{name.replace('_', '-')}", file]
    address = cluster.start_scheduler(*arguments)
    worker = cluster.start_worker("worker", *arguments)
    tls = {f"tls_{name}": file for name, file in files.items()}
    with Engine(ClusterSettings(scheduler=address, **tls), Progress(show=False)) as engine:
        assert engine.call("embed", os.getpid) == worker.pid
    with pytest.raises(ms.InputError, match=r"Check cluster\.tls_ca_file"):
        Engine(ClusterSettings(scheduler=address), Progress(show=False)).call("embed", int)
