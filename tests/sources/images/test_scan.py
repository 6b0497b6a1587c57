"""Folders of numbered frames, the user's own pattern, and input that is refused."""

import math
import pickle
import shutil

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from morphoscale.errors import InputError, UnreadableImageError
from morphoscale.sources.images import headers
from morphoscale.sources.images.inventory import Movie
from morphoscale.sources.settings import InputSettings
from tests.sources.making import A01, flat, levels, look, seen, stack, write, write_all


@pytest.mark.parametrize(
    ("names", "frames"),
    [
        (["t8.tif", "t9.tif", "t10.tif"], [0, 1, 2]),
        (["B3_3_Phase-0001.png", "B3_3_Phase-0002.png", "B3_3_Phase-0004.png"], [0, 1, 3]),
        (["000.tif", "030.tif", "090.tif"], [0, 1, 3]),
        (["movie_T01.tif", "movie_T02.tif", "movie_T03.tif"], [0, 1, 2]),
        (["a [1] é/x*1.TIF", "a [1] é/x*2.TIF", "a [1] é/x*3.TIF"], [0, 1, 2]),
        (["1/img.tif", "2/img.tif", "3/img.tif"], [0, 1, 2]),
        (["f1_981.tif", "f2_17.tif", "f3_400.tif"], [0, 1, 2]),
    ],
)
def test_numbered_frames_are_one_movie_with_its_holes(tmp_path, names, frames):
    inventory = look(write_all(tmp_path, dict(zip(names, [1, 2, 3], strict=True))))
    assert seen(inventory) == {A01: dict(zip(frames, [1, 2, 3], strict=True))}
    assert len(inventory.times_h["1"]) == frames[-1] + 1


def test_dates_in_names_are_times(tmp_path):
    names = {"c_2024-02-29_23-40-00.png": 1, "c_2024-03-01_00-00-00.png": 2}
    inventory = look(write_all(tmp_path, names | {"c_2024-03-01_00-40-00.png": 3}))
    assert seen(inventory) == {A01: {0: 1, 1: 2, 3: 3}}
    assert inventory.interval_min == 20


def test_without_calibration_the_notes_say_so_and_options_supply_it(tmp_path):
    write_all(tmp_path, {"1.tif": 1, "2.tif": 2})
    bare, given = look(tmp_path), look(tmp_path, pixel_size_um=1.24, interval_min=30)
    assert all(map(math.isnan, bare.times_h["1"]))
    assert "--interval" in bare.notes[0]
    assert "--pixel-size" in bare.notes[1]
    assert (given.pixel_size_um, given.times_h, given.notes) == (1.24, {"1": (0, 0.5)}, ())


def test_a_series_named_label_free_makes_the_others_channels(tmp_path):
    names = {"phase/t1.tif": 1, "phase/t2.tif": 2, "phase/t3.tif": 3, "H/t1.tif": 7, "H/t3.tif": 9}
    inventory = look(write_all(tmp_path, names))
    assert inventory.channel == "phase"
    assert seen(inventory, "H") == {A01: {0: 7, 2: 9}}


def test_channels_whose_names_do_not_tell_need_the_option(tmp_path):
    write_all(tmp_path, {f"x_t{t}_ch{c}.tif": 10 * c + t for t in (1, 2) for c in (1, 2)})
    with pytest.raises(InputError, match="Give --channel one of: 1, 2"):
        look(tmp_path)
    with pytest.raises(InputError, match='no channel "gfp"'):
        look(tmp_path, channel="gfp")
    assert seen(look(tmp_path, channel="2")) == {A01: {0: 21, 1: 22}}


def test_numbers_that_may_be_movies_are_never_merged_but_a_pattern_parts_them(tmp_path):
    write_all(tmp_path, {f"D{d}_{t}.tif": 10 * d + t for d in (2, 3) for t in (1, 2, 3)})
    with pytest.raises(InputError, match=r"input\.pattern"):
        look(tmp_path)
    found = seen(look(tmp_path, pattern=r"(?P<well>[A-H]\d+)_(?P<frame>\d+)"))
    assert list(found.values()) == [{0: 21, 1: 22, 2: 23}, {0: 31, 1: 32, 2: 33}]
    assert next(iter(found)) == ("1", "D02", 1)


