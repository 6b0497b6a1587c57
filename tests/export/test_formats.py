"""Each export, read back by the tool that it is for."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
import yaozarrs
import zarr
from PIL import Image, ImageColor
from typer.testing import CliRunner

import morphoscale as ms
from morphoscale.cli.app import app
from morphoscale.export import h5ad, movie
from morphoscale.keys import FieldKey
from morphoscale.report.style import state_colour

READERS = Path(sys.prefix) / "readers/bin/python"


def read_with_other_tool(code, path):
    if not READERS.exists():
        pytest.skip("needs the readers' environment, which `make test` makes")
    program = f"import json, sys\npath = sys.argv[1]\n{code}\nprint(json.dumps(result))"
    return json.loads(subprocess.check_output([READERS, "-c", program, path]).splitlines()[-1])


@pytest.fixture(scope="module")
def run(small_screen, client, tmp_path_factory):
    """One cell is lost for a frame, so that a track has a gap."""
    folder = tmp_path_factory.mktemp("export")
    (folder / "masks").mkdir()
    for number, file in enumerate(sorted((small_screen / "masks").iterdir())):
        labels = tifffile.imread(file)
        tifffile.imwrite(folder / "masks" / file.name, labels * ((number != 3) | (labels != 5)))
    (folder / "map.csv").write_text("well,condition,cells/well\nA1,control,5\nA2,=drug,5\n")
    options = {"masks": folder / "masks", "plate_map": folder / "map.csv", "until": "analyze"}
    settings = {"embed.length": 3}
    return ms.run(
        small_screen / "images", folder / "out", settings=settings, client=client, **options
    )


def export(run, format, folder, *options):
    arguments = ["export", run.path, "--format", format, "-o", str(folder), *options]
    return Path(CliRunner().invoke(app, arguments, catch_exceptions=False).output.strip())


def links(run):
    cells = run.cells().compute().query("well == 'A01'")
    linked = cells[cells["parent_frame"] >= 0]
    assert (linked["frame"] - linked["parent_frame"] > 1).any()
    return cells, linked


def test_csv_has_every_cell_with_its_state(run, tmp_path):
    table = pd.read_csv(export(run, "csv", tmp_path))
    assert table["state"].tolist() == run.cells()["state"].compute().tolist()
    assert (
        table.loc[table["microstate"] >= 0, "state"].tolist()
        == run.snippets()["state"].compute().tolist()
    )
    assert set(table["condition"]) == {"control", "'=drug"}
    cells = run.cells().compute().select_dtypes(["number", "bool"]).reset_index(drop=True)
    pd.testing.assert_frame_equal(table[cells.columns].astype(cells.dtypes), cells, rtol=1e-12)
    assert table["on_edge"].dtype == bool


def test_anndata_reads_a_balanced_sample_and_the_wells(run, tmp_path, monkeypatch):
    monkeypatch.setattr(h5ad, "MOST_CELLS", 60)
    code = """
import anndata
cells, wells = (anndata.read_h5ad(f"{path}/{name}.h5ad") for name in ("cells", "wells"))
result = {
    "counts": cells.obs["condition"].value_counts().to_dict(),
    "first": [cells.obs_names[0], cells[0, "diameter_px"].X.item()],
    "umap": cells.obsm["X_umap"].shape,
    "mean": wells["1_A02", "diameter_px"].X.item(),
}"""
    found = read_with_other_tool(code, export(run, "anndata", tmp_path))
    cells = run.cells().compute()
    _, well, _, frame, label = found["first"][0].split("_")
    first = cells.query(f"well == '{well}' and frame == {frame} and label == {label}")
    assert (found["counts"], found["umap"]) == ({"control": 30, "=drug": 30}, [60, 2])
    assert found["first"][1] == first["diameter_px"].item()
    assert found["mean"] == pytest.approx(
        cells.query("well == 'A02' and not on_edge")["diameter_px"].mean()
    )


def test_scanpy_takes_the_cells_as_they_are_and_undefined_values_stay_known(run, tmp_path):
    code = """
