"""What each well contributes to the screen: the sums of its profile, and events by frame."""

from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import CellTables, Sums, as_cells, cell_columns
from morphoscale.analysis.frame_times import FrameTimes
from morphoscale.arrays import Floats
from morphoscale.design.plate_design import PlateDesign, well_keys
from morphoscale.embed.scaling import Scaling
from morphoscale.embed.space import SnippetSpace
from morphoscale.keys import IMAGING_COLUMNS, FieldKey
from morphoscale.readouts import lineages
from morphoscale.readouts.noise import step_sums
from morphoscale.screen.columns import Columns
from morphoscale.screen.hits import Calls, call_hits
from morphoscale.screen.imaging import find_artefacts, imaging_sums
from morphoscale.screen.jitter import TRIAL_AMOUNT, Jitter, trial_noise
from morphoscale.screen.profile import Profiler, ProfileSums, snippet_variance
from morphoscale.screen.quality import count_events
from morphoscale.screen.timing import Timing
from morphoscale.screen.well_model import WellModel
from morphoscale.screen.well_profiles import Profiles
from morphoscale.track.motion import motion_features

SAMPLED_FIELDS = 16
"""Those that give the spread of snippets, and the profile's response to localisation noise."""
_STEP_SUMS = ["pairs", "products", "power", "squares", "net"]


@dataclass(frozen=True)
class ScreenSums:
    """They owe nothing to the plate map."""

    wells: list[tuple[str, str]]
    arrays: dict[str, Floats]
    """With a row for each well, the members of `ProfileSums`, the sums of its steps and its
    `imaging`. For the run, each column's `noise_slope`, and each period's `onset_frame` and
    `onset_h`. Empty if there are no snippets."""
    scaling: Scaling | None

    @cached_property
    def columns(self) -> Columns:
        return Columns.of(self.scaling) if self.scaling else Columns.plain(1)

    def call(self, design: PlateDesign, model: WellModel) -> Calls:
        """Test the design's `compared` wells under a model of them."""
        wells, artefacts = design.compared, []
        if self.scaling:
            artefacts = find_artefacts(self._of(wells, "imaging"), self.scaling, self.columns)
        return call_hits(model, self.profiles(wells), self.columns, artefacts, self.jitter(wells))

    def profiles(self, wells: pd.DataFrame) -> Profiles:
        if not self.arrays:
            return Profiles.plain(np.full((len(wells), 1), np.nan))
        return Profiles.of(ProfileSums(*(self._of(wells, m.name) for m in fields(ProfileSums))))

    def jitter(self, wells: pd.DataFrame) -> Jitter | None:
        if not self.arrays:
            return None
        return Jitter({n: self._of(wells, n) for n in _STEP_SUMS}, self.arrays["noise_slope"])

    def _of(self, wells: pd.DataFrame, name: str) -> Floats:
        """The rows of one of the `arrays` for a table's wells; 0 for a well with no cells."""
        rows, values = {well: row for row, well in enumerate(self.wells)}, self.arrays[name]
        values = np.concatenate([values, np.zeros_like(values[:1])])
        return values[[rows.get(key, -1) for key in well_keys(wells)]]


@dataclass(frozen=True)
class _WellSums(Sums):
    profile: ProfileSums
    steps: "pd.Series[Floats]"
    imaging: Floats
    noise_shift: Floats
    """What added noise did to the sums of the profile, and last, the number of snippets."""


def sum_profiles(
    tables: CellTables,
    space: SnippetSpace | None,
    times: FrameTimes,
    dosing_time_h: float | None = None,
    window_h: tuple[float, float] | None = None,
) -> ScreenSums:
    """The map has no part in them, so hits cannot move with its settings."""
    if space is None:
        return ScreenSums([], {}, None)
    scaling, timing = space.scaling, Timing.of(times.times_h, space.length, dosing_time_h, window_h)
    columns = list(dict.fromkeys([*cell_columns(scaling.features), *lineages.COLUMNS]))
    columns += [name for name in IMAGING_COLUMNS if name not in columns]
    sample = replace(tables, keys=tables.keys[:: -(-len(tables.keys) // SAMPLED_FIELDS)])
    variances = pd.DataFrame(sample.map(partial(_variance, scaling, space.length), columns))
    spread = np.sqrt(variances.where(variances > 0).median().fillna(np.inf).to_numpy())
    profiler = Profiler(scaling, space.length, timing, spread)
    work = {key: partial(_sum_field, profiler, key in sample.keys) for key in tables.keys}

    rows, shift = [], np.zeros(1)
    for well in tables.sum_by_well(work, columns):
        rows.append(asdict(well.profile) | dict(well.steps[_STEP_SUMS], imaging=well.imaging))
        shift = shift + well.noise_shift
    arrays = {name: np.stack([row[name] for row in rows]) for name in rows[0]}
    arrays["noise_slope"] = shift[:-1] / max(shift[-1], 1) / TRIAL_AMOUNT
    arrays |= {"onset_frame": timing.onsets, "onset_h": times.hours(timing.onsets)}
    return ScreenSums([keys[0][:2] for keys in tables.wells], arrays, scaling)


def frame_events(tables: CellTables, n_frames: dict[str, int]) -> pd.DataFrame:
    """The key of each frame, and the counts of `count_events`. `n_frames` is by plate."""
    work = {key: partial(_count_events, n_frames[key.plate]) for key in tables.keys}
    return pd.concat(tables.map(work, cell_columns()), ignore_index=True)


def _variance(scaling: Scaling, length: int, key: FieldKey, table: pd.DataFrame) -> Floats:
    cells = as_cells(key, table, scaling.features)
    return snippet_variance(cells, table["frame"].to_numpy(), scaling, length)


def _sum_field(
    profiler: Profiler, add_noise: bool, key: FieldKey, table: pd.DataFrame
) -> _WellSums:
    features, frame = profiler.scaling.features, table["frame"].to_numpy()
    cells, steps = as_cells(key, table, features), step_sums(table)
    sums = profiler.sum(cells, frame)
    shift = np.zeros(sums.t.shape[1] + 1)
    if add_noise and steps["squares"][0] > 0:
        position = lineages.Lineages.of(table).position
        errors = np.random.default_rng(len(table)).normal(size=position.shape)
        errors *= trial_noise(position, cells.previous)
        motion = motion_features(position + errors, cells.previous, frame)
        values = cells.values.copy()
        for name in motion.keys() & features:
            values[:, features.index(name)] = motion[name]
        noisier = profiler.sum(replace(cells, values=values), frame)
        shift = np.r_[np.sum(noisier.t - sums.t, axis=0), sums.m.sum()]
    return _WellSums(sums, pd.Series(steps), imaging_sums(table, profiler.timing), shift)


def _count_events(n_frames: int, key: FieldKey, table: pd.DataFrame) -> pd.DataFrame:
    events = count_events(table, n_frames)
    return pd.DataFrame(key._asdict() | {"frame": np.arange(n_frames), **events})
