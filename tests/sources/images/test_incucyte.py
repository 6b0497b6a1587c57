import zipfile

import pytest
import tifffile
from numpy.testing import assert_array_equal

from morphoscale.errors import InputError
from morphoscale.sources.images.planes import PlaneReader
from tests.sources.making import look, seen, write_all


def at(minutes):
    return f"{minutes // 1440:02d}d{minutes // 60 % 24:02d}h{minutes % 60:02d}m"


def test_a_real_export(data):
    inventory = look(data / "incucyte")
    (movie,) = inventory.movies.values()
    assert (inventory.channels, inventory.channel) == (("G", "P", "R"), "P")
    assert (inventory.interval_min, inventory.pixel_size_um) == (30, None)
    assert movie.key == ("HC01501", "B02", 1)
    with PlaneReader() as reader:
        expected = tifffile.imread(next(data.glob("incucyte/**/*_R_B2_1_00d01h30m.tif")))
        assert_array_equal(reader.image(movie.planes["R"][3]), expected)


def test_times_need_not_be_round_and_the_prefix_is_free_text(tmp_path):
    times = {"00d00h00m": 1, "00d23h56m": 2, "01d23h34m": 3}
    inventory = look(write_all(tmp_path, {f"A1_2 x_C4_12_{t}.tif": v for t, v in times.items()}))
    assert seen(inventory) == {("A1_2 x", "C04", 12): {0: 1, 1: 2, 2: 3}}
    assert inventory.times_h["A1_2 x"] == pytest.approx([0, 23 + 56 / 60, 47 + 34 / 60])


def test_calendar_names_and_wells_scanned_minutes_apart(tmp_path):
    names = ["B2_1_2023y12m31d_23h30m", "B3_1_2023y12m31d_23h34m", "B3_1_2024y01m01d_00h03m"]
    names += ["B2_1_2024y01m01d_00h30m", "B3_1_2024y01m01d_00h34m"]
    inventory = look(write_all(tmp_path, {f"HeLa_{n}.png": i for i, n in enumerate(names, 1)}))
    assert seen(inventory) == {("1", "B02", 1): {0: 1, 2: 4}, ("1", "B03", 1): {0: 2, 1: 3, 2: 5}}
    assert inventory.times_h["1"] == pytest.approx([0, 0.55, 1])


def test_failed_first_middle_and_last_scans_keep_their_numbers(tmp_path):
    present = {"B2": [1, 2, 4, 5], "B3": [2, 4], "B4": [1, 2, 4, 5]}
    files = {f"{w}_1_{at(30 * f)}.tif": f for w, frames in present.items() for f in frames}
    inventory = look(write_all(tmp_path, files))
    assert list(seen(inventory).values()) == [{f: f for f in frames} for frames in present.values()]
    assert inventory.times_h == {"1": (0, 0.5, 1, 1.5, 2, 2.5)}
    assert "well B03, field 1 (0, 1, 3, 5)" in inventory.notes[0]


def test_an_excerpt_starts_at_frame_0_and_keeps_its_times(tmp_path):
    inventory = look(write_all(tmp_path, {f"B2_1_{at(1440 + m)}.tif": 1 for m in (0, 30)}))
    assert inventory.times_h == {"1": (24, 24.5)}


@pytest.mark.parametrize(
    ("phase", "stain", "name"),
    [
        ("phase/VID1_", "red/VID1_", "red"),
        ("VID1_Phase_", "VID1_H2B_", "H2B"),
        ("B2/field_1/VID1_P_", "B2/field_1/VID1_G_", "G"),
        ("GFP screen/VID1_BF_", "GFP screen/VID1_green_", "green"),
    ],
)
def test_a_channel_in_the_folder_or_prefix_and_imaged_less_often(tmp_path, phase, stain, name):
    write_all(tmp_path, {f"{phase}B2_1_{at(30 * f)}.tif": f + 1 for f in range(5)})
    write_all(tmp_path, {f"{stain}B2_1_{at(30 * f + 1)}.tif": f + 11 for f in (0, 4)})
    inventory = look(tmp_path)
    assert seen(inventory) == {("VID1", "B02", 1): {f: f + 1 for f in range(5)}}
    assert seen(inventory, name) == {("VID1", "B02", 1): {0: 11, 4: 15}}


