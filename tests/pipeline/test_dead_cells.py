import shutil

import pandas as pd
import PIL.Image
import pytest
from typer.testing import CliRunner

import morphoscale as ms
from benchmarks.dead_cells import KEY, f1, sort_crops
from morphoscale.cli.app import app
from morphoscale.latent.sorting import read_sorted
from morphoscale.simulate.screen import write_screen
from morphoscale.simulate.settings import ScreenSpec


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture(scope="module")
def screen(tmp_path_factory, client):
    """A tracked screen of the toxic well alone, with its crops sorted by the truth."""
    folder = tmp_path_factory.mktemp("dying") / "screen"
    write_screen(folder, ScreenSpec(wells=4, fields=3, frames=12, cells=24, size=(256, 288)))
    for file in folder.glob("*/*_A[123]_*"):
        file.unlink()
    run(folder, client, until="track")
    assert "Wrote 600 crops" in command(
        "crops", folder / "out", "-o", folder / "crops", "--count", 600
    )
    sort_crops(folder / "crops", pd.read_parquet(folder / "truth/cells.parquet"))
    return folder


def run(folder, client, **options):
    options |= {"masks": folder / "masks", "client": client, "progress": False}
    return ms.run(folder / "images", folder / "out", **options)


@pytest.mark.slow
def test_sorted_crops_train_a_classifier_whose_dead_cells_leave_the_snippets(screen, client):
    model = screen / "dead.safetensors"
    assert "Held out: 1 of 3 fields" in command(
        "train", screen / "crops", "-o", model, "--steps", 200
    )
    settings = {"latent.dead_model": str(model), "embed.length": 2}
    done = run(screen, client, settings=settings, until="analyze")
    flags = done.cells()[[*KEY, "dead", "on_edge"]].compute().rename(columns={"dead": "flagged"})
    cells = flags.merge(pd.read_parquet(screen / "truth/cells.parquet"), on=KEY)
    assert f1(cells[~cells["on_edge"]]) > 0.85
    in_snippets = done.snippets().compute().merge(flags, on=KEY)
    assert len(in_snippets) > 100
    assert not in_snippets["flagged"].any()
    assert done.table("frame_qc")["n_dead"].sum() == flags["flagged"].sum()


def test_sorted_work_is_never_overwritten(screen):
    with pytest.raises(ms.InputError, match="is not empty"):
        command("crops", screen / "out", "-o", screen / "crops")
    with pytest.raises(ms.InputError, match="exists already"):
        command("train", screen / "crops", "-o", screen / "plate_map.csv")


def test_edited_or_too_few_crops_are_refused(screen, tmp_path):
    folder = shutil.copytree(screen / "crops", tmp_path / "crops")
    first, *others = (folder / "dead").iterdir()
    PIL.Image.new("L", (64, 64)).save(first)
    with pytest.raises(ms.InputError, match=f"{first.name} is not a crop as"):
        read_sorted(folder)
    for file in others[2:]:
        file.unlink()
    with pytest.raises(ms.InputError, match="dead holds 3 crops"):
        read_sorted(folder)
