import numpy as np
import pandas as pd
import pytest

from benchmarks.well_profiles import compared, measure_wells
from morphoscale.analysis.hits.hit_tables import hit_results
from morphoscale.design.plate_design import PlateDesign
from morphoscale.design.wells import well_name
from morphoscale.keys import FieldKey


class Bench:
    """Wells of independent cells with three features, whose effects are set one by one."""

    features = ("a", "b", "c")

    def __init__(self, seed=0):
        self.rng, self.fields, self.rows = np.random.default_rng(seed), {}, []

    def add(self, condition, wells=1, *, plate="1", dose=np.nan, columns=None, **effects):
        """Wells are numbered along rows of 24, as samples with no plate are."""
        for _ in range(wells):
            well = well_name(*divmod(sum(row["plate"] == plate for row in self.rows), 24))
            self.fields[FieldKey(plate, well, 1)] = self._cells(**effects)
            named = {"plate": plate, "well": well, "condition": condition, "dose": dose}
            self.rows.append(named | {"sample": well} | (columns or {}))
        return self

    def results(self, **settings):
        """All the tables and notes of a run."""
        design = PlateDesign(pd.DataFrame(self.rows), **settings)
        sums = measure_wells(self.fields, self.features, design.dosing_time_h, design.window_h)
        counts = {"n_cells": 30, "n_first": 30, "growth": 1.0, "dead_share": np.nan, "flags": ""}
        well_qc = design.wells[["plate", "well"]].assign(**counts)
        return hit_results(design, sums, well_qc, None)

    def details(self, **settings):
        return self.results(**settings).table("hit_details").set_index("condition")

    def call(self):
        """The design, the calls, and their table by condition."""
        design = PlateDesign(pd.DataFrame(self.rows))
        calls = compared(measure_wells(self.fields, self.features), design).parts[0].calls
        return design, calls, calls.table.set_index(design.treatments["condition"]).iloc[1:]

    def table(self):
        """All cells, as a table of tracks."""
        tables = [
            self.fields[row["plate"], row["well"], 1].assign(**row).drop(columns="sample")
            for row in self.rows
        ]
        cells = pd.concat(tables).rename(columns={"label": "track"})
        return cells.drop(columns=["parent_frame", "parent_label", "frame_focus"])

    def _cells(
        self,
        cells=30,
        frames=14,
        shift=0.0,
        memory=0.9,
        speed=1.0,
        death=0.0,
        well_sd=0.15,
        jitter=0.0,
        focus=0.3,
    ):
        """`memory` sets how fast the features change, and leaves their distribution alone.

        `shift` broadcasts over (frames, cells, features), and `speed` over (cells, 1).
        """
        rng = self.rng
        values = rng.normal(size=(frames, cells, 3))
        for frame in range(1, frames):
            values[frame] = memory * values[frame - 1] + np.sqrt(1 - memory**2) * values[frame]
        values += shift + rng.normal(0, well_sd, 3) + rng.normal(0, 0.5, (cells, 3))
        pace = speed * rng.lognormal(rng.normal(0, well_sd / 3), 0.3, (cells, 1))
        steps = pace * rng.normal(size=(frames, cells, 2))
        places = rng.uniform(100, 900, (cells, 2)) + steps.cumsum(axis=0)
        y, x = (rng.normal(places, jitter) if jitter else places).reshape(-1, 2).T
        frame, label = np.repeat(np.arange(frames), cells), np.tile(np.arange(1, cells + 1), frames)
        links = {"parent_frame": frame - 1, "parent_label": np.where(frame > 0, label, 0)}
        features = dict(zip(self.features, values.reshape(-1, 3).T, strict=True))
        table = pd.DataFrame({"frame": frame, "label": label, **links, "y": y, "x": x, **features})
        table["frame_focus"] = np.broadcast_to(focus, frames)[frame]
        alive = frame * death <= rng.exponential(size=cells)[label - 1]
        return table[alive].reset_index(drop=True)


@pytest.fixture
def bench():
    return Bench()


@pytest.fixture(scope="session")
def new_bench():
    return Bench
