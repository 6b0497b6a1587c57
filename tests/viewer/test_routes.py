"""What the server says of a run, against what `Run` reads from it."""

import io
import json
import os
import tarfile
from pathlib import Path
from urllib.error import HTTPError

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from PIL import Image
from skimage.measure import block_reduce, points_in_poly

import morphoscale as ms
from morphoscale.keys import FieldKey
from morphoscale.report import words
from morphoscale.report.style import state_colour
from morphoscale.store import shard
from morphoscale.store.folder import RunFolder
from morphoscale.store.frame_array import FrameRecord
from morphoscale.store.layout import Layout
from morphoscale.store.location import Location
from morphoscale.store.manifest import Manifest

KEY = FieldKey("1", "A02", 1)
FIELD = KEY._asdict()
UNFINISHED = {"completed": [], "groups": [], "tables": {}}


def frame_of(server, frame, **params):
    content = server.read("api/cells", **FIELD, frame=frame, **params)
    at = 4 + int.from_bytes(content[:4], "little")
    header = json.loads(content[4:at])
    found = header["about"]
    for name, (dtype, size) in header["arrays"].items():
        found[name] = np.frombuffer(content, dtype, size, at := at + -at % 4)
        at += found[name].nbytes
    return found


def picture(server, path, **params):
    content = server.read(f"api/{path}", **FIELD, **params)
    return np.asarray(Image.open(io.BytesIO(content)), float) if content else None


def refusal(server, path, **params):
    with pytest.raises(HTTPError) as raised:
        server.read(f"api/{path}", **FIELD | params)
    with raised.value as response:
        return response.code, json.load(response)["detail"]


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def test_a_picture_is_the_frame_between_black_and_white(served, screen_run):
    image = screen_run.movie("A02")[3].compute().astype(float)
    black, white = np.percentile(image, [1, 99])
    grey = np.interp(image, (black, white), (0, 255))
    limits = {"frame": 3, "black": black, "white": white}
    part = picture(served, "image", top=32, left=64, bottom=96, right=999, **limits)
    assert np.abs(part - grey[32:96, 64:]).mean() < 4 < np.abs(part - grey[33:97, 64:]).mean()
    halved = np.interp(block_reduce(image, 2, np.mean), (black, white), (0, 255))
    assert np.abs(picture(served, "image", step=2, **limits) - halved).mean() < 4


def test_a_frame_has_the_runs_masks_cells_and_features_in_real_units(served, screen_run):
    found, labels = frame_of(served, 5, value="area_px"), screen_run.labels("A02")[5].compute()
    cells = screen_run.field_cells(KEY).query("frame == 5")
    for name in ("label", "track_id", "state", "y", "x"):
        np.testing.assert_allclose(found[name], cells[name], rtol=1e-6)
    np.testing.assert_allclose(found["value"], np.bincount(labels.ravel())[cells["label"]] * 0.25)
    assert ["area_px", "area (µm²)", 0.25] in served.get("api/field", **FIELD)["features"]
    middles, drawn = 2 * np.argwhere(labels >= 0) + 1, np.zeros(labels.size, np.uint32)
    polygons = np.split(found["border_vertex"].reshape(-1, 2), found["border_first"][1:-1])
    for label, polygon in zip(found["border_label"], polygons, strict=True):
        drawn[points_in_poly(middles, polygon)] ^= label
    np.testing.assert_array_equal(drawn, labels.ravel())


def test_a_tail_is_the_track_without_the_stages_drift(served, screen_run):
    found, cells = frame_of(served, 6, tail=3), screen_run.field_cells(KEY)
    drift = cells[["drift_y", "drift_x"]].to_numpy()
    assert np.ptp(drift, axis=0).max() > 1
    cells[["y", "x"]] += drift - drift[cells["frame"] == 6][0]
    places = cells.set_index(["track_id", "frame"])[["y", "x"]]
    tails = found["tail"].reshape(-1, 4, 2)
    whole = [n for n, track in enumerate(found["track_id"]) if (track, 3) in places.index]
    assert len(whole) > 8
    for n in whole:
        expected = places.loc[found["track_id"][n]].loc[[6, 5, 4, 3]]
        np.testing.assert_allclose(tails[n], expected, atol=1e-3)
    assert np.isnan(frame_of(served, 1, tail=3)["tail"].reshape(-1, 4, 2)[:, 2:]).all()


