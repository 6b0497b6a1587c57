"""The training loop: rounds of steps, each ending in a validation and a checkpoint."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from morphoscale.arrays import Bools, Ints

Arrays = Mapping[str, Any]
Loss = Callable[[Tensor, torch.Generator], Tensor]
"""The mean loss of the examples in these rows, with this source of noise."""

VALIDATION_SHARE = 0.15
PATIENCE_ROUNDS = 5
_ROUNDS = 20
_LONGEST_ROUND = 1000
_VALIDATION_BATCH = 256


@dataclass(frozen=True)
class Schedule:
    steps: int
    """At most: training ends sooner once the validation loss has stopped falling."""
    learning_rate: float
    seed: int = 0
    batch: int = 50

    @property
    def round_steps(self) -> int:
        return min(math.ceil(self.steps / _ROUNDS), _LONGEST_ROUND)

    def rate(self, step: int) -> float:
        """A short warm-up, then a cosine down to zero."""
        done = (step + 0.5) / self.steps
        return self.learning_rate * min(1, done / 0.03) * (1 + math.cos(math.pi * done)) / 2


@dataclass(frozen=True)
class Checkpoints:
    """Where an earlier attempt got to, and what to do with each round's state."""

    last: Arrays | None = None
    save: Callable[[Arrays], object] = lambda _: None


@dataclass(frozen=True)
class Round:
    step: int
    training_loss: float
    validation_loss: float


def hold_out(groups: Ints, seed: int) -> Bools:
    """Examples to validate on: whole groups, up to 15% of the examples, or else the smallest."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    chosen: list[int] = []
    room = VALIDATION_SHARE * len(groups)
    for candidate in np.random.default_rng(seed).permutation(len(sizes)):
        if sizes[candidate] <= room:
            chosen.append(candidate)
            room -= sizes[candidate]
    return np.isin(group, chosen or np.argmin(sizes))


def fit(
    network: nn.Module,
    loss: Loss,
    held_out: Bools,
    schedule: Schedule,
    checkpoints: Checkpoints = Checkpoints(),
) -> list[Round]:
    """Train `network` on its device, and leave it with the weights that validated best.

    Each round has its own random numbers, so one that resumes goes on as if it had never stopped.
    """
    device = next(network.parameters()).device
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    rounds, best = _restore(checkpoints.last, network, optimiser)
    training, validation = (
        torch.from_numpy(np.flatnonzero(rows)).to(device) for rows in (~held_out, held_out)
    )
    with torch.backends.cudnn.flags(enabled=True, deterministic=True):
        while not _is_over(rounds, schedule):
            first = rounds[-1].step if rounds else 0
            steps = range(first, min(first + schedule.round_steps, schedule.steps))
            trained = _train(network, loss, training, optimiser, schedule, steps)
            rounds.append(Round(steps.stop, trained, _validate(network, loss, validation)))
            weights = {name: t.cpu().clone() for name, t in network.state_dict().items()}
            best = weights if _best_round(rounds) == len(rounds) - 1 else best
            checkpoints.save(_state(rounds, weights, best, optimiser))
    network.load_state_dict(best)
    network.eval()
    return rounds


def _best_round(rounds: list[Round]) -> int:
    return int(np.argmin(np.nan_to_num([each.validation_loss for each in rounds], nan=np.inf)))


def _is_over(rounds: list[Round], schedule: Schedule) -> bool:
    if not rounds:
        return False
    return rounds[-1].step == schedule.steps or len(rounds) - _best_round(rounds) > PATIENCE_ROUNDS


def _train(
    network: nn.Module,
    loss: Loss,
    rows: Tensor,
    optimiser: torch.optim.Optimizer,
    schedule: Schedule,
    steps: range,
) -> float:
    seed = np.random.SeedSequence([schedule.seed, steps.start]).generate_state(1).item()
    generator = torch.Generator(rows.device).manual_seed(seed)
    network.train()
    total = torch.zeros((), device=rows.device)
    for step in steps:
        drawn = torch.randint(len(rows), (schedule.batch,), generator=generator, device=rows.device)
        value = loss(rows[drawn], generator)
        optimiser.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.param_groups[0]["lr"] = schedule.rate(step)
        optimiser.step()
        total += value.detach()
    return total.item() / len(steps)


@torch.no_grad()
def _validate(network: nn.Module, loss: Loss, rows: Tensor) -> float:
    """With the same noise every time, so that rounds differ only by their weights."""
    generator = torch.Generator(rows.device).manual_seed(0)
    network.eval()
    batches = rows.split(_VALIDATION_BATCH)
    return sum(loss(batch, generator).item() * len(batch) for batch in batches) / len(rows)


def _state(
    rounds: list[Round],
    weights: dict[str, Tensor],
    best: dict[str, Tensor],
    optimiser: torch.optim.Optimizer,
) -> Arrays:
    parts = {"weights": weights, "best": best, **optimiser.state_dict()["state"]}
    arrays = {
        f"{part}:{name}": tensor.cpu().numpy().copy()
        for part, tensors in parts.items()
        for name, tensor in tensors.items()
    }
    return arrays | {"rounds": np.array([list(vars(each).values()) for each in rounds])}


def _restore(
    state: Arrays | None, network: nn.Module, optimiser: torch.optim.Optimizer
) -> tuple[list[Round], dict[str, Tensor]]:
    if state is None:
        return [], {}
    parts: dict[str, dict[str, Tensor]] = {}
    for key in state.keys() - {"rounds"}:
        part, name = key.split(":")
        parts.setdefault(part, {})[name] = torch.tensor(state[key])
    network.load_state_dict(parts.pop("weights"))
    best = parts.pop("best")
    moments = {int(index): tensors for index, tensors in parts.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    return [Round(int(step), *losses) for step, *losses in state["rounds"].tolist()], best
