"""The readouts against a simulated truth: their bias, and how often their intervals cover it."""

import json
from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.walkers import colony, walks
from morphoscale.analysis.readouts.groups import over_lineages, over_wells, total
from morphoscale.readouts.estimates import Recorded
from morphoscale.readouts.lineages import Lineages
from morphoscale.readouts.sums import Frames, Sums, sum_field
from morphoscale.readouts.units import Units

EXPERIMENTS, WELLS = 200, 3

Make = Callable[[np.random.Generator], pd.DataFrame]

_RECORDED = Recorded(Units(), 1)
_DECAY = np.exp(-1 / 5)
_WALK = {"speed": 1, "persistence_time": 5, "diffusion": (1 + _DECAY) / (1 - _DECAY) / np.pi}
_CASES: dict[str, tuple[Make, dict[str, float]]] = {
    "no noise": (lambda rng: walks(rng, 100, 97, 5), _WALK | {"directedness": 0}),
    "noise of one step in x and in y": (lambda rng: walks(rng, 100, 97, 5, 1), _WALK),
    "the same, at a steady pace": (
        lambda rng: walks(rng, 100, 97, 5, 1, "steady"),
        {"speed": 1, "persistence_time": 5},
    ),
    "the same, with half the cells at rest": (
        lambda rng: walks(rng, 100, 97, 5, 1, "resting"),
        {"speed": 1, "persistence_time": 5},
    ),
    "a movie of two cycles": (
        lambda rng: colony(rng, 60, 49, 24, 0.25, death=0.004, loss=0.005),
        {"cycle_time": 24, "death_rate": 0.004},
    ),
    "the same, with cycles that vary by half": (
        lambda rng: colony(rng, 60, 49, 24, 0.5, loss=0.005),
        {"cycle_time": 24},
    ),
}


def _sums(cells: pd.DataFrame) -> Sums:
    n_frames = cells["frame"].max() + 1
    frames = Frames(np.ones(n_frames, bool), np.full(n_frames, np.nan))
    return sum_field(cells, Lineages.of(cells), frames, np.zeros(n_frames, int), ["area_px"])


def score(make: Make, truths: dict[str, float]) -> dict[str, dict[str, float]]:
    """Errors are relative, and those of the value for all the wells of an experiment."""
    rng, pilots, screens = np.random.default_rng(2), [], []
    for _ in range(EXPERIMENTS):
        wells = [_sums(make(rng)) for _ in range(WELLS)]
        pilots += [over_lineages(well, _RECORDED).numbers[..., 0] for well in wells]
        screens.append(over_wells(list(map(total, wells)), _RECORDED).numbers[..., 0])
    scores = {}
    for name, truth in truths.items():
        place = list(_RECORDED.readouts).index(name)
        (_, *of_one), (value, *of_all) = (
            np.array(each)[..., place].T for each in (pilots, screens)
        )
        error = (value - truth) / (truth or 1)
        scores[name] = {
            "bias": error.mean(),
            "worst_error": np.abs(error).max(),
            "covered_over_wells": np.mean((of_all[0] <= truth) & (truth <= of_all[1])),
            "covered_over_lineages": np.mean((of_one[0] <= truth) & (truth <= of_one[1])),
        }
    return scores


if __name__ == "__main__":
    print(json.dumps({name: score(*case) for name, case in _CASES.items()}, indent=2))
