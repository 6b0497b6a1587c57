"""What the shipped weights are shown: real fields, and fields made from them or from nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Literal

import numpy as np

from morphoscale.arrays import Floats, Labels
from morphoscale.segment.examples import IMAGE, cell_tiles, draw_shares
from morphoscale.segment.prepare import clean
from morphoscale.segment.scores import consecutive
from training.crowding import crowded
from training.datasets import Field, training_fields
from training.layouts import SHAPE, add_round_cells, sheet, spindles
from training.optics import photograph
from training.rendering import measured_delay, phase_delay

WORKING_PX = 30.0
LOOKS = 3
"""Images rendered of each layout. Its flows cost as much as an image, and are shared."""


@dataclass(frozen=True)
class Source:
    dataset: str
    use: Literal["real", "crowded", "bright", "reimaged", "rendered"]
    share: float
    """How often it is drawn, relative to the others."""
    layouts: int = 0
    """How many are made."""


SOURCES = (
    Source("usiigaci", "real", 30),
    Source("usiigaci", "crowded", 4, 64),
    Source("usiigaci", "bright", 9, 96),
    Source("usiigaci", "rendered", 12, 130),
    Source("incucyte", "real", 10),
    Source("incucyte", "crowded", 7, 110),
    Source("incucyte", "bright", 2, 44),
    Source("incucyte", "rendered", 4, 50),
    Source("cellapp", "real", 4),
    Source("cellapp", "crowded", 1, 24),
    Source("a549", "real", 1.5),
    Source("a549", "crowded", 1.5, 30),
    Source("brifiseg", "real", 1),
    Source("brifiseg", "crowded", 1, 16),
    Source("qpi", "real", 2.5),
    Source("qpi", "crowded", 1, 26),
    Source("qpi", "reimaged", 3, 26),
    Source("cellphe", "real", 1),
    Source("cellphe", "reimaged", 1, 16),
    Source("suspension", "real", 3.5),
    Source("suspension", "crowded", 1, 60),
)

_fields = cache(training_fields)


def training_set(data: Path, work: Path, weights: Path) -> tuple[Floats, Floats]:
    """All tiles, and the share of the draws that each gets. Tiles are kept in `work`."""
    tiles, shares = [], []
    for source in SOURCES:
        name = f"{source.dataset}-{source.use}"
        if not (path := work / f"{name}.npy").exists():
            rng = np.random.default_rng(list(name.encode()))
            made = _tiles(source, _fields(data, source.dataset, weights), rng)
            np.save(path, np.concatenate(list(made)))
        tiles.append(some := np.load(path, mmap_mode="r"))
        # The empty tiles among the rendered ones are there on purpose.
        even = np.full(len(some), 1 / len(some))
        shares.append(source.share * (even if source.use == "rendered" else draw_shares(some)))
    return np.concatenate(tiles), np.concatenate(shares)


def _tiles(source: Source, fields: Sequence[Field], rng: np.random.Generator) -> Iterator[Floats]:
    if source.use == "real":
        return (cell_tiles(f.image, f.labels, f.known, f.diameter_px) for f in fields)
    crowds = crowded(fields, rng, bright=source.use == "bright")
    if source.use == "rendered":
        return chain.from_iterable(_rendered(crowds, rng) for _ in range(source.layouts))
    made = islice(crowds, source.layouts)
    if source.use == "reimaged":
        return chain.from_iterable(_reimaged(field, rng) for field in made)
    return (cell_tiles(f.image, f.labels, f.known, WORKING_PX) for f in made)


def _reimaged(field: Field, rng: np.random.Generator) -> Iterator[Floats]:
    delays = [measured_delay(field.image, field.labels, rng) for _ in range(LOOKS)]
    return _photographs(field, delays, rng)


def _rendered(crowds: Iterator[Field], rng: np.random.Generator) -> Iterator[Floats]:
    labels, first_round = _layout(crowds, rng)
    delays = [phase_delay(labels, first_round, rng) for _ in range(LOOKS)]
    return _photographs(Field(delays[0], labels, np.ones(SHAPE, bool)), delays, rng)


def _layout(crowds: Iterator[Field], rng: np.random.Generator) -> tuple[Labels, int]:
    """Outlines, and the number of the first cell that is round."""
    empty = np.zeros(SHAPE, np.uint32)
    kinds = {"real": 0.2, "sheet": 0.36, "spindles": 0.17, "clumps": 0.1, "round": 0.12, "no": 0.05}
    match rng.choice(list(kinds), p=list(kinds.values())):
        case "real":
            spread = consecutive(next(crowds).labels)
        case "sheet":
            spread = sheet(rng)
        case "spindles":
            spread = spindles(rng)
        case "clumps":
            return sheet(rng, rounded=True), 1
        case "round":
            count = int(10 ** rng.uniform(0.7, 2.4))
            return add_round_cells(empty, count, rng.uniform(12, 17), rng), 1
        case _:
            return empty, 1
    rounded = add_round_cells(spread, rng.poisson(rng.uniform(2, 20)), rng.uniform(6, 12), rng)
    return rounded, int(spread.max()) + 1


def _photographs(
    field: Field, delays: Sequence[Floats], rng: np.random.Generator
) -> Iterator[Floats]:
    targets = cell_tiles(field.image, field.labels, field.known, WORKING_PX)
    for delay in delays:
        tile, image = targets.copy(), clean(photograph(delay, field.labels > 0, rng))
        tile[:, IMAGE] = image / (np.abs(image).max() or 1)
        yield tile
