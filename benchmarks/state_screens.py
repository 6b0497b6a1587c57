"""What is said of simulated screens with states, with none, and with swapped tracks."""

import json
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.nulls import FEATURES, LOOKS, SWITCHING, markov_chain
from morphoscale import PlateDesign, find_states
from morphoscale.analysis.embedding import draw_snippets, fit_snippet_space
from morphoscale.api.embedding import Embedding
from morphoscale.api.states import States
from morphoscale.api.tables import cell_tables
from morphoscale.arrays import Floats, Ints
from morphoscale.embed.atlas import Atlas
from morphoscale.embed.neighbours import NeighbourIndex
from morphoscale.embed.settings import SpaceSettings

SEEDS = 40
CONDITIONS = ["control"] * 3 + ["fast"] * 3
FAST = np.eye(3) + 8 * (SWITCHING - np.eye(3))


def screen(kind: str, seed: int = 0, cells: int = 30, frames: int = 48) -> pd.DataFrame:
    """Six wells. Only "switching" has cells that switch, eight times as often in `fast`."""
    rng, wells = np.random.default_rng(seed), []
    shape = (frames, cells, 2)
    frame, label = np.indices(shape[:2]).reshape(2, -1)
    for number, condition in enumerate(CONDITIONS, 1):
        matrix = np.eye(3) if kind != "switching" else FAST if condition == "fast" else SWITCHING
        hidden = markov_chain(matrix, frames, cells, rng)
        looks = LOOKS[hidden] + rng.normal(0, 0.3, shape[1:])
        if kind in ("continuum", "swaps"):
            looks = wander(0.97 if kind == "continuum" else 1, shape, rng)
        places = rng.uniform(0, 500, shape[1:]) + rng.normal(0, 0.3, shape)
        values = np.dstack([places, looks + rng.normal(0, 0.3, shape), hidden])
        if kind == "swaps":
            values = np.take_along_axis(values, _swapped(places, rng)[..., None], axis=1)
        table = pd.DataFrame(values.reshape(-1, 5), columns=["y", "x", *FEATURES, "hidden"])
        links = {"parent_frame": frame - 1, "parent_label": label + 1}
        wells.append(table.assign(well=f"A{number:02}", frame=frame, label=label + 1, **links))
    return pd.concat(wells, ignore_index=True)


def wander(memory: float, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    values = rng.normal(size=shape)
    for frame in range(1, len(values)):
        values[frame] = memory * values[frame - 1] + np.sqrt(1 - memory**2) * values[frame]
    return values


def _swapped(places: Floats, rng: np.random.Generator) -> Ints:
    """The cell that each track is on, if one link in 100 leads to the nearest other cell."""
    on = np.tile(np.arange(places.shape[1]), (len(places), 1))
    for frame, track in np.argwhere(rng.random(on.shape) < 0.005):
        here = places[frame, on[frame]]
        other = np.argsort(np.linalg.norm(here - here[track], axis=1))[1]
        on[frame:, [track, other]] = on[frame:, [other, track]]
    return on


def plate(**columns: Any) -> PlateDesign:
    wells = [f"A{number:02}" for number in range(1, 7)]
    return PlateDesign(pd.DataFrame({"well": wells, "condition": CONDITIONS} | columns))


def flat_embedding(cells: pd.DataFrame, features: list[str], length: int = 8) -> Embedding:
    """With principal components for a map. States owe it nothing, and UMAP would take longest."""
    tables = cell_tables(cells, features)
    space = fit_snippet_space(tables, features, SpaceSettings(length=length), 0)
    vectors = draw_snippets(tables, space, 200, 0).vectors
    places = np.pad(vectors, ((0, 0), (0, 1)))[:, :2].copy()
    return Embedding(space, Atlas(NeighbourIndex.of(vectors), places, places[::10], np.nan))


def states_of(cells: pd.DataFrame, design: PlateDesign | None = None, **options: Any) -> States:
    return find_states(cells, flat_embedding(cells, FEATURES), design or plate(), **options)


def measure() -> dict[str, Counter[str]]:
    results: dict[str, Counter[str]] = {}
    for kind in ("continuum", "swaps", "lasting", "switching"):
        counts = results[kind] = Counter(seeds=SEEDS)
        for seed in range(SEEDS):
            states = states_of(cells := screen(kind, seed))
            counts.update(states.table("verdicts").query("passed")["topic"])
            counts[f"{states.model and states.model.basis}, {len(states.table('states'))}"] += 1
            if kind == "switching":
                counts.update(_score_rates(states, cells))
    return results


def _score_rates(states: States, cells: pd.DataFrame) -> dict[str, int]:
    found = states.transform(cells)["state"]
    hidden = pd.crosstab(found, cells["hidden"].astype(int)).idxmax(axis=1)
    rates = states.table("transitions").query("condition != '(all)' and from_state != to_state")
    pairs = hidden[rates["from_state"]], hidden[rates["to_state"]]
    true = np.where(rates["condition"] == "fast", FAST[pairs], SWITCHING[pairs])
    many = rates["count"] >= 200
    return {
        "intervals": len(rates),
        "intervals that cover": int(np.sum((rates["low"] <= true) & (true <= rates["high"]))),
        "rates from 200 switches": int(many.sum()),
        "those within 15%": int(np.sum(many & (abs(rates["rate_per_frame"] / true - 1) <= 0.15))),
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
