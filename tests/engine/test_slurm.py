import os
import shlex
from itertools import pairwise

import pytest

from morphoscale.config import load_settings
from morphoscale.engine import slurm_queue
from morphoscale.engine.engine import Engine
from morphoscale.engine.progress import Progress
from morphoscale.engine.settings import ClusterSettings, SlurmSettings
from morphoscale.engine.slurm import jobs
from morphoscale.errors import InputError, MorphoscaleError

KEY = "/home/a b/$(key)"


def script(name, **settings):
    slurm = SlurmSettings(cpu_jobs=1, gpu_jobs=1, **settings)
    (job,) = (
        job for job in jobs(slurm, "tls://127.0.0.1:1", ["--tls-key", KEY]) if job.name == name
    )
    return job.job_script()


def test_only_gpu_jobs_ask_for_a_gpu_and_offer_one():
    cpu, gpu = (
        script(name, partition="short", gpu_partition="a100") for name in ("cpu-job0", "gpu-job0")
    )
    assert {"#SBATCH -p a100", "#SBATCH --gres=gpu:1"} <= set(gpu.splitlines())
    assert "--resources GPU=1" in gpu
    assert "--cpus-per-task=4" in gpu
    assert "--nthreads 1" in gpu
    assert "#SBATCH -p short" in cpu
    assert "GPU=1" not in cpu
    assert "--nthreads 1 " in cpu
    assert "--nworkers 8 " in cpu


def test_a_path_stays_one_word_in_the_job_script():
    assert KEY in shlex.split(script("cpu-job0").splitlines()[-1])


@pytest.mark.parametrize("text", ["a\nreboot", "a b", "$(reboot)", "--wrap", "a\n"])
def test_text_that_would_change_the_job_script_is_refused(text):
    with pytest.raises(InputError, match=r"cluster\.slurm\.partition"):
        load_settings(values={"cluster.slurm.partition": text})


def test_a_jobs_workers_share_its_memory():
    words = shlex.split(script("cpu-job0").splitlines()[-1])
    assert [after for word, after in pairwise(words) if word == "--memory-limit"][-1] == "0"


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("41 FAILED NonZeroExitCode", r'job 41 failed.*slurm-41.out, ends with "No module named'),
        ("41 TIMEOUT TimeLimit", r"job 41 reached its time limit: raise cluster.slurm.walltime"),
        ("7 RUNNING None", "job 41 has ended"),
    ],
)
def test_jobs_that_end_are_not_waited_for(tmp_path, monkeypatch, capsys, ending, message):
    commands = {
        "sbatch": "echo Submitted batch job 41; echo No module named dask > slurm-41.out",
        "squeue": f"[ -e asked ] && echo {ending} || echo 41 PENDING Priority; touch asked",
        "scancel": "touch cancelled",
    }
    for name, text in commands.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(slurm_queue, "_ASK_EVERY_S", 0)
    monkeypatch.setattr("socket.getfqdn", lambda: "127.0.0.1")
    settings = ClusterSettings(slurm=SlurmSettings(cpu_jobs=1))
    with (
        pytest.raises(MorphoscaleError, match=message),
        Engine(settings, Progress(show=True)) as engine,
    ):
        engine.call("embed", int)
    assert "in the queue: 1 of 1 (Priority)" in capsys.readouterr().err
    assert (tmp_path / "cancelled").exists()
