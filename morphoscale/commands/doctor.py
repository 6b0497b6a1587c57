"""Checks of an installation or a cluster, with a small CPU-against-GPU trial of each GPU path."""

import socket
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import PackageNotFoundError, version
from platform import python_version
from typing import Literal, NamedTuple

from morphoscale.commands import gpu_checks
from morphoscale.config import Settings
from morphoscale.embed.backends import cuml_problem
from morphoscale.engine.engine import Engine
from morphoscale.engine.workers import CPU, GPU, Worker
from morphoscale.errors import InputError
from morphoscale.segment.cellpose_weights import is_at_hand
from morphoscale.segment.choice import SegmenterFile, find_segmenter, load_segmenter
from morphoscale.segment.settings import SegmentSettings

_PACKAGES = ("morphoscale", "dask", "distributed", "numba", "numpy", "pandas", "torch", "zarr")
_EXTRAS = {
    "cellpose": "cellpose",
    "cuda": "cuml-cu13",
    "formats": "nd2",
    "profile": "bokeh",
    "s3": "s3fs",
    "slurm": "dask-jobqueue",
    "video": "av",
}
_LEAST_F1 = 0.9
_LEAST_WORKER_BYTES = 1e9
"""Importing the segmenter takes 0.72 GB, and Dask pauses a worker at 80% of its limit."""


class Check(NamedTuple):
    outcome: Literal["ok", "skipped", "FAILED"]
    subject: str
    detail: str


def examine(settings: Settings, engine: Engine) -> Iterator[Check]:
    ours = _versions()
    yield Check("ok", "versions", ", ".join(f"{name} {number}" for name, number in ours.items()))
    for extra, package in _EXTRAS.items():
        number = _version(package)
        detail = f"{package} {number}" if number else f'pip install "morphoscale[{extra}]"'
        yield Check("ok" if number else "skipped", f"extra {extra}", detail)
    for package in ("mahotas", "pystackreg"):
        number = _version(package)
        yield Check("ok" if number else "skipped", package, number or "no default setting needs it")
    cpu, gpu = (engine.monitor.workers.offering(resource) for resource in (CPU, GPU))
    yield Check("ok", "workers", f"{len(cpu)} CPU, {len(gpu)} GPU")
    yield from _memory_checks(engine.monitor.workers.listed)
    for address, theirs in engine.monitor.run_on(cpu + gpu, _versions).items():
        if odd := [f"{name} {theirs[name]}" for name in ours if theirs[name] != ours[name]]:
            yield Check("FAILED", "versions", f"the worker at {address} has {', '.join(odd)}")
    builtin, _ = find_segmenter(SegmentSettings())
    f1 = engine.call("doctor", _score_on_cpu, builtin)
    detail = f"sha256 {builtin.sha256[:12]}, F1 {f1:.3f} on a simulated frame"
    yield Check("ok" if f1 >= _LEAST_F1 else "FAILED", "builtin weights", detail)
    yield from _gpu_checks(settings, engine, builtin)


def _memory_checks(workers: Iterable[Worker]) -> Iterator[Check]:
    for worker in workers:
        if 0 < worker.limit_bytes < _LEAST_WORKER_BYTES:
            detail = f"the worker at {worker.address} may use {worker.limit_bytes / 1e9:.2g} GB"
            yield Check("FAILED", "memory", f"{detail}: start it with --memory-limit 0")


def _gpu_checks(settings: Settings, engine: Engine, builtin: SegmenterFile) -> Iterator[Check]:
    if not engine.has_gpu:
        yield Check("skipped", "GPU paths", "no worker has a GPU that torch can use")
        return
    for card in engine.monitor.run_on(engine.monitor.workers.offering(GPU), _card).values():
        yield Check("ok" if isinstance(card, str) else "FAILED", "GPU", str(card))
    yield _trial(engine, "builtin", gpu_checks.segmentation, builtin)
    yield _trial(engine, "VAE codes", gpu_checks.codes)
    if _version("cellpose") and is_at_hand(settings.segment.cellpose.weights):
        cellpose, _ = find_segmenter(settings.segment.model_copy(update={"model": "cellpose"}))
        yield _trial(engine, "Cellpose", gpu_checks.segmentation, cellpose)
    else:
        yield Check("skipped", "Cellpose on the GPU", "it or its weights are not on this machine")
    if problem := engine.call("doctor", cuml_problem, gpu=True):
        yield Check("skipped", "cuML on the GPU", problem)
    else:
        yield _trial(engine, "cuML", gpu_checks.embedding)


def _trial(
    engine: Engine, name: str, trial: Callable[..., gpu_checks.GpuCheck], *args: object
) -> Check:
    try:
        result = engine.call("doctor", trial, *args, gpu=True)
    except (InputError, RuntimeError) as error:
        return Check("FAILED", f"{name} on the GPU", str(error))
    times = f"{result.gpu_s:.3g} s against {result.cpu_s:.3g} s on one core"
    return Check(
        "ok" if result.agrees else "FAILED", f"{name} on the GPU", f"{result.detail}; {times}"
    )


def _versions() -> dict[str, str]:
    minor = python_version().rpartition(".")[0]
    # What follows a "+" names a build, such as torch's for the CPU, of the same release.
    return {"Python": minor} | {name: version(name).partition("+")[0] for name in _PACKAGES}


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None


def _score_on_cpu(file: SegmenterFile) -> float:
    from morphoscale.segment.scores import match_outlines

    image, truth = gpu_checks.simulated_frame((512, 512))
    (found,) = load_segmenter(file, "cpu").segment([image], gpu_checks.DIAMETER_PX)
    return match_outlines(found, truth).f1


def _card() -> str:
    import torch

    card = torch.cuda.get_device_properties(0)
    return f"{card.name}, {card.total_memory / 2**30:.0f} GiB, on {socket.gethostname()}"
