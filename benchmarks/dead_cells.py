"""The live/dead route on simulated screens: sort one's crops by the truth, and flag another."""

import json
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
import PIL.Image

import morphoscale as ms
from morphoscale.commands.crops_to_sort import write_crops
from morphoscale.commands.train_dead import train_classifier
from morphoscale.keys import FieldKey
from morphoscale.latent.sorting import Origin
from morphoscale.simulate.screen import write_screen
from morphoscale.simulate.settings import ScreenSpec
from morphoscale.store.folder import RunFolder
from morphoscale.store.location import Location

KEY = ["well", "field", "frame", "label"]


def run_screen(screen: Path, seed: int, until: str, **latent: Any) -> tuple[ms.Run, pd.DataFrame]:
    write_screen(screen, ScreenSpec(wells=4, fields=2, frames=24, size=(384, 448), seed=seed))
    options: dict[str, Any] = {"masks": screen / "masks", "workers": 1, "progress": False}
    run = ms.run(
        screen / "images", screen / "out", settings={"latent": latent}, until=until, **options
    )
    return run, pd.read_parquet(screen / "truth" / "cells.parquet")


def sort_crops(folder: Path, truth: pd.DataFrame) -> None:
    """Move every crop into live/ or dead/, as a user who makes no mistakes would."""
    dead = {
        (str(FieldKey(cell.plate, cell.well, cell.field)), cell.frame, cell.label)
        for cell in truth[truth["dead"]].itertuples()
    }
    for file in sorted(folder.glob("*.png")):
        with PIL.Image.open(file) as image:
            origin = Origin.model_validate_json(image.info["morphoscale"])
        is_dead = (origin.field, origin.frame, origin.label) in dead
        file.rename(folder / ("dead" if is_dead else "live") / file.name)


def f1(cells: pd.DataFrame) -> float:
    found = (cells["dead"] & cells["flagged"]).sum()
    return round(float(2 * found / (cells["dead"].sum() + cells["flagged"].sum())), 3)


def measure() -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        first, truth = run_screen(root / "first", 0, "track")
        write_crops(RunFolder(Location.of(first.path)), root / "crops", count=1000, seed=0)
        sort_crops(root / "crops", truth)
        n_dead = len(list((root / "crops" / "dead").iterdir()))
        trained = train_classifier(root / "crops", root / "dead.safetensors", steps=2000, seed=0)
        second, truth = run_screen(root / "second", 1, "encode", dead_model=str(trained.model))
        flags = second.cells()[[*KEY, "dead", "on_edge"]].compute()
    cells = flags.rename(columns={"dead": "flagged"}).merge(truth, on=KEY)
    return {
        "dead_among_1000_sorted": n_dead,
        "validation_f1": round(trained.f1, 3),
        "cells": len(cells),
        "dead": int(cells["dead"].sum()),
        "f1": f1(cells),
        "f1_of_whole_cells": f1(cells[~cells["on_edge"]]),
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=1))
