import shlex

import pytest

from morphoscale.config import load_settings
from morphoscale.engine.settings import SlurmSettings
from morphoscale.engine.slurm import jobs
from morphoscale.errors import InputError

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
