"""What a report is made from, and the choices that all its sections share."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from morphoscale.config import Settings
from morphoscale.design.plate_design import PlateDesign, treatment_names, well_names
from morphoscale.embed.scaling import Scaling
from morphoscale.keys import POOLED, TREATMENT
from morphoscale.readouts.units import Units
from morphoscale.report import words
from morphoscale.report.units import Unit
from morphoscale.store.manifest import Manifest

ALL = "all cells"
MOST_SHOWN = 8
"""Conditions that get panels of their own."""
MOST_HITS = 200
"""Hits that get a card."""
_MOST_FEATURES = 5
_CONTINUUM = "The cells form a continuum"


@dataclass(frozen=True)
class Picture:
    jpeg: bytes
    caption: str


@dataclass(frozen=True)
class HitPictures:
    control: Picture
    treated: Picture
    caption: str
    has_ribbons: bool = False
    """Whether each cell has its past states below it."""


@dataclass(frozen=True)
class ClusterPictures:
    cells: Sequence[Picture] = ()
    shapes: Sequence[Picture] = ()
    """Decoded, above real cells; as are the `textures`."""
    textures: Sequence[Picture] = ()


@dataclass(frozen=True)
class Pictures:
    """Real cells. From a table of tracks, their paths stand in for images."""

    hits: Mapping[int, HitPictures] = field(default_factory=dict)
    """By their rows in `hit_details`."""
    wells: Mapping[tuple[str, str], Sequence[Picture]] = field(default_factory=dict)
    overlays: Sequence[Picture] = ()
    states: Mapping[int, Sequence[Picture]] = field(default_factory=dict)
    trajectories: Sequence[Picture] = ()
    """One for each of `ReportData.trajectories`."""
    landmarks: Sequence[tuple[Picture, float, float]] = ()
    """Snippets from across the map, each with its position there."""
    track_lengths: pd.DataFrame = field(default_factory=pd.DataFrame)
    """frames, n_tracks: over one field of each pictured well."""
    clusters: ClusterPictures = ClusterPictures()


@dataclass(frozen=True)
class ReportData:
    manifest: Manifest
    settings: Settings
    table: Callable[[str], pd.DataFrame]
    """A results table by name; one with no rows or columns if the run has none."""
    control: str | None
    length: int | None
    """Frames in a snippet; None if the run has no model."""
    simulated: bool = False
    scaling: Scaling | None = None
    pictures: Pictures = field(default_factory=Pictures)

    @property
    def has_images(self) -> bool:
        return self.manifest.channel is not None

    @property
    def diameter_px(self) -> float:
        """Of a typical cell; NaN for a table of tracks."""
        calibration = self.manifest.calibration
        return float(calibration["features"]["cell_diameter_px"]) if calibration else math.nan

    @cached_property
    def wells(self) -> pd.DataFrame:
        """The wells table, with each well's condition and dose as one `name`."""
        wells = PlateDesign(self.table("wells"), self.control).treated
        names = treatment_names(wells)
        return wells.assign(name=names if self.manifest.plate_map or names.nunique() > 1 else ALL)

    @cached_property
    def conditions(self) -> pd.DataFrame:
        """condition, dose, name and a distinct short label: the control, hits, then the others."""
        kept = self.wells[self.wells["excluded"] == ""]
        table = kept.drop_duplicates(TREATMENT)[[*TREATMENT, "name"]].assign(hit=False, effect=0.0)
        if len(hits := self.table("hits")):
            hits = hits.sort_values("hit", ascending=False, kind="stable").drop_duplicates(
                TREATMENT
            )
            table = table[[*TREATMENT, "name"]].merge(
                hits[[*TREATMENT, "hit", "effect"]], how="left", on=TREATMENT
            )
        order = table.assign(control=table["condition"] == self.control, hit=table["hit"].eq(True))
        table = order.sort_values(
            ["control", "hit", "effect", *TREATMENT], ascending=[False, False, False, True, True]
        )
        labels = table["name"].map(words.label)
        repeat = labels.groupby(labels).cumcount()
        labels = labels.where(repeat == 0, labels + " #" + (repeat + 1).astype(str))
        return table[[*TREATMENT, "name"]].assign(label=labels).reset_index(drop=True)

    @cached_property
    def hits(self) -> pd.DataFrame:
        """The rows of `hit_details` that get a card, the largest effect first."""
        details = self.table("hit_details")
        return details[details["hit"]].head(MOST_HITS) if len(details) else details

    def rows(self, name: str, most: int = MOST_SHOWN) -> pd.DataFrame:
        """A table's rows for the leading conditions. `label` is a category for each of them."""
        if (name, most) not in self._rows:
            self._rows[name, most] = self.labelled(self.table(name), most)
        return self._rows[name, most].copy(deep=False)

    @cached_property
    def _rows(self) -> dict[tuple[str, int], pd.DataFrame]:
        return {}

    def labelled(self, table: pd.DataFrame, most: int = MOST_SHOWN) -> pd.DataFrame:
        if table.empty:
            return table
        shown = self.conditions.head(most)
        labels = pd.Categorical(shown["label"], shown["label"])
        # The cells' own `label` is of no use to a chart.
        others = table.drop(columns="label", errors="ignore")
        return shown[TREATMENT].assign(label=labels).merge(others, on=TREATMENT)

    def pooled(self, name: str) -> pd.DataFrame:
        """A table's rows for the whole run."""
        table = self.table(name)
        return table[table["condition"] == POOLED] if len(table) else table

    def names(self, table: pd.DataFrame, suffix: str = "") -> list[str]:
        """The full name of each row's condition and dose."""
        keys = table[[column + suffix for column in TREATMENT]].set_axis(TREATMENT, axis=1)
        known = self.wells.drop_duplicates(TREATMENT)
        return list(keys.merge(known, how="left", on=TREATMENT)["name"].fillna(ALL))

    def well_names(self, table: pd.DataFrame) -> list[str]:
        return list(well_names(table, among=self.wells))

    def limit(self, most: int = MOST_SHOWN) -> str:
        """A sentence on which conditions a chart leaves out; empty if it has all."""
        if (total := len(self.conditions)) <= most:
            return ""
        which = "the control and the strongest effects" if self.control else "the first by name"
        return f" Shown: {most} of {total:,} conditions, {which}. results/ has them all."

    @cached_property
    def states(self) -> dict[int, str]:
        """Each state's label, which always holds its number."""
        table = self.table("states")
        return {
            state: name if name == f"state {state}" else f"{state}: {words.label(name)}"
            for state, name in zip(table.get("state", []), table.get("name", []), strict=True)
        }

    @cached_property
    def feature_scales(self) -> dict[str, tuple[float, float]]:
        """Each feature's mean and standard deviation over all cells."""
        if (scaling := self.scaling) is None:
            return {}
        return dict(zip(scaling.features, zip(scaling.mean, scaling.sd, strict=True), strict=True))

    def state_features(self, state: int) -> pd.DataFrame:
        """The rows of that table by which a state is shown, its description's first."""
        table = self.table("state_features")
        rows = table[table["state"] == state].dropna(subset="difference_sd")
        return rows.drop_duplicates("description").head(_MOST_FEATURES)

    @property
    def is_continuum(self) -> bool:
        """Whether the states are arbitrary cuts. Only the verdict says so whatever the dynamics."""
        return bool(self.table("verdicts")["sentence"].str.startswith(_CONTINUUM).any())

    @cached_property
    def has_rates(self) -> bool:
        table = self.table("transitions")
        return len(table) > 0 and bool(table["rate_per_frame"].notna().any())

    @cached_property
    def trajectories(self) -> list[pd.DataFrame]:
        """Single cells to show: four at most, from as many conditions as can be."""
        table = self.table("trajectories")
        if table.empty:
            return []
        shown = self.conditions.head(MOST_SHOWN).reset_index(names="place")
        rows = shown[[*TREATMENT, "name", "place"]].merge(table, on=TREATMENT)
        return [cell for _, cell in rows.groupby(["trajectory", "place"])][:4]

    def unit(self, length: int = 0, time: int = 0) -> Unit:
        """Of a quantity with these powers, in µm and hours as far as the run knows them."""
        units = Units(self.manifest.pixel_size_um, self.manifest.interval_min)
        return Unit(units.factor(length, time), units.name(length, time))

    @property
    def clock(self) -> tuple[str, str]:
        """The column that holds time, and the title of its axis."""
        return ("time_h", "time (h)") if self.manifest.interval_min else ("frame", "time (frames)")

    def duration(self, frames: float) -> str:
        minutes = self.manifest.interval_min
        if not minutes:
            return f"{words.number(frames)} {'frame' if frames == 1 else 'frames'}"
        span = frames * minutes
        return f"{words.number(span)} min" if span < 120 else f"{words.number(span / 60)} h"
