"""The readouts of public experiments, to set beside the figures that come with them."""

import tempfile
from pathlib import Path

import pandas as pd

import morphoscale as ms
from benchmarks.runs import warm_cluster
from benchmarks.tracking_data import data_folder

_SHOWN = ["condition", "readout", "unit", "value", "low", "high", "n_wells", "q_value"]
_SCREENS = {
    # The folder, its control, its pixel size and its interval.
    "screens/mcf10a_ligands": ("PBS", 1.49, 30),
    "screens/hl60_crispri": ("sgControl", 1, 0.5),
    "leukocytes": ("pbs", None, None),
    "screens/rpe_fucci": (None, None, 10),
    "screens/mdck_btrack": (None, None, None),
    "screens/fucci_positions": (None, None, None),
    "screens/macrophage_tracks": ("M0", None, None),
}


def readouts(name: str, out: Path, client: object) -> pd.DataFrame:
    """With `raw_speed`: the mean over wells of the mean step, noise and all."""
    folder, (control, pixel_size_um, interval_min) = data_folder() / name, _SCREENS[name]
    plate_map = next(folder.glob("plate_map.csv"), None)
    options = {"plate_map": plate_map, "until": "track", "client": client, "progress": False}
    run = ms.run(folder / "tracks.csv.gz", out / name, **options)
    cells, design = run.cells().compute(), ms.PlateDesign(run.table("wells"), control)
    units = {"interval_min": interval_min, "pixel_size_um": pixel_size_um}
    table = ms.measure_readouts(cells, design, **units).table("readouts")
    tracks = ms.measure_tracks(cells, **units).merge(design.wells)
    totals = tracks.groupby(["condition", "plate", "well"])[["path_length", "duration"]].sum()
    raw = (totals["path_length"] / totals["duration"]).groupby("condition").mean()
    raw_rows = raw.reset_index(name="value").assign(readout="raw_speed")
    return pd.concat([table.dropna(subset="value")[_SHOWN], raw_rows])


def growth() -> pd.DataFrame:
    folder = data_folder() / "screens/plates_hts007"
    design = ms.PlateDesign(pd.read_csv(folder / "plate_map.csv"))
    counts = pd.read_csv(folder / "counts.csv.gz").query("time_h <= 72")
    return ms.gr_values(counts, design, by="cell_line").table("gr_curves")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, warm_cluster() as cluster:
        for screen in _SCREENS:
            found = readouts(screen, Path(scratch), cluster).sort_values(["readout", "condition"])
            print(screen, found.to_string(index=False, float_format="%.3g"), sep="\n")
    print(growth().to_string(index=False, float_format="%.3g"))
