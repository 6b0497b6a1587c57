"""What the shipped weights are shown: real fields, and fields made from them or from nothing."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from multiprocessing import get_context
from pathlib import Path
from typing import Literal

import numpy as np
import torch

from morphoscale.arrays import Floats, Labels
from morphoscale.segment.examples import IMAGE, cell_tiles, draw_shares
from morphoscale.segment.prepare import clean
from morphoscale.segment.scores import consecutive
from training.crowding import crowded
from training.datasets import Field
from training.layouts import SHAPE, add_round_cells, sheet, spindles
from training.optics import photograph
from training.packing import read_fields
from training.rendering import measured_delay, phase_delay

WORKING_PX = 30.0
LOOKS = 3
"""Images rendered of each layout. Its flows cost as much as an image, and are shared."""
LAYOUTS_IN_A_LOT = 16
"""A lot is one core's job, and has its own seed."""

_fields = cache(read_fields)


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
    Source("usiigaci", "crowded", 4, 256),
    Source("usiigaci", "bright", 9, 384),
    Source("usiigaci", "rendered", 15, 512),
    Source("incucyte", "real", 10),
    Source("incucyte", "crowded", 7, 448),
    Source("incucyte", "bright", 2, 176),
    Source("incucyte", "rendered", 5, 192),
    Source("cellapp", "real", 4),
    Source("cellapp", "crowded", 1, 96),
    Source("a549", "real", 1.5),
    Source("a549", "crowded", 1.5, 128),
    Source("brifiseg", "real", 1),
    Source("brifiseg", "crowded", 1, 64),
    Source("qpi", "real", 2.5),
    Source("qpi", "crowded", 1, 96),
    Source("qpi", "reimaged", 3.75, 96),
    Source("cellphe", "real", 1),
    Source("cellphe", "reimaged", 1.25, 64),
    Source("suspension", "real", 3.5),
    Source("suspension", "crowded", 1, 240),
)


def training_set(work: Path) -> tuple[Floats, Floats]:
    """All tiles, and the share of the draws that each gets, from the packed fields in `work`."""
    lots = {source: range(max(1, source.layouts // LAYOUTS_IN_A_LOT)) for source in SOURCES}
    with ProcessPoolExecutor(None, get_context("spawn"), torch.set_num_threads, (1,)) as pool:
        made = {s: [pool.submit(_lot, work, s, lot) for lot in lots[s]] for s in SOURCES}
    tiles, shares = [], []
    for source in SOURCES:
        some = [np.load(lot.result(), mmap_mode="r") for lot in made[source]]
        # The empty tiles among the rendered ones are there on purpose.
        odds = [np.ones(len(t)) if source.use == "rendered" else draw_shares(t) for t in some]
        shares += [source.share / len(some) * each / each.sum() for each in odds]
        tiles += some
    return np.concatenate(tiles), np.concatenate(shares)


def _lot(work: Path, source: Source, number: int) -> Path:
    name = f"{source.dataset}-{source.use}-{number}"
    if not (path := work / f"{name}.npy").exists():
        rng = np.random.default_rng(list(name.encode()))
        fields = _fields(work / f"{source.dataset}.tif")
        shuffled = [fields[i] for i in rng.permutation(len(fields))]
        np.save(path, np.concatenate(list(_tiles(source, shuffled, rng))))
    return path


def _tiles(source: Source, fields: Sequence[Field], rng: np.random.Generator) -> Iterator[Floats]:
    if source.use == "real":
        return (cell_tiles(f.image, f.labels, f.known, f.diameter_px) for f in fields)
    crowds = crowded(fields, rng, bright=source.use == "bright")
    if source.use == "rendered":
        return chain.from_iterable(_rendered(crowds, rng) for _ in range(LAYOUTS_IN_A_LOT))
    made = islice(crowds, LAYOUTS_IN_A_LOT)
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
