"""Encoders and decoders of 64 x 64 pictures, in two sizes, and how they are applied."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from threading import Lock
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from morphoscale.arrays import Floats
from morphoscale.latent.names import Size

BATCH = 64

_SEEDING = Lock()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Layers draw their first weights from torch's global generator, which threads share."""
    with _SEEDING, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def encoder(size: Size, outputs: int) -> nn.Sequential:
    """From (n, 1, 64, 64) to (n, outputs)."""
    if size == "paper":
        return _paper_encoder(outputs)
    return _he_initialised(
        *(nn.Conv2d(1, 24, 6, stride=4, padding=1), nn.SiLU()),
        *(nn.Conv2d(24, 32, 4, stride=2, padding=1), nn.SiLU()),
        *(nn.Conv2d(32, 64, 4, stride=2, padding=1), nn.SiLU()),
        *(nn.Flatten(), nn.Linear(64 * 4 * 4, 256), nn.SiLU()),
        nn.Linear(256, outputs),
    )


def decoder(size: Size, inputs: int, planes: int) -> nn.Sequential:
    """From (n, inputs) to (n, planes, 64, 64)."""
    if size == "paper":
        return _paper_decoder(inputs, planes)
    return _he_initialised(
        *(nn.Linear(inputs, 256), nn.SiLU()),
        *(nn.Linear(256, 64 * 4 * 4), nn.SiLU(), nn.Unflatten(1, (64, 4, 4))),
        *(nn.ConvTranspose2d(64, 32, 4, stride=2, padding=1), nn.SiLU()),
        *(nn.ConvTranspose2d(32, 16, 4, stride=2, padding=1), nn.SiLU()),
        *(nn.Conv2d(16, 16 * planes, 3, padding=1), nn.PixelShuffle(4)),
    )


def _he_initialised(*layers: nn.Module) -> nn.Sequential:
    """With torch's smaller default, the signal fades in layers that have no batch norm."""
    for layer, following in pairwise(layers):
        if isinstance(following, nn.SiLU):
            assert isinstance(layer.weight, Tensor)
            nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(*layers)


def _paper_encoder(outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise((1, 100, 200, 400)):
        layers += [*_normed(nn.Conv2d(before, after, 5, padding=2)), nn.MaxPool2d(2)]
    layers += [*_normed(nn.Conv2d(400, 400, 3)), nn.MaxPool2d(2), nn.Flatten()]
    layers += [*_normed(nn.Linear(400 * 3 * 3, 1000)), *_normed(nn.Linear(1000, 1000))]
    return nn.Sequential(*layers, nn.Linear(1000, outputs))


def _paper_decoder(inputs: int, planes: int) -> nn.Sequential:
    """Each upsampling comes before its convolution, so that the last works at full resolution."""
    layers: list[nn.Module] = []
    for before, after in pairwise((inputs, 1000, 1000, 400 * 3 * 3)):
        layers += _normed(nn.Linear(before, after))
    layers += [nn.Unflatten(1, (400, 3, 3)), nn.Upsample(scale_factor=2)]
    layers += _normed(nn.ConvTranspose2d(400, 400, 3))
    for before, after in pairwise((400, 200, 100)):
        layers += [*_normed(nn.Conv2d(before, after, 5, padding=2)), nn.Upsample(scale_factor=2)]
    return nn.Sequential(*layers, nn.Upsample(scale_factor=2), nn.Conv2d(100, planes, 5, padding=2))


def _normed(layer: nn.Linear | nn.Conv2d | nn.ConvTranspose2d) -> list[nn.Module]:
    if isinstance(layer, nn.Linear):
        return [layer, nn.BatchNorm1d(layer.out_features), nn.LeakyReLU()]
    return [layer, nn.BatchNorm2d(layer.out_channels), nn.LeakyReLU()]


def reflected(pictures: Tensor, generator: torch.Generator) -> Tensor:
    """Each of the (n, 1, 64, 64) pictures in one of its four reflections, at random."""
    for axis in (2, 3):
        toss = torch.rand(len(pictures), 1, 1, 1, generator=generator, device=pictures.device)
        pictures = torch.where(toss < 0.5, pictures.flip(axis), pictures)
    return pictures


def in_batches(
    function: Callable[[Tensor], Tensor], rows: NDArray[Any], device: torch.device
) -> Floats:
    """`function` of each row, in full precision.

    Every batch is padded to one size. Libraries choose their arithmetic by shape, so a row's
    result would otherwise depend on how many others came with it.
    """
    parts = []
    with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        for start in range(0, max(len(rows), 1), BATCH):
            some = rows[start : start + BATCH]
            batch = np.zeros((BATCH, *rows.shape[1:]), rows.dtype)
            batch[: len(some)] = some
            parts.append(function(torch.from_numpy(batch).to(device))[: len(some)])
        return torch.cat(parts).cpu().numpy()