def test_a_cells_life_is_its_track_as_the_run_measures_it(served, screen_run):
    cells, tracks = screen_run.field_cells(KEY), screen_run.tracks().compute()
    track = tracks.query("well == 'A02' and mother == 0").nlargest(1, "path_length").iloc[0]
    own = cells[cells["track_id"] == track["track_id"]]
    first = own.iloc[0]
    life = served.get(
        "api/cell", **FIELD, frame=first["frame"], label=first["label"], trace="length_px"
    )
    assert life["line"]["label"] == own["label"].tolist()
    assert life["traces"][0]["title"] == "cell length (µm)"
    np.testing.assert_allclose(life["traces"][0]["values"], own["length_px"] / 2)
    assert ["Speed", f"{words.number(track['speed'])} µm/h"] in life["facts"]
    snippets = own[["frame", "label"]].merge(screen_run.field_snippets(KEY), how="left")
    np.testing.assert_allclose(np.array(life["line"]["umap_1"], float), snippets["umap_1"])


def test_a_portrait_has_the_one_cell_in_its_states_colour(served, screen_run):
    cell = screen_run.field_cells(KEY).query("state == 2").iloc[0]
    params = cell[["frame", "label", "y", "x", "state"]].to_dict()
    pixels = picture(served, "portrait", side=64, black=0, white=4000, **params)
    outline = np.argwhere(np.abs(pixels / 255 - to_rgb(state_colour(2))).max(axis=2) < 0.15)
    assert len(outline) > 100
    assert np.ptp(outline, axis=0).max() < len(pixels) / 64 * (cell["length_px"] * 1.3 + 4)


def test_each_point_of_a_plot_is_a_cell_of_the_condition(served, screen_run, awkward):
    sample = served.get("api/points", across="area_px", up="umap_2", treatment=awkward)
    points = pd.DataFrame(sample["points"])
    assert sorted(well for _, well, _ in sample["fields"]) == ["A02", "A04"]
    for number, own in points.groupby("key"):
        key = FieldKey(*sample["fields"][number])
        stored = screen_run.field_cells(key).merge(screen_run.field_snippets(key))
        np.testing.assert_array_equal(own[["frame", "label"]], stored[["frame", "label"]])
        np.testing.assert_allclose(own[["across", "up"]], stored[["area_px", "umap_2"]] * [0.25, 1])


@pytest.mark.parametrize(
    ("path", "params", "words"),
    [
        ("field", {"well": "H12"}, "has no plate 1, well H12"),
        ("field", {"plate": "../../screen"}, "has no plate ../../screen"),
        ("well", {"well": "H12"}, "no well H12"),
        ("cells", {"frame": 8}, "frames 0 to 7"),
        ("cells", {"frame": -1}, "frames 0 to 7"),
        ("cells", {"frame": 0, "step": 3}, "power of two"),
        ("cells", {"frame": 0, "top": 300}, "sides of 1 to"),
        ("cells", {"frame": 0, "value": "well"}, 'no feature "well"'),
        ("contrast", {"channel": "GFP"}, 'no channel "GFP"'),
        ("cell", {"frame": 0, "label": 9999}, "no measured cell 9999"),
        ("range", {"name": "mass"}, 'no feature "mass"'),
        ("points", {"treatment": "tea"}, "no cells there"),
    ],
)
def test_what_the_run_lacks_is_refused_in_words(served, path, params, words):
    status, text = refusal(served, path, **params)
    assert status == 400
    assert words in text


def test_a_damaged_shard_is_named_and_not_shown(serve, run_copy):
    file = next(run_copy.glob("plates/*/A/02/1/0/c.0.*"))
    content = bytearray(file.read_bytes())
    content[500] ^= 1
    file.write_bytes(content)
    server = serve(run_copy)
    status, text = refusal(server, "image", frame=0, black=0, white=1)
    assert (status, text.startswith(f"{file} is damaged")) == (500, True)
    file.unlink()
    status, text = refusal(serve(run_copy), "image", frame=1, black=0, white=1)
    assert (status, text.startswith(f"{file} is missing")) == (500, True)


