"""Named sums for each well, beside a bounded sample of cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import CellTables
from morphoscale.arrays import Floats
from morphoscale.keys import FieldKey

SAMPLE_SIZE = 20_000
MAP_BINS = 20**2


@dataclass(frozen=True)
class FieldSums:
    """Of one field; or of the run, and then each sum has a first axis of wells."""

    sums: dict[str, Floats]
    sample: pd.DataFrame

    def __add__(self, other: "FieldSums") -> "FieldSums":
        sums: dict[str, Floats] = {
            name: values + other.sums[name] for name, values in self.sums.items()
        }
        return FieldSums(sums, pd.concat([self.sample, other.sample]))


def sum_wells(
    tables: CellTables,
    work: Callable[[int, FieldKey, pd.DataFrame], FieldSums],
    columns: Sequence[str],
) -> FieldSums:
    """`work` is told how many of a field's cells it may add to the sample."""
    share = SAMPLE_SIZE / len(tables.wells)
    jobs = {key: partial(work, int(share / len(well)) + 1) for well in tables.wells for key in well}
    wells = list(tables.sum_by_well(jobs, columns))
    sums = {name: np.stack([well.sums[name] for well in wells]) for name in wells[0].sums}
    return FieldSums(sums, pd.concat([well.sample for well in wells], ignore_index=True))
