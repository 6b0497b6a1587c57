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
    seed: int = 0


Loss = Callable[[UNet, Tensor, Tensor], Tensor]
"""Of a network, on normalised images and the planes of their tiles."""


def label_loss(network: UNet, images: Tensor, views: Tensor) -> Tensor:
    return (errors(network(images).float(), views[:, TARGETS]) * views[:, WEIGHT]).mean()


def errors(outputs: Tensor, targets: Tensor) -> Tensor:
    """At each pixel, against a stain's level, or against the share in a cell and the flows."""
    if targets.shape[1] == 1:
        return (outputs - targets).square()
    return functional.binary_cross_entropy_with_logits(
        outputs[:, :1], targets[:, :1], reduction="none"
    ) + FLOW_WEIGHT * (outputs[:, 1:] - targets[:, 1:]).square().sum(dim=1, keepdim=True)


def fit(
    network: UNet,
    tiles: Floats,
    shares: Floats,
    schedule: Schedule,
    device: torch.device,
    on_step: Callable[[], object],
    loss: Loss = label_loss,
) -> None:
    """Train `network` in place on `tiles`, drawing each in proportion to its share."""
    generator = torch.Generator(device).manual_seed(schedule.seed)
    random = BatchRandom(generator, schedule.batch)
    pool = torch.from_numpy(tiles).to(device)
    bounds = torch.from_numpy(shares.cumsum()[:-1] / shares.sum()).to(device)
    optimiser = Optimiser(channels_last(network, device), device)
    precision = partial(torch.autocast, device.type, torch.bfloat16, _has_bfloat16(device))

    def learn() -> None:
        drawn = torch.searchsorted(bounds, random.uniform(0, 1).flatten())
        images, views = _batch(pool.index_select(0, drawn).float(), schedule, random)
        with precision():
            error = loss(network, images, views)
        error.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        with precision():
            optimiser.step()
        network.zero_grad()

    steps, first_frozen = range(schedule.steps), round(schedule.unfrozen * schedule.steps)
    for unfrozen, some in ((True, steps[:first_frozen]), (False, steps[first_frozen:])):
        network.train(unfrozen)
        replay = _recorded(learn, generator) if some and device.type == "cuda" else learn
        for step in some:
            optimiser.rate.fill_(_learning_rate(step, schedule))
            replay()
            on_step()
    network.cpu().eval()


def _recorded(step: Callable[[], None], generator: torch.Generator) -> Callable[[], None]:
    """As a CUDA graph: launching a step's thousand kernels takes longer than running them."""
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    graph.register_generator_state(generator)
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step()  # What is set up on first use cannot be recorded.
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        step()
    return graph.replay


def _has_bfloat16(device: torch.device) -> bool:
    """It is twice as fast on hardware that has it, and many times slower where it is emulated."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    # torch's public tests of the CPU also pass where it is emulated.
    return torch.cpu._is_avx512_bf16_supported()


def _learning_rate(step: int, schedule: Schedule) -> float:
    """A short warm-up, level to halfway, then down to zero, so that the last step is the best."""
    left = 2 * (1 - step / schedule.steps)
    return schedule.learning_rate * min((step + 1) / WARM_UP_STEPS, 1, left)


def _batch(tiles: Tensor, schedule: Schedule, random: BatchRandom) -> tuple[Tensor, Tensor]:
    # A network that has met cells of quite the wrong size can tell which way the size is off.
    zoom = torch.where(random.chance(0.3 * schedule.variety), 2.6, 1.2 + 0.4 * schedule.variety)
    images, views = random_views(tiles, schedule.view_px, zoom, random)
    foreign = random.chance(schedule.variety)
    if schedule.variety:
        images = torch.where(foreign, other_optics(images, random), images)
    images = flaws(images, torch.where(foreign, 1.0, 0.3), random)
    # A whole frame can be much emptier or busier than a view, and its gain differs accordingly.
    gain = random.log_uniform(schedule.least_gain, 2.0) * torch.where(
        random.chance(0.1), random.log_uniform(1, 10), 1
    )
    return normalise(images, gain), views