def test_a_pattern_names_the_wells_of_stacks(tmp_path):
    write(tmp_path / "p7" / "r2c3_f0.tif", stack([1, 2]))
    write(tmp_path / "p7" / "r2c3_f1.tif", stack([3, 4]))
    pattern = r"(?P<plate>\w+)/r(?P<row>\d)c(?P<column>\d)_f(?P<field>\d)"
    assert seen(look(tmp_path, pattern=pattern)) == {
        ("p7", "B03", 1): {0: 1, 1: 2},
        ("p7", "B03", 2): {0: 3, 1: 4},
    }


@pytest.mark.parametrize(
    ("pattern", "message"), [("(", "not a regular expression"), ("(?P<time>.)", "name its groups")]
)
def test_a_bad_pattern_is_refused_with_the_settings(pattern, message):
    with pytest.raises(ValidationError, match=message):
        InputSettings(pattern=pattern)


def test_clutter_and_earlier_output_are_ignored(tmp_path):
    write_all(tmp_path, {"1.tif": 1, "2.tif": 2, "out/3.tif": 9, ".cache/4.tif": 9, "map.png": 9})
    (tmp_path / "out" / "run.json").write_text('{"versions": {"morphoscale": "0.1.0"}}')
    for name in ("._1.tif", "Thumbs.db", "LICENSE"):
        (tmp_path / name).write_text("not an image")
    (tmp_path / "loop").symlink_to(tmp_path)
    inventory = look(tmp_path)
    assert seen(inventory) == {A01: {0: 1, 1: 2}}
    assert inventory.notes[0] == "Left out 1 other image: map.png."


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "is empty"),
        ({"1.tif": flat(1, (6, 9)), "2.tif": 1, "3.tif": 1}, r"Mixed frame sizes: .*1\.tif is 6x9"),
        ({"1.tif": 1, "2.tif": 1, "3.tif": flat(1, dtype="uint16")}, r"depths: .*3\.tif is uint16"),
        ({"1.tif": 1, "2.tif": 1, "2.png": 1}, r"1 duplicate .*2\.png and .*2\.tif"),
        ({f"{n}.tif": 1 for n in (1, 2, 999_998, 999_999)}, "the limit is 100,000 frames"),
    ],
)
def test_bad_folders_get_one_message(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        look(write_all(tmp_path, files))


def test_a_missing_input_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere does not exist"):
        look(tmp_path / "nowhere")


def test_in_a_large_input_the_reader_finds_the_odd_size(tmp_path, monkeypatch):
    monkeypatch.setattr(headers, "MAX_HEADERS", 2)
    write_all(tmp_path, {"1.tif": 1, "2.tif": 1, "3.tif": flat(1, (5, 8)), "4.tif": 1})
    planes = look(tmp_path).movies[A01].planes["image"]
    with pytest.raises(InputError, match=r"Mixed frame sizes: .*3\.tif is 5x8") as caught:
        levels(planes)
    assert not isinstance(caught.value, UnreadableImageError)


def test_stamps_follow_the_content_and_not_the_folder(tmp_path):
    def stamps(folder):
        return [plane.stamp for plane in look(folder).movies[A01].planes["image"].values()]

    before = stamps(write_all(tmp_path / "a", {"1.png": 1, "2.png": 2}))
    moved = shutil.copytree(tmp_path / "a", tmp_path / "b")
    assert stamps(moved) == before
    write(moved / "2.png", np.arange(48, dtype="uint8").reshape(6, 8))
    assert [old == new for old, new in zip(before, stamps(moved), strict=True)] == [True, False]


def test_a_movie_travels_as_a_pickle_or_json_to_another_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(write_all(tmp_path, {"in/1.tif": 1, "in/2.tif": 2}))
    movie, adapter = look("in").movies[A01], TypeAdapter(Movie)
    monkeypatch.chdir(tmp_path / "in")
    for copy in (
        pickle.loads(pickle.dumps(movie)),
        adapter.validate_json(adapter.dump_json(movie)),
    ):
        assert copy == movie
        assert levels(copy.planes["image"]) == {0: 1, 1: 2}
