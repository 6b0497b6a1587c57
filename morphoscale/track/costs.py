"""The tracker's learned costs: for each kind of event, a small network from cues to log odds.

`python -m training.tracker` fits them.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeAlias

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from morphoscale.arrays import Floats, Ints

BUILTIN_COSTS = Path(__file__).with_name("costs.safetensors")

Cues: TypeAlias = dict[str, Floats | float]
"""Named evidence without units: a value for each event, or one for all of them."""


@dataclass(frozen=True)
class Network:
    """A perceptron with rectified hidden layers."""

    names: tuple[str, ...]
    limits: Floats
    """(2, cues): the range that it was fitted on. It is never asked beyond that."""
    layers: tuple[Floats, ...]
    """Each is (inputs + 1, outputs), with the bias last."""

    def __call__(self, cues: Cues) -> Floats:
        values = cue_matrix(cues, self.names).clip(*self.limits)
        for layer in self.layers[:-1]:
            values = np.maximum(values @ layer[:-1] + layer[-1], 0)
        log_odds: Floats = values @ self.layers[-1][:-1, 0] + self.layers[-1][-1, 0]
        return log_odds


Costs: TypeAlias = Mapping[str, Network]


@dataclass(frozen=True)
class Events:
    """Things of one kind that may have happened, one row each."""

    rows: Ints
    """The cells that each is about. The function that proposes them says which is which."""
    members: Ints
    """(n, 3): what each uses up, so that no other event can. Padded with -1."""
    cues: Cues


def cue_matrix(cues: Cues, names: tuple[str, ...]) -> Floats:
    """(events, names). The first cue must have a value for each event."""
    matrix = np.empty((len(names), np.size(cues[names[0]])))
    for row, name in enumerate(names):
        matrix[row] = cues[name]
    return matrix.T


def cues_of(role: str, cues: Mapping[str, Floats], rows: Ints | slice = slice(None)) -> Cues:
    """Some rows of cues, named for the part that they play in an event."""
    return {f"{role}_{name}": values[rows] for name, values in cues.items()}


@cache
def load_costs(path: Path = BUILTIN_COSTS) -> Costs:
    with safe_open(path, "numpy") as file:
        return {
            kind: Network(tuple(names), limits, tuple(layers))
            for kind, (names, count) in json.loads(file.metadata()["networks"]).items()
            for limits, *layers in [[file.get_tensor(f"{kind}.{k}") for k in range(count + 1)]]
        }


def save_costs(costs: Costs, path: Path) -> None:
    arrays = {
        f"{kind}.{k}": np.ascontiguousarray(array, np.float32)
        for kind, network in costs.items()
        for k, array in enumerate((network.limits, *network.layers))
    }
    networks = {kind: (network.names, len(network.layers)) for kind, network in costs.items()}
    save_file(arrays, path, {"networks": json.dumps(networks)})
