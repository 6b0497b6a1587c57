import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

import morphoscale as ms
from morphoscale.report.notebook import charts
from tests.report.figure_units import unit_faults

KEY = ["well", "field", "frame", "label"]
TINY = {"latent.steps": 2, "latent.sample_size": 40}
MARKED = TINY | {
    "track.tracker": "lineage",
    "markers.gates.bright.above.green": 200,
    "markers.gates.nothing.above.red": 1e6,
}


def plant_markers(screen):
    """Green in every other frame, 400 in spread cells. Red in every frame, ten times the label."""
    truth = pd.read_parquet(screen / "truth" / "cells.parquet")
    files = sorted((screen / "masks").iterdir())
    for file, ((_, frame), cells) in zip(files, truth.groupby(["well", "frame"]), strict=True):
        labels = tifffile.imread(file)
        stains = {"red": 10 * labels}
        if frame % 2 == 0:
            stains["green"] = 400 * np.isin(labels, cells.loc[cells["state"] == 2, "label"])
        for name, stain in stains.items():
            target = screen / "images" / file.name.replace("phase", name)
            tifffile.imwrite(target, (100 + stain).astype(np.uint16))
    return truth


@pytest.fixture(scope="module")
def preset(small_screen, client, tmp_path_factory):
    """The preset's run, its cells beside their truth, and a way to run it again elsewhere."""
    screen = shutil.copytree(small_screen, tmp_path_factory.mktemp("upside") / "screen")
    truth = plant_markers(screen)
    (screen / "images" / "SIM_green_A1_1_00d01h00m.tif").write_bytes(b"damaged")

    def run(out, settings=MARKED, until="report"):
        options = {"masks": screen / "masks", "plate_map": screen / "plate_map.csv"}
        options |= {"preset": "upside", "client": client, "progress": False, "until": until}
        return ms.run(screen / "images", out, settings=settings, **options)

    first = run(screen / "out")
    cells = first.cells().compute().drop(columns="state")
    return first, cells.merge(truth[[*KEY, "state"]], on=KEY), run


def written(out):
    files = (file for part in ("tables", "model", "records") for file in (out / part).rglob("*.*"))
    return {
        (str(f.relative_to(out)), f.stat().st_mtime_ns)
        for f in files
        if f.stem not in ("progress", "run")
    }


def test_whole_cells_have_clusters_and_the_tables_count_them(preset):
    run, cells, _ = preset
    np.testing.assert_array_equal(cells["cluster"] == -1, cells["on_edge"])
    whole = cells[~cells["on_edge"]]
    sizes = run.table("clusters").set_index("cluster")["n_cells"]
    assert len(sizes) > 1
    assert sizes.to_dict() == whole["cluster"].value_counts().to_dict()
    make_up = run.table("cluster_make_up").query("type == 'shifted' and n_cells > 0")
    shifted = whole.loc[whole["well"] == "A02", "cluster"].value_counts()
    assert make_up.set_index("cluster")["n_cells"].to_dict() == shifted.to_dict()
    sampled = run.table("cluster_cells").merge(whole, on=KEY)
    np.testing.assert_array_equal(sampled["cluster_x"], sampled["cluster_y"])


def test_transitions_and_speeds_follow_the_links_of_the_cell_table(preset):
    run, cells, _ = preset
    whole = cells[~cells["on_edge"]]
    parents = whole[[*KEY, "cluster"]].set_axis(
        ["well", "field", "parent_frame", "parent_label", "start"], axis=1
    )
    steps = whole.merge(parents).query("frame == parent_frame + 1")
    table = run.table("cluster_transitions").query("condition == '(all)' and count > 0")
    counts = table.set_index(["from_cluster", "to_cluster"])["count"]
    assert counts.to_dict() == pytest.approx(
        steps.groupby(["start", "cluster"]).size().to_dict(), abs=1
    )
    speeds = run.table("cluster_speeds").query("condition == '(all)'")["step_px"]
    np.testing.assert_allclose(speeds, steps.groupby("start")["step_px"].mean(), rtol=1e-5)
    assert run.table("cluster_tests")["p_value"].isna().all()


