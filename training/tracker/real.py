"""Clips of real lineages whose licences allow fitting. They are points, and get made-up bodies."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from training.tracker.colonies import Lineage

FRAME_STEPS = {"mcf10a_ligands": (1, 1, 2), "mdck_btrack": (1, 3, 6, 10), "rpe_fucci": (1, 2, 4)}
"""Each set, and how its frames are thinned to stand for longer intervals."""
SIDE = 56.0
FRAMES = 40


@cache
def read_tracks(data: Path, name: str) -> pd.DataFrame:
    """With `track` and `parent` numbered from 1 through all wells. No parent is 0."""
    table = pd.read_csv(data / "screens" / name / "tracks.csv.gz", dtype={"track": str})
    if pd.api.types.is_numeric_dtype(table["parent"]):
        table["parent"] = table["parent"].astype("Int64").astype("string")
    track, parent = (table["well"] + "/" + table[column] for column in ("track", "parent"))
    numbers = {key: number for number, key in enumerate(track.unique(), 1)}
    return table.assign(track=track.map(numbers), parent=parent.map(numbers).fillna(0).astype(int))


def real_clip(data: Path, name: str, rng: np.random.Generator) -> Lineage:
    """A square around a random cell, for some frames around its own."""
    table = read_tracks(data, name)
    if name == "rpe_fucci":
        table = table.assign(well="one movie")
    centre, step = table.iloc[rng.integers(len(table))], rng.choice(FRAME_STEPS[name])
    first = max(centre["frame"] - FRAMES * step // 2, 0)
    frames = first + step * np.arange(FRAMES)
    cells = table[(table["well"] == centre["well"]) & table["frame"].isin(frames)]
    last = cells.loc[cells["frame"] == cells["frame"].max(), ["y", "x"]]
    spacing = np.median(KDTree(last).query(last, 2)[0][:, 1]).clip(15, 60)
    place = (cells[["y", "x"]] - centre[["y", "x"]].astype(float)) / spacing / rng.uniform(0.3, 0.6)
    born = table[table["parent"] > 0].groupby("track").first()
    age = (cells["frame"] - cells["track"].map(born["frame"])).fillna(np.inf)
    cycle = table.groupby("track").size().quantile(0.75)
    size, angle, aspect = rng.random((3, table["track"].max() + 1))[:, cells["track"]]
    cells = cells.assign(
        frame=(cells["frame"] - first) // step,
        y=place["y"] + SIDE / 2,
        x=place["x"] + SIDE / 2,
        area=(1.25 - 0.6 * np.exp(-2 * age / cycle)) * 1.6 ** (size - 0.5),
        angle=np.pi * angle + (size - 0.5) * (cells["frame"] - first) / step / 2,
        aspect=1 + aspect**2,
    )
    return Lineage(cells, born["parent"].to_dict(), SIDE, name)
