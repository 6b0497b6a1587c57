import json
import os
import subprocess
import sys
import time

import pytest
from distributed import Client

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


def _wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


class Cluster:
    """`dask scheduler` and `dask worker` processes on loopback, started as a user would."""

    def __init__(self, folder):
        self.file = folder / "scheduler.json"
        self.processes = []

    def start_scheduler(self, *arguments):
        self._start("scheduler", "--port", "0", *arguments)
        _wait_for(lambda: self.file.exists() and self.file.read_text().endswith("}"))
        return json.loads(self.file.read_text())["address"]

    def start_worker(self, name, *arguments):
        return self._start("worker", "--name", name, "--nthreads", "1", "--no-nanny", *arguments)

    def wait_for_workers(self, count):
        with Client(scheduler_file=str(self.file), set_as_default=False) as client:
            client.wait_for_workers(count)

    def _start(self, program, *arguments):
        command = [sys.executable, "-m", "dask", program, "--scheduler-file", self.file]
        environment = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
        self.processes.append(
            subprocess.Popen(
                [*command, *LOOPBACK, *arguments], env=environment, stderr=subprocess.DEVNULL
            )
        )
        return self.processes[-1]


@pytest.fixture
def wait_for():
    return _wait_for


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    yield cluster
    for process in cluster.processes:
        process.kill()
        process.wait()
