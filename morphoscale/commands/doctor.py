"""Checks of an installation or a cluster, with a small CPU-against-GPU trial of each GPU path."""

import socket
from collections.abc import Callable, Iterator
from importlib.metadata import PackageNotFoundError, version
from platform import python_version
from typing import Literal, NamedTuple

from morphoscale.commands import gpu_checks
from morphoscale.config import Settings
from morphoscale.embed.backends import cuml_problem
from morphoscale.engine.engine import Engine
from morphoscale.engine.workers import Workers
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
}
_LEAST_F1 = 0.9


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
    workers = Workers.of(engine.client)
    yield Check("ok", "workers", f"{len(workers.plain)} CPU, {len(workers.gpu)} GPU")
    for address, theirs in engine.client.run(_versions).items():
        if odd := [f"{name} {theirs[name]}" for name in ours if theirs[name] != ours[name]]:
            yield Check("FAILED", "versions", f"the worker at {address} has {', '.join(odd)}")
    builtin, _ = find_segmenter(SegmentSettings())
    f1 = engine.call("doctor", _score_on_cpu, builtin)
    detail = f"sha256 {builtin.sha256[:12]}, F1 {f1:.3f} on a simulated frame"
    yield Check("ok" if f1 >= _LEAST_F1 else "FAILED", "builtin weights", detail)
    yield from _gpu_checks(settings, engine, builtin)


def _gpu_checks(settings: Settings, engine: Engine, builtin: SegmenterFile) -> Iterator[Check]:
    if not engine.has_gpu or engine.device != "cuda":
        yield Check("skipped", "GPU paths", "no worker has a GPU")
        return
    for card in engine.client.run(_card, workers=list(Workers.of(engine.client).gpu)).values():
        yield Check("ok", "GPU", card)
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


def _versions() -> dict[str, str | None]:
    minor = python_version().rpartition(".")[0]
    return {"Python": minor} | {package: _version(package) for package in _PACKAGES}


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
