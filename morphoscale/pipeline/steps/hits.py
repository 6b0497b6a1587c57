"""Quality control of frames, wells and plates, and then the hits.

The sums behind them are a step of their own, so that a changed plate map reads no cells for them.
"""

import pandas as pd

from morphoscale.analysis.hits.explanations import StateTables
from morphoscale.analysis.hits.hit_tables import hit_results
from morphoscale.analysis.hits.quality_tables import quality_results
from morphoscale.analysis.hits.sums import ScreenSums, frame_events, sum_profiles
from morphoscale.analysis.readouts.wording import lead_with_readouts
from morphoscale.pipeline.step import CELLS, Outputs, Step, StepInput
from morphoscale.results import Results
from morphoscale.store.models import read_space
from morphoscale.store.parquet import parquet_bytes, read_parquet

_SUMS, _EVENTS = "records/profiles.npz", "records/frame_events.parquet"
_SPAN = ("design.dosing_time_h", "design.window_h")


def _sum(given: StepInput) -> Outputs:
    root, cells = given.folder.root, given.cells()
    n_frames = {plate: len(times) for plate, times in given["times_by_plate"].items()}
    (root / _EVENTS).write_bytes(parquet_bytes(frame_events(cells, n_frames), {}))
    space = read_space(root) if given["space"] else None
    sums = sum_profiles(cells, space, given["times"], *(given[name] for name in _SPAN))
    (root / _SUMS).write_arrays(sums.arrays)
    return Outputs(value=sums.wells, files=[_SUMS, _EVENTS])


def _read_sums(given: StepInput) -> ScreenSums:
    root = given.folder.root
    scaling = read_space(root).scaling if given["space"] else None
    return ScreenSums(list(map(tuple, given["profiles"])), (root / _SUMS).read_arrays(), scaling)


def _quality(given: StepInput) -> Results:
    return quality_results(
        given["design.wells"],
        given.table("frames"),
        read_parquet(given.folder.root / _EVENTS),
        _read_sums(given),
        all_tracked=given.settings.track.links_all_cells,
    )


def _hits(given: StepInput) -> Results:
    tables: list[pd.DataFrame | None] = list(map(given.table, StateTables._fields))
    states = None if tables[0] is None else StateTables(*tables)
    hits = hit_results(given["design"], _read_sums(given), given.table("well_qc"), states)
    return lead_with_readouts(hits, *map(given.table, ("readouts", "stratum_readouts")))


PROFILES = Step(
    "profiles",
    "analyze",
    _sum,
    after=(*CELLS, "space", "times", "times_by_plate", *_SPAN),
    when=lambda given: given.cells().keys,
    files=(_SUMS, _EVENTS),
)
QUALITY = Step(
    "quality",
    "analyze",
    _quality,
    settings=("track.links_all_cells",),
    after=("profiles", "space", "frames_table", "design.wells"),
    when=lambda given: given.has("profiles"),
)
HITS = Step(
    "hits",
    "analyze",
    _hits,
    after=("profiles", "space", "quality", "dynamics", "readouts", "design"),
    when=lambda given: given.has("profiles"),
)
