import numpy as np
import pandas as pd
import pytest
import tifffile
from pandas.testing import assert_frame_equal
from skimage.measure import regionprops_table

import morphoscale as ms
from benchmarks.walkers import walks
from morphoscale.store.location import Location
from morphoscale.store.models import read_space
from tests.track.test_drift import film


def test_a_runs_tracks_and_readouts_are_those_of_its_cells(finished):
    run = ms.open(finished.out)
    cells, units = run.cells(), run.manifest.model_dump(include={"interval_min", "pixel_size_um"})
    tracks = run.tracks().compute().reset_index(drop=True)
    assert_frame_equal(ms.measure_tracks(cells.compute(), **units), tracks, check_dtype=False)
    assert len(tracks) == len(cells[["well", "track_id"]].drop_duplicates())
    found = ms.measure_readouts(cells, ms.PlateDesign(run.table("wells")), **units)
    for name in found.tables:
        ours, theirs = (each.table(name) for each in (found, run))
        if "readout" in ours:
            ours, theirs = (t.query("readout != 'confluence'") for t in (ours, theirs))
        ours, theirs = (table.reset_index(drop=True) for table in (ours, theirs))
        assert_frame_equal(ours, theirs, check_dtype=False, obj=name)


def test_area_and_confluence_are_those_of_the_masks(finished):
    run = ms.open(finished.out)
    values = run.table("well_readouts").query("well == 'A01'").set_index("readout")["value"]
    assert values["confluence"] == pytest.approx(np.mean(run.labels("A01").compute() > 0))
    whole = run.cells().compute().query("well == 'A01' and not on_edge")
    area = whole["area_px"].mean() * (run.manifest.pixel_size_um or 1) ** 2
    assert values["area"] == pytest.approx(area)


def test_in_a_table_a_common_course_is_migration_and_a_jump_is_not(tmp_path, client):
    cells = walks(np.random.default_rng(0), 60, 30, noise=0.2, speed=0.3, flow=2)
    cells["y"] += 60 * (cells["frame"] > 15)
    table = cells[["frame", "y", "x"]].assign(track=cells["label"])
    table.to_csv(tmp_path / "tracks.csv", index=False)
    settings = {"embed.length": 40}
    options = {"settings": settings, "until": "analyze", "client": client, "progress": False}
    run = ms.run(tmp_path / "tracks.csv", tmp_path / "out", **options)
    values = run.table("readouts").set_index("readout")["value"]
    assert values["speed"] == pytest.approx(2, rel=0.05)
    assert values["directedness_x"] > 0.95


def test_in_images_cells_that_crawl_one_way_are_directed():
    images, labels = map(np.stack, zip(*film(np.zeros((8, 2)), 30, migration=(0, -3)), strict=True))
    places = [regionprops_table(each, properties=["label", "centroid"]) for each in labels]
    cells = pd.concat(pd.DataFrame(each).assign(frame=t) for t, each in enumerate(places))
    cells = cells.rename(columns={"centroid-0": "y", "centroid-1": "x"})
    readouts = ms.measure_readouts(cells.merge(ms.track_cells(images, labels))).table("readouts")
    assert readouts.set_index("readout").loc["directedness_x", "value"] < -0.85


def test_markers_are_readouts_and_enter_the_snippets_only_if_asked(experiment):
    for file in sorted(experiment.masks.iterdir()):
        stain = 100 + 50 * (tifffile.imread(file) > 0) * (2 if "_A2_" in file.name else 1)
        tifffile.imwrite(experiment.images / file.name.replace("phase", "red"), np.uint8(stain))
    for as_features in (False, True):
        settings = {"markers.enabled": True, "markers.as_features": as_features, "embed.length": 3}
        run = experiment.run(settings, until="analyze")
        assert ("marker_red" in read_space(Location(run.path)).scaling.features) == as_features
    assert run.table("well_readouts").query("readout == 'marker_red'")["value"].tolist() == [
        50,
        100,
    ]
    assert set(run.tracks()["mean_marker_red"].compute().dropna()) == {50, 100}
    for file in experiment.files("*red*01h*"):
        file.unlink()
    with pytest.raises(ms.InputError, match='many have no "red"'):
        experiment.run(settings)


def test_a_pilots_hits_claim_no_change(finished):
    assert ms.open(finished.out).table("hit_details")["changed_readouts"].tolist() == [""]
