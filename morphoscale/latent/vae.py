"""A variational autoencoder of masks or of textures."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from morphoscale.arrays import Bools, Floats, Pixels
from morphoscale.latent.names import CODE_LENGTHS, Kind, Size
from morphoscale.latent.networks import decoder, encoder, in_batches, reflected, seeded
from morphoscale.latent.training import Checkpoints, Round, Schedule, fit

PLANES = {"mask": 1, "texture": 2}
"""A decoder draws the odds of being in the cell, or a grey level and how far pixels stray from it.

No short code can place every granule. The second plane rewards it for saying how grainy a cell is.
"""

_STEPS: dict[Size, int] = {"small": 1500, "paper": 100_000}
_LEARNING_RATES: dict[Size, float] = {"small": 2e-3, "paper": 1e-4}
_BLANK = {"mask": 0, "texture": 128}
_LOG_VARIANCE_LIMIT = 12
_LEAST_STRAY = 0.25
"""In units of `spread`. Without a floor, the blank surroundings would be all that is learned."""


def vae_schedule(size: Size, steps: int | None = None, seed: int = 0) -> Schedule:
    return Schedule(steps or _STEPS[size], _LEARNING_RATES[size], seed)


class Vae(nn.Module):
    """Pictures are (n, 64, 64) bytes. A cell's code is its posterior mean, centred and weighted."""

    spread: Tensor
    """The typical difference between a cell's pixels and a blank picture's."""
    order: Tensor
    centre: Tensor
    gain: Tensor

    def __init__(self, kind: Kind, size: Size, seed: int = 0) -> None:
        super().__init__()
        self.kind, self.size, length = kind, size, CODE_LENGTHS[size]
        with seeded(seed):
            self.encoder = encoder(size, 2 * length)
            self.decoder = decoder(size, length, PLANES[kind])
        self.register_buffer("spread", torch.tensor(255.0))
        self.register_buffer("order", torch.arange(length))
        self.register_buffer("centre", torch.zeros(length))
        self.register_buffer("gain", torch.ones(length))

    def encode(self, pictures: Pixels) -> Floats:
        """(n, length) codes. No picture's code depends on the others."""

        def codes(batch: Tensor) -> Tensor:
            mean, _ = self._posterior(self.inputs(batch))
            return ((mean - self.centre) * self.gain)[:, self.order]

        return in_batches(codes, pictures, self.gain.device)

    def decode(self, codes: Floats) -> Floats:
        """(n, 64, 64) pictures from 0 to 1: the cell is above 0.5 in a mask, blank is 0.5 in a
        texture."""

        def pictures(batch: Tensor) -> Tensor:
            drawn: Tensor = self.decoder(batch[:, self.order.argsort()] / self.gain + self.centre)
            if self.kind == "mask":
                return drawn[:, 0].sigmoid()
            return ((drawn[:, 0] * self.spread + _BLANK["texture"]) / 255).clamp(0, 1)

        return in_batches(pictures, np.asarray(codes, np.float32), self.gain.device)

    def learn(
        self,
        pictures: Pixels,
        held_out: Bools,
        schedule: Schedule,
        checkpoints: Checkpoints = Checkpoints(),  # noqa: B008 - frozen
    ) -> list[Round]:
        """Train on this network's device, validating on the `held_out` pictures."""
        self.measure_spread(pictures)
        pool = torch.tensor(pictures, device=self.gain.device)

        def loss(rows: Tensor, generator: torch.Generator) -> Tensor:
            return self._loss(self.inputs(pool[rows]), generator)

        rounds = fit(self, loss, held_out, schedule, checkpoints)
        self._weigh_dimensions(pictures)
        return rounds

    def measure_spread(self, pictures: Pixels) -> None:
        if self.kind == "texture":
            some = pictures[:: len(pictures) // 1000 + 1]
            cell = some[some != _BLANK["texture"]].astype(float) - _BLANK["texture"]
            self.spread.fill_(np.sqrt(np.mean(cell**2)) if cell.size else 1)

    def inputs(self, pictures: Tensor) -> Tensor:
        """Bytes as the networks see them."""
        return (pictures[:, None].float() - _BLANK[self.kind]) / self.spread

    def error(self, drawn: Tensor, truth: Tensor) -> Tensor:
        """The negative log likelihood of a picture: Bernoulli for masks, normal for textures."""
        if self.kind == "mask":
            summed = functional.binary_cross_entropy_with_logits(drawn, truth, reduction="sum")
        else:
            level, stray = drawn[:, :1], _LEAST_STRAY + functional.softplus(drawn[:, 1:] - 1)
            summed = (((truth - level) / stray) ** 2 / 2 + (stray / _LEAST_STRAY).log()).sum()
        return summed / len(truth)

    def _posterior(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_variance = self.encoder(inputs).chunk(2, dim=1)
        return mean, log_variance.clamp(-_LOG_VARIANCE_LIMIT, _LOG_VARIANCE_LIMIT)

    def _loss(self, truth: Tensor, generator: torch.Generator) -> Tensor:
        # A nearly symmetric cell's pose is a toss-up. Shown any reflection and asked for the
        # standard one, the encoder learns to ignore which it got.
        mean, log_variance = self._posterior(reflected(truth, generator))
        noise = torch.randn(mean.shape, generator=generator, device=mean.device)
        drawn = self.decoder(mean + noise * (log_variance / 2).exp())
        divergence = (mean**2 + log_variance.exp() - log_variance - 1).sum(dim=1).mean() / 2
        return self.error(drawn, truth) + divergence

    def _weigh_dimensions(self, pictures: Pixels) -> None:
        """The prior gives size and the finest detail the same variance. The posterior's width
        tells them apart: it is narrow where a small change shows in the picture. Each dimension
        is divided by the root of its width, which leaves fine detail a say."""

        def posterior(batch: Tensor) -> Tensor:
            return torch.stack(self._posterior(self.inputs(batch)), dim=1)

        both = in_batches(posterior, pictures, self.gain.device).astype(float)
        means, widths = both[:, 0], np.exp(both[:, 1].mean(axis=0) / 2)
        variances = means.var(axis=0) / widths
        self.centre.copy_(torch.from_numpy(means.mean(axis=0)))
        self.gain.copy_(torch.from_numpy(1 / np.sqrt(widths * (variances.sum() or 1))))
        self.order.copy_(torch.from_numpy(np.argsort(-variances, kind="stable")))