@pytest.mark.parametrize(
    ("first", "second", "plates"),
    [
        ("VID9_B2", "VID10_B2", ["VID9", "VID10"]),
        ("mon/x_B2", "tue/x_B2", ["mon", "tue"]),
        ("plate_a/x_B2", "plate_b/x_C2", ["plate_a", "plate_b"]),
        ("control/x_B2", "drug/x_C2", ["1"]),
    ],
)
def test_prefixes_and_folders_make_plates(tmp_path, first, second, plates):
    inventory = look(write_all(tmp_path, {f"{n}_1_{at(0)}.tif": 1 for n in (first, second)}))
    assert list(inventory.times_h) == plates
    assert len(inventory.movies) == 2


def test_plates_with_different_intervals_are_not_pooled(tmp_path):
    write_all(
        tmp_path, {f"V{step}_B2_1_{at(step * f)}.tif": 1 for step in (15, 30) for f in (0, 1)}
    )
    with pytest.raises(InputError, match=r"Different intervals: 15 min in .*V15.* but 30 min"):
        look(tmp_path)


def test_uneven_scan_times_are_pointed_out(tmp_path):
    inventory = look(write_all(tmp_path, {f"B2_1_{at(m)}.tif": 1 for m in (0, 10, 70, 130, 190)}))
    assert len(inventory.times_h["1"]) == 5
    assert "not scanned evenly: 1 step of 10 to 10 min" in inventory.notes[0]


def test_a_raw_archive_keeps_its_vessels_apart(tmp_path):
    scans = ["2401/31/2300", "2402/01/0000", "2402/01/0200"]
    root = tmp_path / "EssenFiles" / "ScanData"
    for i, scan in enumerate(scans):
        for vessel, level in (("700", 10), ("701", 20)):
            write_all(root / scan / vessel, {"A1-1-Ph.tif": level + i, "A1-1-C1.tif": 99})
    log = (
        "4x:\n Image Resolution: 2.82 microns/pixel\n10x:\n Image Resolution: 1.24 microns/pixel\n"
    )
    with zipfile.ZipFile(root / scans[0] / "Diag.zip", "w") as archive:
        archive.writestr("Diag.log", log + "ExpID=700 Mag=10x\nExpID=701 Mag=10x\n")
    inventory = look(tmp_path)
    assert seen(inventory) == {
        ("700", "A01", 1): {0: 10, 1: 11, 3: 12},
        ("701", "A01", 1): {0: 20, 1: 21, 3: 22},
    }
    assert (inventory.interval_min, inventory.pixel_size_um) == (60, 1.24)


@pytest.mark.parametrize(
    ("scans", "interval"),
    [
        (["0830", "0900", "0930"], 30),
        (["t9", "t10", "t11"], None),
        (["0001", "0002", "0003"], None),
    ],
)
def test_raw_scans_in_folders_of_the_users_naming(tmp_path, scans, interval):
    write_all(tmp_path, {f"{s}/55/B2_1_Ph.tif": i + 1 for i, s in enumerate(scans)})
    inventory = look(tmp_path)
    assert seen(inventory) == {("55", "B02", 1): {0: 1, 1: 2, 2: 3}}
    assert inventory.interval_min == interval


@pytest.mark.parametrize(("content", "state"), [(b"", "are empty"), (b"II*\0junk", "are damaged")])
def test_a_stain_never_stands_in_for_phase_files_that_cannot_be_opened(tmp_path, content, state):
    names = [f"V1_B2_1_00d0{hour}h00m.tif" for hour in range(3)]
    write_all(tmp_path, {f"{folder}/{name}": 1 for folder in ("gfp", "phase") for name in names})
    for name in names:
        (tmp_path / "phase" / name).write_bytes(content)
    with pytest.raises(InputError, match=f"channel phase {state}: .*phase/V1_B2_1_00d00h00m"):
        look(tmp_path)
    assert look(tmp_path, channel="gfp").channels == ("gfp",)


@pytest.mark.parametrize("prefix", ["V1_P", "V1"])
def test_nor_where_the_empty_channel_has_a_short_name_or_none(tmp_path, prefix):
    write_all(tmp_path, {f"V1_GFP_B2_1_00d0{hour}h00m.tif": 1 for hour in range(2)})
    for hour in range(2):
        (tmp_path / f"{prefix}_B2_1_00d0{hour}h00m.tif").touch()
    with pytest.raises(InputError, match=r"are empty|Give --channel one of: GFP, image"):
        look(tmp_path)


def test_a_cell_line_in_the_prefix_is_no_channel(tmp_path):
    names = [f"{line}_B2_1_00d00h00m.tif" for line in ("PC-3", "DU145")]
    assert list(look(write_all(tmp_path, dict.fromkeys(names, 1))).times_h) == ["DU145", "PC-3"]
