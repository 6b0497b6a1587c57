import shutil

import numpy as np
import pytest
import tifffile
import zarr
from pandas.testing import assert_frame_equal

import morphoscale as ms
from morphoscale.analysis.embedding import PLACE
from morphoscale.sources import arrivals
from morphoscale.store.models import ATLAS, SPACE, STATES
from tests.sources.making import write_zarr


@pytest.fixture
def between_listings(monkeypatch):
    """Has one of these done in each wait, and then Ctrl-C pressed."""

    def script(*events):
        coming = iter(events)

        def interrupt():
            raise KeyboardInterrupt

        monkeypatch.setattr(arrivals, "sleep", lambda _: next(coming, interrupt)())

    return script


def nothing():
    pass


def test_a_file_is_given_once_it_has_stopped_growing(tmp_path, between_listings):
    def write(name, text):
        return lambda: (tmp_path / name).write_text(text)

    write("a", "1")()
    between_listings(
        *(write("b", "1"), write("b", "12"), nothing, nothing),
        *(write("a", "12"), write("a", "123"), nothing),
    )
    coming = filter(None, arrivals.arrivals([str(tmp_path)], 0))
    sizes = [{f.name: f.stamp[0] for f in next(coming)[str(tmp_path)]} for _ in range(3)]
    assert sizes == [{"a": "1"}, {"a": "1", "b": "2"}, {"a": "3", "b": "2"}]


def test_a_watched_run_grows_with_its_folder_and_reads_no_half_written_file(
    small_screen, client, tmp_path, between_listings, capsys
):
    (images := tmp_path / "images").mkdir()
    files, seen = sorted((small_screen / "images").glob("*_A1_*"))[:5], []

    def scan(*frames):
        return lambda: [shutil.copy(files[frame], images) for frame in frames]

    def begin_frame_4():
        (images / files[4].name).write_bytes(files[4].read_bytes()[:100])

    def look():
        seen.append(ms.open(tmp_path / "out").table("frames")["status"].tolist())

    between_listings(nothing, scan(0, 1, 2, 3), begin_frame_4, lambda: (look(), scan(4)()), nothing)
    options = {"segmenter": lambda image: image < 80, "until": "track", "client": client}
    run = ms.run(images, tmp_path / "out", watch=True, **options)
    look()
    assert seen == [["ok"] * 4, ["ok"] * 5]
    assert "is empty" in capsys.readouterr().err
    where = ["frame", "label", "y", "x", "area_px"]
    whole = ms.run(images, tmp_path / "whole", **options)
    assert_frame_equal(run.cells()[where].compute(), whole.cells()[where].compute())


def test_a_watch_keeps_its_map_for_a_few_scans_and_refits_it_when_they_stop(
    small_screen, client, tmp_path, between_listings
):
    (images := tmp_path / "images").mkdir()
    files, seen = sorted((small_screen / "images").glob("*_A1_*")), []
    options = {"segmenter": lambda image: image < 80, "until": "analyze", "client": client}
    settings = {"embed.length": 2, "embed.microstates": 4, "states.count": 2}
    # Two intervals are three waits.
    options |= {"settings": settings, "interval_min": 0.25, "progress": False}

    def scan(*frames):
        return lambda: [shutil.copy2(files[frame], images) for frame in frames]

    def look():
        run = ms.open(tmp_path / "out")
        assert not run.outdated
        models = [(tmp_path / "out" / file).read_bytes() for file in (SPACE, ATLAS, STATES)]
        seen.append((models, run.snippets().compute(), run.manifest.is_provisional))

    between_listings(
        *(scan(0, 1, 2, 3), nothing, lambda: (look(), scan(4)()), nothing),
        *(lambda: (look(), scan(5)()), nothing, lambda: (look(), scan(6)()), nothing),
        *(look, nothing, nothing, look),
    )
    ms.run(images, tmp_path / "out", watch=True, **options)
    models, snippets, provisional = zip(*seen, strict=True)
    assert provisional == (False, True, False, True, False)
    assert models[0] == models[1] != models[2] == models[3] != models[4]
    assert [each["frame"].max() for each in snippets] == [3, 4, 5, 6, 6]
    assert_frame_equal(snippets[3].query("frame < 6")[PLACE], snippets[2][PLACE])

    for step in ("space", "atlas", "state_model"):
        (tmp_path / "out/records/steps" / f"{step}.json").unlink()
    again = ms.run(images, tmp_path / "out", **options)
    assert_frame_equal(again.snippets().compute(), snippets[4])


def test_a_growing_stack_costs_a_watch_its_new_frames_unless_the_old_ones_change(
    small_screen, client, tmp_path, between_listings
):
    movie = np.stack([tifffile.imread(f) for f in sorted((small_screen / "images").glob("*_A1_*"))])
    stack, log, calls = tmp_path / "movie.tif", tmp_path / "calls", []

    def segmenter(image):
        with log.open("a") as file:
            file.write(".")
        return image < 80

    def save(frames):
        def event():
            calls.append(len(log.read_text()))
            log.write_text("")
            tifffile.imwrite(stack, frames, imagej=True, metadata={"axes": "TYX"})

        return event

    log.touch()
    stack.touch()
    between_listings(
        *(save(movie[:4]), nothing, save(movie[:5]), nothing, save(movie[:6]), nothing),
        *(save(movie[::-1]), nothing, save(np.concatenate([movie[::-1], movie[:1]])), nothing),
    )
    options = {"segmenter": segmenter, "until": "segment", "client": client, "progress": False}
    ms.run(stack, tmp_path / "out", watch=True, **options)
    run = ms.run(stack, tmp_path / "out", **options)
    assert calls[2:4] == [1, 1]
    assert calls[4] >= 7
    assert log.read_text() == "."
    assert np.array_equal(run.movie("A01").compute(), tifffile.imread(stack))

    # Between two runs, a file may have been edited anywhere.
    edited = np.concatenate([tifffile.imread(stack), movie[1:2]])
    edited[3] = movie[0]
    save(edited)()
    assert np.array_equal(ms.run(stack, tmp_path / "out", **options).movie("A01").compute(), edited)


def test_an_ome_zarr_is_followed_as_it_grows(small_screen, client, tmp_path, between_listings):
    movie = np.stack([tifffile.imread(f) for f in sorted((small_screen / "images").glob("*_A1_*"))])
    write_zarr(path := tmp_path / "movie.ome.zarr", movie[:3], chunks=(1, *movie.shape[1:]))
    between_listings(nothing, lambda: zarr.open_array(path / "0").append(movie[3:5]), nothing)
    options = {"segmenter": lambda image: image < 80, "until": "segment", "client": client}
    run = ms.run(path, tmp_path / "out", watch=True, **options)
    found = run.labels("A01").compute()
    assert len(found) == 5
    assert np.array_equal(found > 0, movie[:5] < 80)


def test_ctrl_c_before_the_first_file_is_only_an_interruption(client, tmp_path, between_listings):
    (tmp_path / "images").mkdir()
    between_listings(nothing)
    with pytest.raises(KeyboardInterrupt):
        ms.run(tmp_path / "images", tmp_path / "out", watch=True, client=client, progress=False)
