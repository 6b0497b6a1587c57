"""A randomised plate map, in which no treatment leans to a row, a column or the edge."""

import numpy as np
import pandas as pd

from morphoscale.arrays import Ints
from morphoscale.design.wells import well_name
from morphoscale.errors import InputError
from morphoscale.screen.places import plate_patterns
from morphoscale.wording import counted

FORMATS = {
    6: (2, 3),
    12: (3, 4),
    24: (4, 6),
    48: (6, 8),
    96: (8, 12),
    384: (16, 24),
    1536: (32, 48),
}
MOST_WELLS = 200_000
_SWEEPS = 3


def lay_out(
    treatments: pd.DataFrame,
    control: str,
    *,
    replicates: int,
    controls: int | None,
    wells: int,
    margin: int,
    seed: int,
) -> pd.DataFrame:
    """plate, well and the columns of `treatments`, on as few plates as hold them.

    Each plate has the same number of `controls`: unless given, an eighth of it at least, and all
    the wells that are left. The outermost `margin` rings of a plate of `wells` stay empty.
    """
    if wells not in FORMATS:
        raise InputError(f"A plate has {', '.join(map(str, FORMATS))} wells, not {wells}.")
    n_rows, n_columns = (max(side - 2 * margin, 0) for side in FORMATS[wells])
    size, needed = n_rows * n_columns, len(treatments) * replicates
    room = size - (controls or max(size // 8, 2))
    if room < 1:
        raise InputError(f"The controls leave none of the plate's {counted(size, 'well')} free.")
    if needed > MOST_WELLS:
        raise InputError(f"That is {needed:,} wells, and a map may have {MOST_WELLS:,}.")
    rng, n_plates = np.random.default_rng(seed), -(-needed // room)
    dealt = np.repeat(rng.permutation(len(treatments)), replicates)
    table = pd.concat([treatments, pd.DataFrame({"condition": [control]})], ignore_index=True)
    names = [well_name(*np.add(place, margin)) for place in np.ndindex(n_rows, n_columns)]
    plates = []
    for plate in range(n_plates):
        own = dealt[plate::n_plates]
        own = np.r_[own, np.full(controls or size - -(-needed // n_plates), len(treatments))]
        placed = _balanced(
            rng.permutation(np.pad(own, (0, size - len(own)), constant_values=-1)), n_rows, rng
        )
        rows = table.reindex(placed).reset_index(drop=True)
        plates.append(pd.DataFrame({"plate": plate + 1, "well": names}).join(rows)[placed >= 0])
    return pd.concat(plates, ignore_index=True)


def _balanced(treatment: Ints, n_rows: int, rng: np.random.Generator) -> Ints:
    """Swap wells while that brings the treatments' means of the plate's patterns nearer to 0."""
    terms = np.hstack(list(plate_patterns(n_rows, len(treatment) // n_rows).values()))
    kinds, group, sizes = np.unique(treatment, return_inverse=True, return_counts=True)
    alike, each = terms @ terms.T, np.arange(len(group))
    pull = alike @ np.eye(len(kinds))[group]
    for well in np.concatenate([rng.permutation(each) for _ in range(_SWEEPS)]):
        own, apart = group[well], alike[well, well] + alike.diagonal() - 2 * alike[well]
        change = (2 * (pull[:, own] - pull[well, own]) + apart) / sizes[own]
        change += (2 * (pull[well, group] - pull[each, group]) + apart) / sizes[group]
        other = np.where(group == own, 0, change).argmin()
        if change[other] < -1e-9 and group[other] != own:
            pull[:, [own, group[other]]] += np.outer(alike[other] - alike[well], [1, -1])
            group[[well, other]] = group[[other, well]]
    return np.asarray(kinds[group])
