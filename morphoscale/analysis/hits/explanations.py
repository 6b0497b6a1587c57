"""What stands beside a hit: what changed, in how many cells, from when, and on which plates."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from morphoscale.analysis.hits.comparisons import Part
from morphoscale.analysis.hits.sums import ScreenSums
from morphoscale.design.plate_design import PlateDesign
from morphoscale.embed.scaling import Scaling
from morphoscale.features.names import describe as describe_look
from morphoscale.keys import TREATMENT, WELL
from morphoscale.screen.changes import Measures, find_changes, state_measures
from morphoscale.screen.hits import Calls
from morphoscale.screen.response import effects_by_group, onset_periods, responding_share
from morphoscale.track.names import MOTION
from morphoscale.track.names import describe as describe_motion


class StateTables(NamedTuple):
    """The tables of the dynamics that explain a hit. They have no part in calling it."""

    states: pd.DataFrame
    well_states: pd.DataFrame
    well_transitions: pd.DataFrame


def changes_of(part: Part, scaling: Scaling | None, states: StateTables | None) -> pd.DataFrame:
    measures = [*_feature_measures(part.calls, scaling), *_state_measures(part.design, states)]
    model = replace(part.calls.model, patterns=None)
    return find_changes(model, part.calls.table["hit"].to_numpy(), measures)


def responses(calls: Calls, sums: ScreenSums) -> pd.DataFrame:
    """For each treatment that is a hit, the share of cells `responding`, and its onset."""
    hits = np.flatnonzero(calls.table["hit"])
    table = pd.DataFrame(np.nan, calls.table.index, ["responding", "onset_frame", "onset_h"])
    if len(hits):
        periods = onset_periods(calls, hits)
        onsets = [sums.arrays[name][periods] for name in ("onset_frame", "onset_h")]
        table.loc[hits] = np.column_stack([responding_share(calls)[hits], *onsets])
    return table


def replicate_effects(part: Part) -> pd.DataFrame:
    """Each hit's effect on each plate, or in each unit of `screen.replicate`."""
    design, hits = part.design, np.flatnonzero(part.calls.table["hit"])
    names = design.included.loc[design.compared_rows, design.replicate or "plate"]
    group, labels = pd.factorize(names)
    effects, counts = effects_by_group(part.calls, hits, group)
    hit, place = np.nonzero(counts)
    table = design.treatments.loc[hits[hit], TREATMENT]
    return table.assign(
        replicate=labels[place], n_wells=counts[hit, place], effect=effects[hit, place]
    )


def _feature_measures(calls: Calls, scaling: Scaling | None) -> Iterator[Measures]:
    if scaling:
        kept = np.array(scaling.features)[scaling.sd > 0].tolist()
        names = {
            name: (describe_motion if name in MOTION else describe_look)(name) for name in kept
        }
        columns = calls.columns["feature"][scaling.sd > 0]
        yield Measures("feature", names, calls.profiles.values[:, columns])


def _state_measures(design: PlateDesign, tables: StateTables | None) -> Iterator[Measures]:
    if tables is None:
        return
    states = tables.states.sort_values("state")
    wells, k = pd.MultiIndex.from_frame(design.compared[WELL]), len(states)
    shares = tables.well_states.pivot(index=WELL, columns="state", values="cell_share")
    steps = tables.well_transitions.pivot(
        index=WELL, columns=["from_state", "to_state"], values="count"
    )
    yield from state_measures(
        dict(zip(states["state"], states["name"], strict=True)),
        shares.reindex(wells).to_numpy(float),
        steps.sort_index(axis=1).reindex(wells).to_numpy(float).reshape(-1, k, k),
    )
