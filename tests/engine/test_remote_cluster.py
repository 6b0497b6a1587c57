import os
import time

import pytest
from distributed import Client, Security

import morphoscale as ms
from morphoscale.engine.engine import Engine
from morphoscale.engine.progress import Progress
from morphoscale.engine.settings import ClusterSettings


def test_segmentation_is_pinned_to_the_gpu_worker_and_nothing_else_is(
    cluster, small_screen, tmp_path, capsys
):
    cluster.start_scheduler()
    cluster.start_worker("cpu")
    cluster.start_worker("gpu", "--resources", "GPU=1")
    with Client(scheduler_file=str(cluster.file)) as client:
        client.wait_for_workers(2)
        options = {"scheduler": str(cluster.file), "until": "track"}
        blocks = {"cluster.block_frames": 2}
        ms.run(small_screen / "images", tmp_path / "out", settings=blocks, **options)
        ran = client.run(
            lambda dask_worker: (
                dask_worker.name,
                [
                    e[0].split("-")[0]
                    for e in dask_worker.state.log
                    if e[1:3] == ("executing", "memory")
                ],
            )
        )
        with pytest.raises(ms.InputError, match="torch finds no GPU there"):
            ms.run(
                small_screen / "images",
                tmp_path / "b",
                settings={"cluster.device": "gpu"},
                **options,
            )
    stages = dict(ran.values())
    assert sorted(stages["gpu"]) == ["calibrate"] + ["segment"] * 8
    # Those two stages also have steps that need no network.
    assert set(stages["cpu"]) == {"ingest", "calibrate", "segment", "measure", "track"}
    assert "Networks will run on its CPU" in capsys.readouterr().err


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
