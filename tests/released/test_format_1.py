"""What release 0.1.0 wrote opens whole, and its runs go on."""

import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
import zarr
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

import morphoscale as ms
from morphoscale.cli.app import app
from morphoscale.keys import KEY_COLUMNS
from morphoscale.segment.scores import match_outlines

KEY = list(KEY_COLUMNS)


@pytest.fixture
def released(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("name", ["from-masks", "segmented"])
def test_a_run_opens_whole_and_is_left_as_it_is(released, name):
    folder = released / name
    before, run = contents(folder), ms.open(folder)
    assert run.tables == sorted(file.stem for file in folder.glob("results/*.csv"))
    for table in run.tables:
        written = pd.read_csv(folder / f"results/{table}.csv")
        numbers = written.select_dtypes("number").dropna(axis=1, how="all")
        assert run.table(table).shape == written.shape
        np.testing.assert_allclose(
            run.table(table)[list(numbers)].astype(float), numbers, rtol=1e-6
        )
    cells, snippets = run.cells().compute().reset_index(drop=True), run.snippets().compute()
    for group in folder.glob("tables/*"):
        plain, ours = pd.read_parquet(group), snippets if group.name == "snippets" else cells
        assert_frame_equal(ours[list(plain)].reset_index(drop=True), plain, check_dtype=False)
    states = pd.read_csv(folder / "results/microstates.csv")["state"]
    assert snippets["state"].tolist() == states[snippets["microstate"]].tolist()
    drifted = cells.merge(run.table("frames")[[*KEY[:-1], "drift_y", "drift_x"]])
    units = run.manifest.model_dump(include={"interval_min", "pixel_size_um"})
    tracks = run.tracks().compute().reset_index(drop=True)
    assert_frame_equal(tracks, ms.measure_tracks(drifted, **units), check_dtype=False)
    stored = zarr.open_group(folder / "plates/plate-1.ome.zarr/A/02/1", mode="r")
    np.testing.assert_array_equal(run.labels("A02"), stored["labels/cells/0"][:, 0])
    images = tifffile.imread(sorted(released.glob("screen/images/*GFP_A2_*")))
    np.testing.assert_array_equal(run.movie("A02", channel="GFP"), images)
    assert run.figure("cell_counts").axes
    assert "<td>drug</td>" in run._repr_html_()
    checked = CliRunner().invoke(app, ["status", name, "--verify"])
    assert "Every file is there and whole." in checked.output
    assert contents(folder) == before


def test_a_run_goes_on_without_copying_its_images_again(released, client):
    def copies():
        return {file: file.stat().st_mtime_ns for file in released.glob("from-masks/**/1/0/c.*")}

    old, before = ms.open("from-masks"), copies()
    old_cells = old.cells().compute()
    options = {"masks": "screen/masks", "plate_map": "screen/plate_map.csv", "client": client}
    options |= {"settings": old.manifest.settings | {"cluster": {}}, "progress": False}
    ms.run("screen/images", "from-masks", until="ingest", **options)
    assert len(before) == 8
    assert copies() == before
    with pytest.warns(UserWarning, match="belongs to earlier"):
        assert len(ms.open("from-masks").table("hits")) == 1
    resumed = ms.resume("from-masks", until="analyze", client=client, progress=False)
    fresh = ms.run("screen/images", "fresh", until="analyze", **options)
    assert (resumed.tables, resumed.outdated) == (fresh.tables, [])
    for name in fresh.tables:
        assert_frame_equal(resumed.table(name), fresh.table(name), obj=name)
    # The VAEs' file is the release's too, so the codes are as they were.
    columns = [*KEY, "zernike_2_0", "marker_GFP", "mask_code_0", "texture_code_0"]
    assert_frame_equal(resumed.cells()[columns].compute(), old_cells[columns], atol=1e-4)


def test_a_forgotten_option_is_refused_there_too(released, client):
    with pytest.raises(ms.InputError, match=r"(?s)no --masks.*28 frames"):
        ms.run("screen/images", "from-masks", plate_map="screen/plate_map.csv", client=client)


def test_a_run_serves_as_a_reference(released, client):
    settings = {"embed.reference": "segmented"}
    options = {"masks": "screen/masks", "until": "analyze", "client": client, "progress": False}
    run = ms.run("screen/images", "new", settings=settings, **options)
    assert run.table("states")["name"].equals(ms.open("segmented").table("states")["name"])


def test_a_trained_segmenter_still_finds_the_cells(released):
    movie, truth = (
        ms.read_movie(f"screen/{name}", "A01").compute() for name in ("images", "masks")
    )
    labels = ms.segment_cells(movie, model="segmenter.safetensors")
    assert match_outlines(labels[3], truth[3].astype(np.uint32)).f1 == 1
