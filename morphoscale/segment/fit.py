"""The training loop, shared by `morphoscale train` and the recipe of the shipped weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from morphoscale.arrays import Floats
from morphoscale.segment.augment import BatchRandom, flaws, other_optics, random_views
from morphoscale.segment.examples import TARGETS, WEIGHT
from morphoscale.segment.optimiser import Optimiser
from morphoscale.segment.prepare import normalise
from morphoscale.segment.unet import UNet, channels_last

FLOW_WEIGHT = 4.0
WARM_UP_STEPS = 20


@dataclass(frozen=True)
class Schedule:
    """How long and how broadly to train."""

    steps: int
    batch: int = 4
    view_px: int = 224
    """In a smaller view, every cell is near an edge, as few are in a frame."""
    learning_rate: float = 1e-3
    variety: float = 0.0
    """The share of views made to look like other microscopes. It widens the range of sizes too."""
    least_gain: float = 0.5
    """Beside a wall or a saturated cell elsewhere in its frame, a view is this much fainter."""
    unfrozen: float = 0.0
    """The share of the steps, at the start, in which batch normalisation follows the batch.

    A new network needs that. Later it does harm: each batch mixes other microscopes, and no one
    set of statistics then does in use what they did in training.
    """
    bfloat16: bool = False
    """Twice as fast on hardware that has it, and many times slower on the rest."""
    seed: int = 0


def fit(
    network: UNet,
    tiles: Floats,
    shares: Floats,
    schedule: Schedule,
    device: torch.device,
    on_step: Callable[[], object],
) -> None:
    """Train `network` in place on `tiles`, drawing each in proportion to its share."""
    generator = torch.Generator(device).manual_seed(schedule.seed)
    pool, odds = torch.from_numpy(tiles).to(device), torch.from_numpy(shares).to(device)
    channels_last(network, device)
    optimiser = Optimiser(network)
    precision = partial(torch.autocast, device.type, torch.bfloat16, schedule.bfloat16)
    chosen = torch.empty((schedule.batch, *pool.shape[1:]), device=device)
    for step in range(schedule.steps):
        network.train(step < schedule.unfrozen * schedule.steps)
        drawn = torch.multinomial(odds, schedule.batch, replacement=True, generator=generator)
        for place, tile in zip(chosen, drawn.tolist(), strict=True):
            place.copy_(pool[tile])
        images, views = _batch(chosen, schedule, BatchRandom(generator, schedule.batch))
        with precision():
            outputs = network(images)
        _loss(outputs.float(), views).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        with precision():
            optimiser.step(_learning_rate(step, schedule))
        network.zero_grad()
        on_step()
    network.cpu().eval()


def _learning_rate(step: int, schedule: Schedule) -> float:
    """A short warm-up, level to halfway, then down to zero, so that the last step is the best."""
    left = 2 * (1 - step / schedule.steps)
    return schedule.learning_rate * min((step + 1) / WARM_UP_STEPS, 1, left)


def _batch(tiles: Tensor, schedule: Schedule, random: BatchRandom) -> tuple[Tensor, Tensor]:
    # A network that has met cells of quite the wrong size can tell which way the size is off.
    zoom = torch.where(random.chance(0.3 * schedule.variety), 2.6, 1.2 + 0.4 * schedule.variety)
    images, views = random_views(tiles, schedule.view_px, zoom, random)
    foreign = random.chance(schedule.variety)
    images = torch.where(foreign, other_optics(images, random), images)
    images = flaws(images, torch.where(foreign, 1.0, 0.3), random)
    # A whole frame can be much emptier or busier than a view, and its gain differs accordingly.
    gain = random.log_uniform(schedule.least_gain, 2.0) * torch.where(
        random.chance(0.1), random.log_uniform(1, 10), 1
    )
    return normalise(images, gain), views


def _loss(outputs: Tensor, views: Tensor) -> Tensor:
    weight, targets = views[:, WEIGHT], views[:, TARGETS]
    if targets.shape[1] == 1:
        errors = (outputs - targets).square()
    else:
        errors = functional.binary_cross_entropy_with_logits(
            outputs[:, :1], targets[:, :1], reduction="none"
        ) + FLOW_WEIGHT * (outputs[:, 1:] - targets[:, 1:]).square().sum(dim=1, keepdim=True)
    return (errors * weight).mean()
