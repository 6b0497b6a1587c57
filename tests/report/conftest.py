from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import morphoscale as ms
from morphoscale.config import Settings
from morphoscale.report.data import ReportData
from morphoscale.store.location import Location
from morphoscale.store.models import read_space

AWKWARD = '=1+1 <img src=x onerror="document.title=1"> $a_{b$ 細胞'
"""A formula, markup, broken mathtext, and letters that matplotlib's fonts lack."""
WELLS = {
    **dict.fromkeys(["A01", "A02", "A03", "A04"], ("control", np.nan, 1.0)),
    **dict.fromkeys(["B01", "B02"], (AWKWARD, np.nan, 4.0)),
    "B03": ("inert", np.nan, 1.0),
    "B04": ("inert", np.nan, 1.0),
    **{f"C0{n + 1}": ("drug", 10.0 ** (n - 2), 1 + 1.5 / (1 + 10.0 ** (2 - n))) for n in range(5)},
}
"""Each well's condition, dose and speed."""


@pytest.fixture(scope="session")
def awkward():
    return AWKWARD


@pytest.fixture(scope="session")
def tracks_run(tmp_path_factory, client):
    """A screen from a table, with a frame every 20 min: cells switch between two sizes."""
    folder, rng = tmp_path_factory.mktemp("tracks"), np.random.default_rng(0)
    track, frame = np.indices((10, 18))
    parts = []
    for well, (_, _, speed) in WELLS.items():
        y, x = rng.uniform(0, 200, (2, 10, 1)) + rng.normal(0, speed, (2, 10, 18)).cumsum(axis=2)
        large = (track + (rng.random(track.shape) < 0.06).cumsum(axis=1)) % 2
        columns = {"track": track, "frame": frame, "y": y, "x": x}
        columns["size"] = 10 * large + rng.normal(0, 0.5, track.shape)
        parts.append(pd.DataFrame({k: v.ravel() for k, v in columns.items()}).assign(well=well))
    pd.concat(parts).to_csv(folder / "tracks.csv", index=False)
    rows = [(well, condition, dose) for well, (condition, dose, _) in WELLS.items()]
    pd.DataFrame(rows, columns=["well", "condition", "dose"]).to_csv(
        folder / "map.csv", index=False
    )
    settings = {
        "table.features": ["size"],
        "embed.length": 3,
        "embed.n_neighbors": 10,
        "states.count": 3,
        "states.names": {"1": "<b>small</b>"},
        "screen.positive_control": AWKWARD,
        "screen.exclude": {"B04": "a bubble <here>"},
    }
    return ms.run(
        folder / "tracks.csv",
        folder / "out",
        plate_map=folder / "map.csv",
        interval_min=20,
        pixel_size_um=0.5,
        settings=settings,
        client=client,
        progress=False,
    )


@pytest.fixture(scope="session")
def findings_of(tracks_run):
    """The findings of that run, with some tables replaced."""
    manifest = tracks_run.manifest
    own = {name: tracks_run.table(name) for name in tracks_run.tables}
    settings, scaling = (
        Settings.model_validate(manifest.settings),
        read_space(Location.of(tracks_run.path)).scaling,
    )
    base = ReportData(manifest, settings, own.get, "control", 3, scaling=scaling)

    def findings_of(**tables):
        return replace(base, table=lambda name: (own | tables).get(name, pd.DataFrame()))

    return findings_of
