"""From arrays to tables with a row for each observation."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from morphoscale.design.plate_design import Group, PlateDesign


def tidy(axes: Mapping[str, ArrayLike], **values: Any) -> pd.DataFrame:
    """A row for each combination of the `axes`, over which the `values` broadcast."""
    grids = np.meshgrid(*axes.values(), indexing="ij")
    columns = dict(zip(axes, grids, strict=True)) | values
    return pd.DataFrame({k: np.broadcast_to(v, grids[0].shape).ravel() for k, v in columns.items()})


def labelled(groups: Sequence[Group], parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """The `parts`, one for each group, as one table that starts with condition and dose."""
    tables = list(parts)
    names = pd.DataFrame([(g.condition, g.dose) for g in groups], columns=["condition", "dose"])
    repeated = names.loc[names.index.repeat([len(table) for table in tables])]
    return pd.concat(
        [repeated.reset_index(drop=True), pd.concat(tables, ignore_index=True)], axis=1
    )


def by_group(design: PlateDesign, rows_of: Callable[[Group], pd.DataFrame]) -> pd.DataFrame:
    """The rows for all wells and for each condition, under their condition and dose."""
    return labelled(design.groups, map(rows_of, design.groups))
