"""Runs that are killed, interrupted or out of room. `benchmarks.faults` has many more."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

import morphoscale as ms
from benchmarks.faults import SCREEN, Bench, differences
from morphoscale.engine.local import local_client
from morphoscale.engine.settings import ClusterSettings
from morphoscale.simulate.screen import write_screen


@pytest.fixture(scope="module")
def unbroken(small_screen, client, tmp_path_factory):
    def run(out):
        options = {"masks": small_screen / "masks", "settings": {"cluster.block_frames": 2}}
        return ms.run(small_screen / "images", out, until="track", client=client, **options)

    return run, run(tmp_path_factory.mktemp("unbroken"))


@pytest.fixture
def arguments(small_screen):
    settings = ["--set", "cluster.block_frames=2", "--workers", "1"]
    return [str(small_screen / "images"), "--masks", str(small_screen / "masks"), *settings]


def test_after_a_mix_of_faults_the_tables_equal_an_undisturbed_runs(tmp_path):
    write_screen(tmp_path / "screen", SCREEN)
    with local_client(ClusterSettings(workers=1, device="cpu")) as client:
        bench = Bench(tmp_path / "screen", client)
        expected = bench.run(tmp_path / "undisturbed")
        trials = [bench.trial(seed, expected) for seed in (0, 3)]
    assert [trial for trial in trials if trial["differing"]] == []
    assert len({fault for trial in trials for fault in trial["faults"]}) == 5


def test_workers_end_with_a_run_that_is_killed(unbroken, arguments, tmp_path, wait_for):
    with subprocess.Popen(
        [sys.executable, "-m", "morphoscale", "run", *arguments, "-o", tmp_path]
    ) as run:
        wait_for(lambda: any(tmp_path.glob("records/*/*.image-0.json")))
        workers = psutil.Process(run.pid).children(recursive=True)
        run.kill()
    assert psutil.wait_procs(workers, timeout=60)[1] == []
    rerun, expected = unbroken
    assert differences(rerun(tmp_path), expected) == []


@pytest.mark.skipif(sys.platform != "linux", reason="only there are workers forked")
def test_forked_workers_are_ready_and_import_nothing_from_the_working_folder(tmp_path):
    (tmp_path / "pandas.py").write_text("raise SystemExit")
    code = """if True:
        from morphoscale.engine import local, processes, settings
        processes.allow_forking()
        with local.local_client(settings.ClusterSettings(workers=1, device="cpu")) as client:
            print(*client.submit(eval, "list(__import__('sys').modules)").result())
    """
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], cwd=tmp_path, text=True)
    assert "morphoscale.pipeline.steps" in loaded.split()


def test_workers_are_spawned_if_the_fork_servers_socket_cannot_be_made(tmp_path):
    (deep := tmp_path / ("long" * 30)).mkdir()
    code = """if True:
        import tempfile
        from multiprocessing import util
        from morphoscale.engine import processes
        processes.allow_forking()
        util.get_temp_dir = tempfile.gettempdir  # later Pythons look for a shorter path
        print(processes.prepare_workers())
    """
    environment = os.environ | {"TMPDIR": str(deep)}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment) == b"spawn\n"


def heed_ctrl_c():
    """A process started in the background inherits a deaf ear."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.slow
def test_ctrl_c_stops_cleanly(unbroken, arguments, tmp_path, wait_for):
    command = [sys.executable, "-m", "morphoscale", "run", *arguments, "-o", tmp_path]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True, preexec_fn=heed_ctrl_c
    ) as run:
        wait_for(lambda: any(tmp_path.glob("records/*/*.labels-0.json")))
        os.killpg(run.pid, signal.SIGINT)  # as a terminal does
        said = run.stderr.read()
    assert run.returncode == 1
    assert "Interrupted. Finished work is kept" in said
    assert "Traceback" not in said
    rerun, expected = unbroken
    assert differences(rerun(tmp_path), expected) == []


def test_a_full_disk_stops_cleanly(small_screen, client, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400k", "none", disk]).returncode:
        pytest.skip("cannot mount a small disk here")
    try:
        options = {"masks": small_screen / "masks", "until": "track", "client": client}
        with pytest.raises(ms.MorphoscaleError, match=r"disk that holds .* is full"):
            ms.run(small_screen / "images", disk, **options)
        subprocess.run(["mount", "-o", "remount,size=20m", disk], check=True)
        assert len(ms.run(small_screen / "images", disk, **options).table("frames")) == 14
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
