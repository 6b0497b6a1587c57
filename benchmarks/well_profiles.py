"""Well profiles made in memory, from simulated cells without pixels or from tracked positions."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby

import numpy as np
import pandas as pd

from morphoscale.embed.census import take_census
from morphoscale.embed.scaling import Scaling
from morphoscale.embed.settings import SpaceSettings
from morphoscale.embed.snippets import Cells, in_memory
from morphoscale.embed.space import fit_space
from morphoscale.keys import FieldKey
from morphoscale.screen.profile import Profiles, sum_snippets
from morphoscale.simulate.culture import grow, truth_table
from morphoscale.simulate.looks import Look
from morphoscale.simulate.plate import Well
from morphoscale.simulate.settings import ScreenSpec
from morphoscale.track.links import previous_rows
from morphoscale.track.motion import motion_features
from morphoscale.track.names import MOTION


@dataclass(frozen=True)
class Measured:
    wells: pd.DataFrame
    """plate and well, a row for each of the profiles."""
    profiles: Profiles
    scaling: Scaling


def simulated_fields(spec: ScreenSpec, wells: Sequence[Well]) -> dict[FieldKey, pd.DataFrame]:
    """The true cells of one plate, named after its seed, with the stage's drift removed."""
    fields = {}
    for well in wells:
        for field in range(1, spec.fields + 1):
            snapshots = list(grow(spec, well, field))
            cells = truth_table(snapshots)
            cells[["y", "x"]] += np.array([shot.drift for shot in snapshots])[cells["frame"]]
            fields[FieldKey(str(spec.seed), well.name, field)] = cells
    return fields


def measure_wells(
    fields: Mapping[FieldKey, pd.DataFrame], appearance: Sequence[str] = Look._fields
) -> Measured:
    """Scale and profile the fields as a run with default settings would."""
    settings, features = SpaceSettings(), dict.fromkeys(appearance, 0) | MOTION
    cells = [_cells(key, fields[key], list(features)) for key in sorted(fields)]
    each = in_memory(cells)
    scaling = fit_space(each, take_census(each, settings.length), features, settings, 0).scaling
    sums = {
        well: reduce(operator.add, (sum_snippets(c, scaling, settings.length) for c in of_well))
        for well, of_well in groupby(cells, lambda field: field.key[:2])
    }
    wells = pd.DataFrame(list(sums), columns=["plate", "well"])
    return Measured(wells, Profiles.of(list(sums.values())), scaling)


def _cells(key: FieldKey, table: pd.DataFrame, features: list[str]) -> Cells:
    previous = previous_rows(table)
    motion = motion_features(table[["y", "x"]].to_numpy(float), previous, table["frame"].to_numpy())
    values = table.assign(**motion)[features].to_numpy(np.float32)
    return Cells(key, values, previous, np.ones(len(table), bool))
