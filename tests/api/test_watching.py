import shutil

import pytest
from pandas.testing import assert_frame_equal

import morphoscale as ms
from morphoscale.sources import arrivals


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
    coming = arrivals.arrivals([str(tmp_path)], 0)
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


def test_ctrl_c_before_the_first_file_is_only_an_interruption(client, tmp_path, between_listings):
    (tmp_path / "images").mkdir()
    between_listings(nothing)
    with pytest.raises(KeyboardInterrupt):
        ms.run(tmp_path / "images", tmp_path / "out", watch=True, client=client, progress=False)
