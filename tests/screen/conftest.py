import numpy as np
import pandas as pd
import pytest

from benchmarks.well_profiles import measure_wells
from morphoscale.design.plate_design import PlateDesign
from morphoscale.design.wells import well_name
from morphoscale.keys import FieldKey
from morphoscale.screen.hits import call_hits
from morphoscale.screen.profile import column_aspects


class Bench:
    """Wells of independent cells with three features, whose effects are set one by one."""

    features = ("a", "b", "c")

    def __init__(self, seed=0):
        self.rng, self.fields, self.rows = np.random.default_rng(seed), {}, []

    def add(self, condition, wells=1, *, plate="1", dose=np.nan, **effects):
        for _ in range(wells):
            well = well_name(*divmod(sum(row[0] == plate for row in self.rows), 24))
            self.fields[FieldKey(plate, well, 1)] = self._cells(**effects)
            self.rows.append((plate, well, condition, dose, ""))
        return self

    def call(self):
        """The design, the calls, and their table by condition."""
        measured = measure_wells(self.fields, self.features)
        wells = pd.DataFrame(self.rows, columns=["plate", "well", "condition", "dose", "dose_unit"])
        design = PlateDesign(measured.wells.merge(wells))
        calls = call_hits(design.model, measured.profiles, column_aspects(measured.scaling))
        return design, calls, calls.table.set_index(design.treatments["condition"]).iloc[1:]

    def table(self):
        """All cells, as a table of tracks."""
        tables = [
            self.fields[plate, well, 1].assign(plate=plate, well=well, condition=name, dose=dose)
            for plate, well, name, dose, _ in self.rows
        ]
        cells = pd.concat(tables).rename(columns={"label": "track"})
        return cells.drop(columns=["parent_frame", "parent_label"])

    def _cells(
        self, cells=30, frames=14, shift=0.0, memory=0.9, speed=1.0, death=0.0, well_sd=0.15
    ):
        """`memory` sets how fast the features change, and leaves their distribution alone."""
        rng = self.rng
        values = rng.normal(size=(frames, cells, 3))
        for frame in range(1, frames):
            values[frame] = memory * values[frame - 1] + np.sqrt(1 - memory**2) * values[frame]
        values += shift + rng.normal(0, well_sd, 3) + rng.normal(0, 0.5, (cells, 3))
        pace = speed * rng.lognormal(rng.normal(0, well_sd / 3), 0.3, (cells, 1))
        steps = pace * rng.normal(size=(frames, cells, 2))
        y, x = (rng.uniform(100, 900, (cells, 2)) + steps.cumsum(axis=0)).reshape(-1, 2).T
        frame, label = np.repeat(np.arange(frames), cells), np.tile(np.arange(1, cells + 1), frames)
        links = {"parent_frame": frame - 1, "parent_label": np.where(frame > 0, label, 0)}
        features = dict(zip(self.features, values.reshape(-1, 3).T, strict=True))
        table = pd.DataFrame({"frame": frame, "label": label, **links, "y": y, "x": x, **features})
        alive = frame * death <= rng.exponential(size=cells)[label - 1]
        return table[alive].reset_index(drop=True)


@pytest.fixture
def bench():
    return Bench()


@pytest.fixture(scope="session")
def new_bench():
    return Bench
