"""The files in deploy/, as far as they can be checked without their clusters."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml
from distributed.cli.dask_worker import main as dask_worker

DEPLOY = Path(__file__).parents[2] / "deploy"


def lists_in(node):
    if isinstance(node, list):
        yield node
    for child in (
        node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    ):
        yield from lists_in(child)


@pytest.mark.parametrize("file", ["compose.yaml", "kubernetes/cluster.yaml"])
def test_a_worker_may_use_all_its_containers_memory(file):
    documents = list(yaml.safe_load_all((DEPLOY / file).read_text()))
    commands = [words[2:] for words in lists_in(documents) if words[:2] == ["dask", "worker"]]
    options = [dask_worker.make_context("worker", words).params for words in commands]
    assert [(one["nthreads"], one["memory_limit"]) for one in options] == [(1, "0")] * 2


@pytest.mark.parametrize(("again", "share"), [({}, "3/7"), ({"SHARES": "16"}, "3/16")])
def test_an_array_task_runs_its_share_with_the_users_words_intact(tmp_path, again, share):
    (tmp_path / "morphoscale").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "morphoscale").chmod(0o755)
    slurm = {"ARRAY_TASK_MIN": 1, "ARRAY_TASK_ID": 3, "ARRAY_TASK_MAX": 7, "CPUS_PER_TASK": 8}
    environment = {f"SLURM_{name}": str(value) for name, value in slurm.items()} | again
    words = subprocess.check_output(
        ["bash", DEPLOY / "slurm/job-array.sbatch", "my $(plate)", "-o", "out"],
        env=environment | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"},
        text=True,
    ).splitlines()
    assert words == ["run", "--workers", "8", "my $(plate)", "-o", "out", "--share", share]