def test_a_frame_that_is_stored_in_tiles_is_put_together(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(shard, "_WHOLE_FRAME_PX", 64)
    monkeypatch.setattr(shard, "_TILE_PX", 32)
    folder = RunFolder(Location.of(tmp_path))
    folder.save(Manifest(fields=[KEY], channel="phase"))
    store = folder.field(KEY)
    store.lay_out(Layout((0,), 1, (101, 90), ("phase",), ("uint8",), "phase"))
    ramp = np.add(*np.indices((101, 90), np.uint8))
    store.images.write_block(0, {0: ""}, [(0, FrameRecord(), ramp)])
    found = picture(serve(tmp_path), "image", frame=0, top=20, step=2, black=0, white=255)
    np.testing.assert_allclose(found, block_reduce(ramp[20:100], 2, np.mean), atol=2)


def test_a_run_that_is_still_going_shows_what_each_field_has_finished(serve, run_copy):
    folder = RunFolder(Location.of(run_copy))
    whole = folder.manifest()
    folder.save(whole.model_copy(update=UNFINISHED))
    later = ["records/*/A02_1.layout*", "records/*/A02_1.image*", "records/*/A02_1.labels*"]
    later += ["tables/features/*/A02*", "tables/links/*/A02*"]
    held = [{file: file.read_bytes() for file in run_copy.glob(pattern)} for pattern in later]
    for file in (file for files in held for file in files):
        file.unlink()
    server = serve(run_copy)

    def advance():
        for file, content in held.pop(0).items():
            file.write_bytes(content)
        folder.progress.write_json({"ingest": {"unit": "frames", "total": 9, "done": len(held)}})
        assert "What is finished is shown" in server.get("api/status")["notices"][0]
        return frame_of(server, 2)

    assert len(server.get("api/run")["wells"]) == 4
    assert "not yet begun" in refusal(server, "field")[1]
    assert advance()["absence"] == "The run has not reached this frame."
    assert picture(server, "image", frame=2, black=0, white=1) is None
    assert (advance()["absence"], len(frame_of(server, 2)["border_label"])) == ("", 0)
    assert picture(server, "image", frame=2, black=0, white=1) is not None
    assert (len(advance()["border_label"]) > 0, len(frame_of(server, 2)["label"])) == (True, 0)
    measured = advance()
    assert (len(measured["label"]) > 0, measured["track_id"].any()) == (True, False)
    assert server.get("api/cell", **FIELD, frame=2, label=measured["label"][0])["track"] == 0
    tracked = advance()
    assert (tracked["track_id"].all(), tracked["state"].any()) == (True, False)

    # New masks leave the tables behind, until those are made again.
    masks = next(run_copy.glob("plates/*/A/02/1/labels/cells/0/c.0.*"))
    os.utime(masks, (0, folder.progress.fs.modified(folder.progress.url).timestamp() + 5))
    assert len(frame_of(serve(run_copy), 2)["label"]) == 0
    folder.save(whole)
    assert server.get("api/status")["notices"] == []
    assert frame_of(server, 2)["state"].any()


def test_a_run_of_the_first_release_opens_whole_and_is_left_as_it_is(serve, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "released/format-1.tar.xz") as archive:
        own = [member for member in archive if member.name.startswith("from-masks")]
        archive.extractall(tmp_path, own, filter="data")
    before, run = contents(tmp_path), ms.open(tmp_path / "from-masks")
    server, snippets = serve(run.path), run.field_snippets(KEY).query("frame == 5")
    found = frame_of(server, 5, tail=2)
    states = dict(zip(found["label"], found["state"], strict=True))
    assert [states[label] for label in snippets["label"]] == snippets["state"].tolist() != []
    assert len(server.get("api/run")["states"]) == len(run.table("states"))
    assert [row["name"] for row in server.get("api/hits")["rows"]] == ["drug"]
    assert server.get("api/well", plate="1", well="A02")["control"][1] in ("A01", "A03")
    assert server.get("api/cell", **FIELD, frame=5, label=found["label"][0])["facts"]
    assert server.get("api/points")["axes"] == ["umap_1", "umap_2"]
    assert server.get("api/map")["count"]
    stain = picture(server, "image", frame=5, channel="GFP", black=0, white=255)
    assert np.abs(stain - run.movie("A02", channel="GFP")[5].compute()).mean() < 1
    assert contents(tmp_path) == before


def test_a_run_on_s3_looks_like_one_on_disk_even_before_its_end(bucket, serve, served, screen_run):
    folder = RunFolder(Location.of(f"{bucket}/viewed"))
    for pattern in ("plates/*/A/02/**/c.*", "records/*/A02*", "tables/[fl]*/*/A02*"):
        for file in sorted(Path(screen_run.path).glob(pattern)):
            name = file.relative_to(screen_run.path).as_posix()
            (folder.root / name).write_bytes(file.read_bytes())
    folder.save(screen_run.manifest.model_copy(update=UNFINISHED))
    servers = serve(folder.root.url), served
    images = (picture(each, "image", frame=4, black=0, white=4000) for each in servers)
    np.testing.assert_array_equal(*images)
    there, here = (frame_of(each, 4, tail=2, value="elongation") for each in servers)
    for name in ("border_vertex", "track_id", "tail", "value"):
        np.testing.assert_array_equal(there[name], here[name])
