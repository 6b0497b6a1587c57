"""The inputs of `interfaces`. Each large one is at least ten times the small one.

| | Small | Large |
|---|---|---|
| `images` | HaCaT's last 48 frames as 4 wells | simulated: 24 wells of 16 frames, 640 px square |
| `movie` | HaCaT's last 12 frames | CellPhe's 150 frames |
| `tracks.csv` | muscle stem cells: 4 fields of 6 wells | all fields of 20 wells |
| `wells.csv` | half a plate of a drug screen | all 6 plates |
| `counts.csv` | one plate of growth curves | all 16 |
"""

import os
import shutil
from pathlib import Path

import pandas as pd


def lay_out(folder: Path, size: str) -> None:
    data, is_small = Path(os.environ["MORPHOSCALE_DATA"]), size == "small"
    hacat = sorted((data / "microscopes/hacat_movie/images").iterdir())
    (folder / "movie").mkdir(parents=True)
    for file in hacat[-12:] if is_small else (data / "cellphe/images").iterdir():
        shutil.copy(file, folder / "movie")
    wells = _cut_into_wells(hacat[-48:], folder) if is_small else _simulate(folder)
    wells.to_csv(folder / "map.csv", index=False)
    wells.assign(well=wells["well"].to_numpy()[::-1]).to_csv(folder / "other-map.csv", index=False)

    tracks = pd.read_csv(data / "heteromotility/musc.csv.gz", dtype={"experiment": str})
    tracks = tracks[tracks["experiment"] == "20160626"]
    if is_small:
        tracks = tracks.query("well.str[1:] < '05' and field <= 4")
    tracks.to_csv(folder / "tracks.csv", index=False)
    for name, screen, n_wells in (("wells", "plates_pearson", 148), ("counts", "plates_hts007", 0)):
        table = pd.read_csv(data / f"screens/{screen}/{name}.csv.gz")
        mapped = pd.read_csv(data / f"screens/{screen}/plate_map.csv")
        if is_small:
            mapped = mapped[mapped["plate"] == mapped["plate"][0]][: n_wells or None]
        mapped.to_csv(folder / f"{name}-map.csv", index=False)
        table.merge(mapped[["plate", "well"]]).to_csv(folder / f"{name}.csv", index=False)


def _cut_into_wells(frames: list[Path], folder: Path) -> pd.DataFrame:
    wells = ["A01", "A02", "B01", "B02"]
    (folder / "images").mkdir()
    for number, file in enumerate(frames):
        well, frame = divmod(number, len(frames) // len(wells))
        shutil.copy(file, folder / f"images/{wells[well]}_t{frame:02}.png")
    return pd.DataFrame({"well": wells, "condition": ["control", "drug", "drug", "control"]})


def _simulate(folder: Path) -> pd.DataFrame:
    from morphoscale.simulate.screen import write_screen
    from morphoscale.simulate.settings import ScreenSpec

    write_screen(folder / "screen", ScreenSpec(wells=24, fields=1, frames=16, cells=120, seed=7))
    (folder / "screen/images").rename(folder / "images")
    return pd.read_csv(folder / "screen/plate_map.csv")
