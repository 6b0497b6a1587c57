"""Which files are one movie: by their names, and by what they show."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from morphoscale.errors import InputError
from tests.sources.making import A01, culture, look, movies_of, remedy, seen, write, write_all

PLACES = [culture(place, 6)[0] for place in range(3)]


def write_movies(root, name):
    """Two movies. `n` is a counter that runs through both, and `k` is 1 or 2."""
    for t, place in np.ndindex(6, 2):
        write(root / name(place, t=t + 1, k=place + 1, n=2 * t + place + 1), PLACES[place][t])
    return root


@pytest.mark.parametrize(
    "forms",
    [
        ["pos{k}_{n:04}.tif"] * 2,
        ["{n:04}_xy{k}.tif"] * 2,
        ["s{k}_t{t}.tif"] * 2,
        ["{k}_{n}.tif"] * 2,
        ["movie{k}_f{t:03}.tif"] * 2,
        ["dish {k}/{t}.png"] * 2,
        ["left_{n}.tif", "right_{n}.tif"],
        ["DU145_t{t}.tif", "PC3_t{t}.tif"],
        ["LNCaP/{t}.tif", "PC-3/{t}.tif"],
        ["NC_{t}.tif", "PC_{t}.tif"],
    ],
)
def test_two_places_are_two_movies(tmp_path, forms):
    found = look(write_movies(tmp_path, lambda place, **n: forms[place].format(**n)))
    assert (len(found.channels), len(found.times_h["1"])) == (1, 6)
    assert_array_equal(movies_of(found), PLACES[:2])


def test_positions_a_minute_apart_keep_their_hourly_interval(tmp_path):
    found = look(write_movies(tmp_path, lambda _, t, k, n: f"pos{k}_20240309_1{t}0{k}.tif"))
    assert found.interval_min == 60
    assert_array_equal(movies_of(found), PLACES[:2])


def test_a_counter_after_a_date_is_no_clock(tmp_path):
    found = look(write_all(tmp_path, {f"x_20240309_000{t}.tif": t for t in (1, 2, 3)}))
    assert (found.interval_min, seen(found)) == (None, {A01: {0: 1, 1: 2, 2: 3}})


def test_wells_in_names_are_wells(tmp_path):
    wells = ["B02", "C05", "C06", "P01"]
    names = {f"{well}_s{s}_t{t}.tif": t for well in wells for s in (1, 2) for t in (1, 2)}
    found = seen(look(write_all(tmp_path, names | {"plate.png": 9})))
    assert found == {("1", well, s): {0: 1, 1: 2} for well in wells for s in (1, 2)}


def test_each_of_several_movies_may_have_channels(tmp_path):
    for t, place in np.ndindex(6, 2):
        write(tmp_path / f"{'ab'[place]}_phase_{t}.tif", PLACES[place][t])
        write(tmp_path / f"{'ab'[place]}_gfp_{t}.tif", PLACES[place][t] // 4)
    found = look(tmp_path)
    assert found.channels == ("gfp", "phase")
    assert_array_equal(movies_of(found), PLACES[:2])


@pytest.mark.parametrize(
    ("first", "second", "other"),
    [
        ("cells", "nuclei", PLACES[1] // 4),
        ("before", "after", PLACES[0][::-1]),
        ("PC3", "DU145", PLACES[0]),
    ],
)
def test_series_that_may_be_one_place_are_refused(tmp_path, first, second, other):
    for t in range(6):
        write(tmp_path / f"{first}_{t}.tif", PLACES[0][t])
        write(tmp_path / f"{second}_{t}.tif", other[t])
    with pytest.raises(InputError, match=f"(?=.*{first}_0)(?=.*{second}_0).*channels") as error:
        look(tmp_path)
    found = look(tmp_path, channel=f"{first}_", **remedy(error))
    assert_array_equal(movies_of(found), PLACES[:1])


def test_days_are_not_movies(tmp_path):
    with pytest.raises(InputError, match="not clear which is time"):
        look(write_movies(tmp_path, lambda _, t, k, n: f"day{k}_{t}.tif"))


@pytest.mark.parametrize("as_stack", [False, True])
@pytest.mark.parametrize(
    ("frames", "message"),
    [
        (np.stack(PLACES[:2], axis=1), "2 places or channels in turn"),
        (np.stack(PLACES, axis=1), "3 places or channels in turn"),
        (np.stack(PLACES[:2]), r"another place between .*5\b.* and .*6\b"),
    ],
)
def test_frames_of_several_places_are_refused_whatever_their_names(
    tmp_path, frames, message, as_stack
):
    frames = frames.reshape(-1, 64, 96)
    write_all(
        tmp_path, {"m.tif": frames} if as_stack else {f"{t}.tif": f for t, f in enumerate(frames)}
    )
    with pytest.raises(InputError, match=message) as error:
        look(tmp_path)
    assert_array_equal(movies_of(look(tmp_path, **remedy(error))), [frames])


def test_a_jump_of_the_stage_and_a_spoilt_frame_are_one_movie(tmp_path):
    movie = culture(0, 8)[0]
    movie[6:] = np.roll(movie[6:], (7, -15), axis=(1, 2))
    movie[2] = PLACES[1][0]
    assert_array_equal(movies_of(look(write(tmp_path / "m.tif", movie))), [movie])


def test_frames_that_are_all_unlike_get_a_note(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (5, 128, 128), "uint8")
    assert "do not look alike" in " ".join(look(write(tmp_path / "m.tif", noise)).notes)
    assert len(look(tmp_path, stills=True).movies) == 5


@pytest.mark.parametrize("step", [1, 4, 12])
def test_a_sparse_real_movie_passes_however_fast_it_changes(data, tmp_path, step):
    movie = tifffile.imread(sorted((data / "cellphe/images").iterdir())[::step][:8])
    assert len(look(write(tmp_path / "m.tif", movie[:, :150, :150])).movies) == 1


def test_two_real_places_in_turn_are_refused(data, tmp_path):
    movie = tifffile.imread(sorted((data / "cellphe/images").iterdir())[:8])
    halves = np.stack([movie[:, :300], movie[:, 300:600]], axis=1).reshape(16, 300, -1)
    with pytest.raises(InputError, match="2 places"):
        look(write(tmp_path / "m.tif", halves))


@pytest.mark.parametrize(
    ("form", "kept", "stray"),
    [
        ("img_{:04}.tif", [1, 2, 3, 5], 2024),
        ("img_{:04}.tif", [501, 502, 503, 505], 0),
        ("img_{}.tif", [1, 2, 3, 5], 99_999_999_999),
        ("2024-03-{:03}0.tif", [11, 12, 13, 15], 991),
    ],
)
@pytest.mark.parametrize("pattern", [None, r"(?P<frame>\d+)\.tif"])
def test_a_stray_number_is_left_out_and_listed(tmp_path, form, kept, stray, pattern):
    names = {form.format(number): level for level, number in enumerate([*kept, stray], 1)}
    found = look(write_all(tmp_path, names), pattern=pattern)
    assert seen(found) == {A01: {0: 1, 1: 2, 2: 3, 4: 4}}
    assert found.notes[0] == f"Left out 1 other image: {form.format(stray)}."


def test_a_stray_date_is_left_out(tmp_path):
    names = {f"c_2024-03-09_1{t}-00.tif": t for t in range(4)} | {"c_2023-11-02_09-12.tif": 9}
    assert seen(look(write_all(tmp_path, names))) == {A01: {t: t for t in range(4)}}


def test_numbers_that_leave_mostly_holes_are_refused(tmp_path):
    write_all(tmp_path, {f"{number}.tif": 1 for number in (1, 2, 3, 4, 501, 502, 503, 504)})
    with pytest.raises(InputError, match=r"496 holes .*/4\.tif and .*/501\.tif") as error:
        look(tmp_path)
    assert len(look(tmp_path, **remedy(error)).times_h["1"]) == 504


def test_pictures_with_no_numbers_are_offered_as_stills(tmp_path):
    write_all(tmp_path, {"hela.png": 1, "cho.png": 2})
    with pytest.raises(InputError, match="not one numbered series") as error:
        look(tmp_path)
    assert list(seen(look(tmp_path, **remedy(error))).values()) == [{0: 2}, {0: 1}]


def test_the_pattern_that_is_offered_reads_the_names_that_it_shows(tmp_path):
    write_all(
        tmp_path, {f"D{d}_t{t}_day{n}.tif": t for d in (2, 3) for t in (1, 2) for n in (1, 2)}
    )
    with pytest.raises(InputError, match="not clear which is time") as error:
        look(tmp_path)
    for path in tmp_path.glob("*day2*"):
        path.unlink()
    assert seen(look(tmp_path, **remedy(error)))["1", "D03", 1] == {0: 1, 1: 2}