def test_markers_have_their_planted_levels_and_none_where_there_is_no_image(preset):
    run, cells, _ = preset
    np.testing.assert_array_equal(cells["marker_red"], 10 * cells["label"])
    imaged = (cells["frame"] % 2 == 0) & ~((cells["well"] == "A01") & (cells["frame"] == 2))
    planted = (400 * (cells["state"] == 2)).where(imaged)
    np.testing.assert_array_equal(cells["marker_green"], planted)
    whole = cells[imaged & ~cells["on_edge"]]
    course = run.table("marker_over_time").query("condition == '(all)' and marker == 'green'")
    expected = whole.groupby("time_h")["marker_green"].mean().to_dict()
    assert course.set_index("time_h")["mean"].to_dict() == pytest.approx(expected)
    gate = run.table("marker_gates").query("condition == '(all)' and count > 0")
    spread = whole.loc[whole["state"] == 2, "cluster"].value_counts()
    assert gate.set_index("cluster")["count"].to_dict() == spread.to_dict()
    assert run.manifest.notes["markers"] == ['No cell is in the gate "nothing".']


def test_the_report_has_the_papers_figures(preset):
    page = Path(preset[0].path, "report.html").read_text(encoding="utf-8")
    titles = (
        *("The map of the codes", "Make-up of each cluster", "Clustergram"),
        *("Shape features, decoded", "Texture features, decoded", "Levels in each cluster"),
        *("Cluster make-up of each gate", "green on the map, over time", "Clusters over time"),
        *("Cluster shares in the last frame", "Speed and eccentricity"),
    )
    assert [title for title in titles if f'data-title="{title}"' not in page] == []
    own = [chart for chart in charts(preset[0]._data).values() if chart.title in titles]
    assert [fault for chart in own for fault in unit_faults(chart)[0]] == []


def test_a_second_run_does_nothing_and_a_merge_needs_no_codes_or_fit(preset, tmp_path):
    first, cells, run = preset
    out = shutil.copytree(first.path, tmp_path / "out")
    before = written(out)
    run(out)
    assert written(out) == before
    merged = run(out, MARKED | {"louvain.merge": [[1, 2]]}, until="analyze")
    changed = {name.rpartition("/")[0] for name, _ in written(out) - before}
    assert changed == {"tables/clusters/plate-1", "records/results", "records/steps"}
    clusters = merged.cells()["cluster"].compute()
    np.testing.assert_array_equal(clusters, cells["cluster"].replace(2, 1))
    assert merged.table("clusters")["communities"][0] == "1, 2"
    off = run(out, MARKED | {"louvain.enabled": False}, until="analyze")
    assert "cluster" not in off.cells().columns
    assert {"marker_over_time", "marker_levels", "clusters"} & {*off.tables} == {"marker_over_time"}


def test_stills_get_clusters_and_a_make_up_by_folder(small_screen, client, preset, tmp_path):
    for part in ("images", "masks"):
        for place, file in enumerate(sorted((small_screen / part).iterdir())[5:9]):
            (folder := tmp_path / part / "ab"[place // 2]).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder / f"picture {place}.tif")
    settings = {"input.stills": True, "latent.model": f"{preset[0].path}/model/latent.safetensors"}
    options = {"masks": tmp_path / "masks", "client": client, "progress": False}
    run = ms.run(tmp_path / "images", tmp_path / "out", settings=settings, **options)
    cells = run.cells().compute()
    assert (len(run.fields), cells["frame"].max(), cells["parent_frame"].max()) == (4, 0, -1)
    counted = run.table("cluster_make_up").groupby("type")["n_cells"].sum()
    assert counted.to_dict() == cells[cells["cluster"] > 0].groupby("plate").size().to_dict()
    assert "cluster_transitions" not in run.tables


def test_an_unknown_marker_is_refused_before_any_work(experiment):
    with pytest.raises(ms.InputError, match='the input has no marker channel "CD34"'):
        experiment.run({"markers.channels": "CD34"})
    assert not experiment.out.exists()


def test_cells_that_the_tracker_calls_dead_have_no_cluster(experiment):
    texture = np.random.default_rng(0).integers(-15, 15, (28, 28))
    for frame, file in enumerate(sorted(experiment.masks.glob("*_A1_*"))):
        size, contrast = (28, 1) if frame < 3 else (12, 3)
        image, labels = (tifffile.imread(f / file.name) for f in (experiment.images, file.parent))
        labels[np.isin(labels, labels[90:130, 90:130])] = 0
        labels[96 : 96 + size, 96 : 96 + size] = 200
        image[labels == 200] = 128 + contrast * texture[:size, :size].ravel()
        tifffile.imwrite(file, labels)
        tifffile.imwrite(experiment.images / file.name, image)
    settings = TINY | {"latent.enabled": True, "louvain.enabled": True, "track.drift": "none"}
    cells = experiment.run(settings, until="encode").cells().compute()
    corpse = cells.query("well == 'A01' and label == 200")
    assert corpse["dead"].tolist() == (corpse["cluster"] == -1).tolist() == [0, 0, 0, 1, 1, 1, 1]
