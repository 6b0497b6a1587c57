"""The live/dead classifier: a small network that looks at a cell and its surroundings."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from morphoscale.arrays import Bools, Pixels
from morphoscale.latent.crops import GREY, CropScale
from morphoscale.latent.networks import encoder, in_batches, reflected, seeded
from morphoscale.latent.training import Round, Schedule, fit
from morphoscale.model_file import pack, unpack

_ROLE = "dead"
_LEARNING_RATE = 1e-3
_SPREAD = 32
"""The usual contrast of a view, in its grey levels."""
_GAIN_JITTER = 0.15


class DeadClassifier(nn.Module):
    """Debris counts as dead."""

    def __init__(self, scale: CropScale, seed: int = 0) -> None:
        super().__init__()
        self.scale = scale
        with seeded(seed):
            self.network = encoder("small", 1)

    def is_dead(self, views: Pixels) -> Bools:
        """A verdict on each of the (n, 64, 64) views, which depends on no other."""
        logits = in_batches(lambda batch: self.network(_inputs(batch)), views, self._device)
        return np.asarray(logits[:, 0] > 0)

    def learn(
        self, views: Pixels, dead: Bools, held_out: Bools, steps: int, seed: int = 0
    ) -> list[Round]:
        """Train on this network's device, validating on the `held_out` views."""
        pool = torch.tensor(views, device=self._device)
        truth = torch.tensor(dead, dtype=torch.float32, device=self._device)

        def loss(rows: Tensor, generator: torch.Generator) -> Tensor:
            inputs = _inputs(pool[rows])
            logits = self.network(_varied(inputs, generator) if self.training else inputs)
            return functional.binary_cross_entropy_with_logits(logits[:, 0], truth[rows])

        return fit(self, loss, held_out, Schedule(steps, _LEARNING_RATE, seed))

    def to_bytes(self) -> bytes:
        return pack(self.state_dict(), _ROLE, {"ruler": self.scale.model_dump(mode="json")})

    @classmethod
    def from_bytes(cls, content: bytes, name: str = "The classifier") -> "DeadClassifier":
        def build(description: dict[str, Any]) -> DeadClassifier:
            return cls(CropScale.model_validate(description["ruler"]))

        advice = "Give latent.dead_model a file that `morphoscale train` made from sorted crops."
        return unpack(content, _ROLE, build, name, advice)

    @property
    def _device(self) -> torch.device:
        return next(self.parameters()).device


def _inputs(views: Tensor) -> Tensor:
    return (views[:, None].float() - GREY) / _SPREAD


def _varied(inputs: Tensor, generator: torch.Generator) -> Tensor:
    """A few hundred sorted crops would be learned by heart. Turn, shift and dim them."""

    def jitter(*shape: int) -> Tensor:
        return torch.rand(len(inputs), *shape, generator=generator, device=inputs.device) * 2 - 1

    angle = torch.pi * jitter()
    turn = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], dim=1).view(-1, 2, 2)
    moves = torch.cat([turn * (1 + 0.1 * jitter(1, 1)), 0.05 * jitter(2, 1)], dim=2)
    grid = functional.affine_grid(moves, list(inputs.shape), align_corners=False)
    turned = functional.grid_sample(inputs, grid, padding_mode="reflection", align_corners=False)
    return reflected(turned, generator) * (1 + _GAIN_JITTER * jitter(1, 1, 1))
