"""Each GPU path beside its CPU twin, on a small simulated job. These run on a GPU worker."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from morphoscale.arrays import Floats, Image, Labels
from morphoscale.embed.atlas import Sample, fit_atlas
from morphoscale.embed.backends import Backend, CpuBackend, CumlBackend
from morphoscale.embed.settings import EmbedSettings
from morphoscale.segment.choice import SegmenterFile, load_segmenter
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import lay_out
from morphoscale.simulate.settings import ScreenSpec

DIAMETER_PX = 30.0
"""That of simulated cells."""

Result = TypeVar("Result")


class GpuCheck(NamedTuple):
    agrees: bool
    detail: str
    cpu_s: float
    gpu_s: float


def simulated_frame(size: tuple[int, int]) -> tuple[Image, Labels]:
    frame = next(iter(film(ScreenSpec(frames=1, size=size), lay_out(1)[0], 1)))
    return frame.image, frame.labels


def segmentation(file: SegmenterFile) -> GpuCheck:
    from morphoscale.segment.scores import match_outlines

    # Cellpose takes a quarter of a minute for each 256 px tile on a CPU.
    image, _ = simulated_frame((208, 208) if file.cellpose else (1020, 1280))
    ((cpu,), cpu_s), ((gpu,), gpu_s) = (
        _timed(partial(load_segmenter(file, device).segment, [image], DIAMETER_PX))
        for device in ("cpu", "cuda")
    )
    tally = match_outlines(gpu, cpu)
    detail = f"F1 {tally.f1:.3f} against the CPU's {tally.expected} cells"
    agrees = tally.f1 >= (0.95 if file.needs_one_device else 1)
    return GpuCheck(agrees, detail, cpu_s, gpu_s)


def codes() -> GpuCheck:
    """A VAE is trained briefly on the GPU, and then encodes the same discs on both devices."""
    from morphoscale.latent.vae import Vae, vae_schedule

    distance = np.hypot(*np.ogrid[-31.5:32, -31.5:32])
    discs = np.array([255 * (distance < r) for r in np.linspace(5, 30, 1024)], np.uint8)
    vae = Vae("mask", "small").to("cuda")
    vae.learn(discs, np.arange(len(discs)) % 8 == 0, vae_schedule("small", steps=100))
    gpu, gpu_s = _timed(partial(vae.encode, discs))
    cpu, cpu_s = _timed(partial(vae.to("cpu").encode, discs))
    error = float(np.linalg.norm(gpu - cpu) / np.linalg.norm(cpu))
    return GpuCheck(error < 0.02, f"codes differ from the CPU's by {error:.2%}", cpu_s, gpu_s)


def embedding() -> GpuCheck:
    """The two libraries lay out different maps, so their faithfulness is compared."""
    from sklearn.manifold import trustworthiness

    rng = np.random.default_rng(0)
    vectors = (rng.normal(size=(3000, 3)) @ rng.normal(size=(3, 16))).astype(np.float32)

    def fit(backend: Backend) -> Floats:
        atlas = fit_atlas(Sample(vectors, np.arange(len(vectors))), EmbedSettings(), backend)
        return atlas.place(vectors).positions

    (cpu, cpu_s), (gpu, gpu_s) = (_timed(partial(fit, b)) for b in (CpuBackend(), CumlBackend()))
    ours, theirs = (trustworthiness(vectors, positions) for positions in (gpu, cpu))
    detail = f"trustworthiness {ours:.3f} against the CPU's {theirs:.3f}"
    return GpuCheck(ours > theirs - 0.02, detail, cpu_s, gpu_s)


def _timed(call: Callable[[], Result]) -> tuple[Result, float]:
    """The second call, since the first compiles."""
    call()
    start = time.perf_counter()
    return call(), time.perf_counter() - start