import os; os.environ["NUMBA_DISABLE_JIT"] = "1"  # compiling would take most of a minute
import numpy as np, scanpy as sc
cells = sc.read_h5ad(f"{path}/cells.h5ad")
sc.pp.pca(cells)
sc.pp.neighbors(cells)
measured = cells.layers["measured"]
result = {
    "linked": int((cells.obsp["connectivities"].getnnz(axis=1) > 0).sum()),
    "undefined": int(np.isnan(cells[:, "step_px"].layers["measured"]).sum()),
    "same": bool((cells.X == measured)[~np.isnan(measured)].all()),
}"""
    found = read_with_other_tool(code, export(run, "anndata", tmp_path))
    cells = run.cells().compute()
    undefined = cells["step_px"].isna().sum()
    assert undefined > 0
    assert found == {"linked": len(cells), "undefined": undefined, "same": True}


def test_geff_reads_the_same_links(run, tmp_path):
    code = """
import geff
graph, _ = geff.read(path, backend="networkx")
result = [[int(graph.nodes[n][p]) for n in e for p in ("t", "seg_id")] for e in graph.edges]"""
    edges = read_with_other_tool(code, export(run, "geff", tmp_path, "--well", "A1"))
    expected = links(run)[1][["parent_frame", "parent_label", "frame", "label"]]
    assert sorted(edges) == sorted(expected.to_numpy().tolist())


def test_traccuracy_reads_the_same_cells_and_links(run, tmp_path):
    code = """
from traccuracy.loaders import load_ctc_data
graph = load_ctc_data(path, run_checks=True).graph
where = lambda node: [round(float(graph.nodes[node][axis]), 3) for axis in "tyx"]
result = [len(graph), sorted(where(a) + where(b) for a, b in graph.edges)]"""
    n_nodes, edges = read_with_other_tool(code, export(run, "ctc", tmp_path, "--well", "A1"))
    cells, linked = links(run)
    pairs = linked.merge(
        cells, left_on=["parent_frame", "parent_label"], right_on=["frame", "label"]
    )
    expected = (
        pairs[["frame_y", "y_y", "x_y", "frame_x", "y_x", "x_x"]].round(3).to_numpy().tolist()
    )
    assert n_nodes == len(cells)
    np.testing.assert_allclose(edges, sorted(expected), atol=2e-3)


@pytest.mark.parametrize("n_states", [6, 20])
def test_the_movie_outlines_each_cell_in_its_legends_colour(run, tmp_path, monkeypatch, n_states):
    key = FieldKey("1", "A01", 1)
    cells = run.field_cells(key).assign(
        state=lambda c: (c["label"] + 3 * c["frame"]) % n_states + 1
    )
    states = pd.DataFrame({"state": range(1, n_states + 1), "name": ""})
    table = type(run).table
    monkeypatch.setattr(movie, "annotated_cells", lambda *_: [(key, cells)])
    monkeypatch.setattr(type(run), "table", lambda r, n: states if n == "states" else table(r, n))
    with Image.open(export(run, "movie", tmp_path, "--well", "A01", "--field", "1")) as gif:
        assert gif.n_frames == 7
        for frame, shown in cells.groupby("frame"):
            gif.seek(frame)
            pixels = np.array(gif.convert("RGB"))
            legend = {state: tuple(pixels[16 + 24 * state, 18]) for state in states["state"]}
            assert legend == {state: ImageColor.getrgb(state_colour(state)) for state in legend}
            beside = pixels[:, 30:]
            drawn = set(map(tuple, beside[np.ptp(beside, axis=2) > 0]))
            assert drawn == {legend[s] for s in shown["state"] if np.ptp(legend[s])}


def test_older_viewers_get_a_valid_ome_zarr_04(run, tmp_path):
    folder = export(run, "ome-zarr-0.4", tmp_path, "--well", "A2")
    yaozarrs.validate_zarr_store(folder)
    image = zarr.open_group(folder, mode="r", zarr_format=2)
    np.testing.assert_array_equal(image["0"][:, 0], run.movie("A02").compute())
    np.testing.assert_array_equal(image["labels/cells/0"][:, 0], run.labels("A02").compute())


def test_an_export_overwrites_nothing(run, tmp_path):
    (tmp_path / "cells.csv").write_text("mine")
    with pytest.raises(ms.InputError, match=r"cells\.csv exists already"):
        export(run, "csv", tmp_path)
    assert (tmp_path / "cells.csv").read_text() == "mine"
