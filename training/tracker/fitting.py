"""Fitting networks so that the assignment's shares match what happened.

The loss is that of the relaxed assignment itself. Its gradient in an event's gain is the event's
share less 1 if it happened, so each cost is learned against its rivals.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from scipy.special import expit
from torch import nn

from morphoscale.arrays import Bools, Floats, Ints
from morphoscale.track.assignment import event_shares
from morphoscale.track.costs import Cues, Network, cue_matrix

WIDTHS = (48, 24)
OUTPUT_SCALE = 4.0
LEARNING_RATE = 6e-3
WEIGHT_DECAY = 0.1
CONTEXT_NOISE = 0.4
"""On cues that a whole movie shares, in standard deviations, lest they name the movie."""


@dataclass(frozen=True)
class Examples:
    """Events of one kind that were proposed together."""

    names: tuple[str, ...]
    shared: Bools
    """Which cues have one value for all the events."""
    cues: Floats
    members: Ints
    happened: Bools
    links: Ints | None = None
    """For forks, (n, 2): the two links whose better gain theirs is added to."""

    @classmethod
    def of(cls, cues: Cues, members: Ints, happened: Bools) -> "Examples":
        shared = np.array([np.ndim(value) == 0 for value in cues.values()])
        matrix = np.ascontiguousarray(cue_matrix(cues, tuple(cues)), np.float32)
        return cls(tuple(cues), shared, matrix, members, happened)


Problem = dict[str, Examples]
"""Events that compete for the same cells, by kind."""


class _Learner(nn.Module):
    def __init__(self, examples: Sequence[Examples]) -> None:
        super().__init__()
        self.names, self.shared = examples[0].names, examples[0].shared
        sample = np.concatenate([each.cues[:: 1 + len(each.cues) // 60] for each in examples])
        self.limits = np.quantile(sample, [0.0005, 0.9995], axis=0).astype(np.float32)
        self.mean, self.scale = sample.mean(axis=0), sample.std(axis=0) + 1e-3
        sizes = (len(self.names), *WIDTHS, 1)
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))

    def forward(self, batch: Sequence[Examples], rng: np.random.Generator) -> torch.Tensor:
        noise = rng.normal(0, CONTEXT_NOISE, (len(batch), len(self.names))) * self.shared
        cues = np.concatenate([each.cues for each in batch]).clip(*self.limits)
        cues = (cues - self.mean) / self.scale
        cues += noise.astype(np.float32).repeat([len(each.cues) for each in batch], axis=0)
        values = torch.from_numpy(cues)
        for layer in self.layers[:-1]:
            values = layer(values).relu()
        return OUTPUT_SCALE * self.layers[-1](values)[:, 0]

    def network(self) -> Network:
        layers = [
            torch.vstack([layer.weight.T, layer.bias]).detach().numpy() for layer in self.layers
        ]
        layers[0][:-1] /= self.scale[:, None]
        layers[0][-1] -= self.mean @ layers[0][:-1]
        layers[-1] *= OUTPUT_SCALE
        return Network(self.names, self.limits, tuple(layers))


def alone(_members: Ints, gain: Floats) -> Floats:
    """The shares of events that do not compete."""
    return expit(gain)


def fit(
    problems: Sequence[Problem],
    steps: int,
    batch_size: int,
    shares: Callable[[Ints, Floats], Floats] = event_shares,
) -> dict[str, Network]:
    """A network for each kind of event. The same problems give the same networks."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    learners = {kind: _Learner([each[kind] for each in problems]) for kind in problems[0]}
    weights = [weight for learner in learners.values() for weight in learner.parameters()]
    optimiser = torch.optim.AdamW(weights, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps, pct_start=0.1)
    for _ in range(steps):
        batch = [problems[k] for k in rng.integers(len(problems), size=batch_size)]
        gains = {kind: net([p[kind] for p in batch], rng) for kind, net in learners.items()}
        if "fork" in gains:
            firsts = np.cumsum([0, *(len(p["link"].cues) for p in batch)])
            links = [p["fork"].links + first for p, first in zip(batch, firsts, strict=False)]
            gains["fork"] = gains["fork"] + gains["link"][np.concatenate(links)].amax(dim=1)
        gain = torch.cat([*gains.values()])
        members, happened, weight = _stack(batch)
        error = weight * (shares(members, gain.detach().double().numpy()) - happened)
        optimiser.zero_grad()
        gain.backward(torch.from_numpy(error).float())
        optimiser.step()
        schedule.step()
    return {kind: learner.network() for kind, learner in learners.items()}


def _stack(batch: Sequence[Problem]) -> tuple[Ints, Bools, Floats]:
    """The batch as one problem, kind by kind. Events of large problems weigh less."""
    sizes = [max(each.members.max(initial=0) for each in p.values()) + 1 for p in batch]
    parts = [
        (np.where(each.members >= 0, each.members + first, -1), each.happened, size)
        for kind in batch[0]
        for problem, first, size in zip(batch, np.cumsum([0, *sizes]), sizes, strict=False)
        for each in [problem[kind]]
    ]
    members, happened, size = zip(*parts, strict=True)
    weight = np.repeat(np.add(size, 10) ** -0.4, [len(each) for each in happened])
    return np.concatenate(members), np.concatenate(happened), weight
