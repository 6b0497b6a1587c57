"""Other instruments' folders, built here from their published conventions."""

import json
import struct

import pytest
import tifffile

from morphoscale.errors import InputError
from tests.sources.making import flat, look, seen, write, write_all

GUID = "46C9B2CD-0BB3-4B8A-9F22-E3ADE7F8BAD8"


def metaseries(minute):
    props = {
        "spatial-calibration-state": ("bool", "on"),
        "spatial-calibration-x": ("float", 0.68),
        "acquisition-time-local": ("time", f"20240309 14:{minute:02d}:00.000"),
    }
    inner = "".join(f'<prop id="{k}" type="{t}" value="{v}"/>' for k, (t, v) in props.items())
    description = f"<MetaData><PlaneInfo>{inner}</PlaneInfo></MetaData>"
    return {"description": description, "software": "MetaSeries", "metadata": None}


def test_imagexpress_as_acquired(tmp_path):
    plate = tmp_path / "Scr" / "2024-03-09" / "1334"
    for t in (1, 2, 10):
        folder = plate / f"TimePoint_{t}"
        write(folder / f"Scr_C07_s11_w1{GUID}.tif", t, **metaseries(5 * t))
        write(folder / f"Scr_C07_s11_w2{GUID}.tif", 99)
        write(folder / f"Scr_C07_s11_w1_thumb{GUID}.tif", flat(1, (2, 2)))
    (plate / "Scr.HTD").write_text('"TimePoints", 11\n"WaveName1", "TL 25"\n"WaveName2", "FITC"\n')
    inventory = look(tmp_path)
    assert seen(inventory) == {("Scr", "C07", 11): {0: 1, 1: 2, 9: 10}}
    assert (inventory.channel, inventory.pixel_size_um, inventory.interval_min) == (
        "TL 25",
        0.68,
        5,
    )
    assert len(inventory.times_h["Scr"]) == 11


@pytest.mark.parametrize(("name", "field"), [("9987_B02.TIF", 1), (f"9987_B02_s2{GUID}.tif", 2)])
def test_imagexpress_site_and_wave_are_optional(tmp_path, name, field):
    write_all(tmp_path, {f"TimePoint_{t}/{name}": t for t in (1, 2)})
    assert seen(look(tmp_path)) == {("9987", "B02", field): {0: 1, 1: 2}}


@pytest.mark.parametrize(("z", "level"), [(None, 50), (1, 1), ("max", 2)])
def test_imagexpress_zstep_0_is_the_projection(tmp_path, z, level):
    write_all(tmp_path, {f"TimePoint_1/ZStep_{i}/x_B02_w1.TIF": i or 50 for i in range(3)})
    assert seen(look(tmp_path, z=z)) == {("x", "B02", 1): {0: level}}


def harmony_index(names):
    """Two channels at three time points 20 min apart, of which the last failed."""
    images = "".join(
        f"<Image><State>Ok</State><URL>{names.get((c, t), '')}</URL><TimepointID>{t}</TimepointID>"
        f"<ChannelID>{c}</ChannelID><ChannelName>{channel}</ChannelName>"
        f"<AbsTime>2024-03-09T14:{20 * t:02d}:00.1234567+01:00</AbsTime>"
        '<ImageResolutionX Unit="m">5.98E-07</ImageResolutionX></Image>'
        for c, channel in ((1, "Alexa 488"), (2, "Brightfield"))
        for t in range(3)
    )
    return (
        '<EvaluationInputData xmlns="http://www.perkinelmer.com/PEHH/HarmonyV5"><Plates><Plate>'
        f"<PlateID>BC7</PlateID></Plate></Plates><Images>{images}</Images></EvaluationInputData>"
    )


@pytest.mark.parametrize(
    ("index", "template"),
    [
        ("Images/Index.idx.xml", "Images/r02c11f03p01-ch{c}sk{t}fk1fl1.tiff"),
        ("index.xml", "images/r02c11/r02c11f03p01-ch{c:02d}t{t:02d}.tiff"),
    ],
)
def test_operetta_with_its_index_beside_or_above_the_images(tmp_path, index, template):
    names = {(c, t): template.format(c=c, t=t + 1) for c in (1, 2) for t in (0, 1)}
    write_all(tmp_path, {name: 10 * c + t for (c, t), name in names.items()})
    (tmp_path / index).write_text(harmony_index(names))
    inventory = look(tmp_path)
    assert seen(inventory) == {("BC7", "B11", 3): {0: 20, 1: 21}}
    assert (inventory.pixel_size_um, inventory.interval_min) == (0.598, 20)
    assert "1 missed scan in 1 field" in inventory.notes[0]


def test_a_damaged_index_is_named(tmp_path):
    write(tmp_path / "r01c01f01p01-ch1sk1fk1fl1.tiff", 1)
    (tmp_path / "Index.xml").write_text("<Evaluation><Images>")
    with pytest.raises(InputError, match=r"Index\.xml is damaged"):
        look(tmp_path)


def test_yokogawa(tmp_path):
    names = {t: f"P_1_D08_T{t:04d}F002L01A01Z01C03.tif" for t in (1, 2)}
    write_all(tmp_path, {name: t for t, name in names.items()})
    space = 'xmlns:bts="http://www.yokogawa.co.jp/BTS/BTSSchema/1.0"'
    records = "".join(
        f'<bts:MeasurementRecord bts:Type="{"IMG" if t in names else "ERR"}" bts:TimePoint="{t}" '
        f'bts:Time="2024-03-09T1{t}:00:00.5+09:00">{names.get(t, "AF Error")}'
        "</bts:MeasurementRecord>"
        for t in (1, 2, 3)
    )
    (tmp_path / "MeasurementData.mlf").write_text(f"<bts:D {space}>{records}</bts:D>")
    (tmp_path / "MeasurementDetail.mrf").write_text(
        f'<bts:D {space}><bts:MeasurementChannel bts:Ch="3" '
        'bts:HorizontalPixelDimension="0.325"/></bts:D>'
    )
    inventory = look(tmp_path, channel="3")
    assert seen(inventory) == {("P_1", "D08", 2): {0: 1, 1: 2}}
    assert (inventory.pixel_size_um, inventory.times_h) == (0.325, {"P_1": (0, 1, 2)})


SUMMARY = {"ChNames": ["GFP", "Phase"], "Interval_ms": 600_000, "PixelSize_um": 0.65}


@pytest.mark.parametrize(
    "template",
    ["img_{t:09d}_{name}_000.tif", "img_channel{c:03d}_position000_time{t:09d}_z000.tif"],
)
@pytest.mark.parametrize(("position", "key"), [("C4-Site_1", ("C04", 2)), ("Pos0", ("A01", 1))])
def test_micromanager_single_files(tmp_path, template, position, key):
    for c, name in enumerate(SUMMARY["ChNames"]):
        write_all(
            tmp_path / position, {template.format(t=t, c=c, name=name): 10 * c + t for t in (0, 2)}
        )
    (tmp_path / position / "metadata.txt").write_text(json.dumps({"Summary": SUMMARY}))
    inventory = look(tmp_path)
    assert seen(inventory) == {("1", *key): {0: 10, 2: 12}}
    assert (inventory.pixel_size_um, inventory.interval_min) == (0.65, 10)


def write_mmstack(path, images, **more):
    """`images` holds (channel, frame, position). The header and index map go before the pages."""
    summary = json.dumps(SUMMARY | more).encode()
    with tifffile.TiffWriter(path) as writer:
        writer.filehandle.seek(8)
        writer.filehandle.write(bytes(1024))
        for c, t, p in images:
            tag = json.dumps({"ElapsedTime-ms": 300 + 660_000 * t, "PixelSizeUm": 0.65})
            writer.write(
                flat(100 * p + 10 * c + t), metadata=None, extratags=[(51123, "s", 0, tag)]
            )
    with tifffile.TiffFile(path) as tiff:
        rows = [
            (c, 0, t, p, page.offset) for (c, t, p), page in zip(images, tiff.pages, strict=True)
        ]
    with path.open("r+b") as stream:
        stream.seek(8)
        stream.write(
            struct.pack("<8I", 54773648, 40 + len(summary), 0, 0, 0, 0, 2355492, len(summary))
        )
        stream.write(summary + struct.pack("<2I", 3453623, len(rows)))
        stream.writelines(struct.pack("<5I", *row) for row in rows)


def test_an_mmstack_continued_within_a_time_point_is_one_position(tmp_path):
    write_mmstack(tmp_path / "x_MMStack_B2-Site_0.ome.tif", [(0, 0, 0), (1, 0, 0), (0, 1, 0)])
    write_mmstack(tmp_path / "x_MMStack_B2-Site_0_1.ome.tif", [(1, 1, 0), (0, 2, 0), (1, 2, 0)])
    write_mmstack(tmp_path / "x_MMStack_B2-Site_1.ome.tif", [(1, 0, 1), (1, 2, 1)])
    inventory = look(tmp_path)
    assert seen(inventory) == {
        ("1", "B02", 1): {0: 10, 1: 11, 2: 12},
        ("1", "B02", 2): {0: 110, 2: 112},
    }
    assert inventory.times_h["1"] == pytest.approx([0, 11 / 60, 22 / 60], abs=1e-5)


@pytest.mark.parametrize("name", ["x_MMStack.ome.tif", "MMStack.ome.tif"])
@pytest.mark.parametrize("key", ["StagePositions", "InitialPositionList"])
def test_positions_in_one_mmstack_keep_their_wells(tmp_path, name, key):
    positions = {key: [{"Label": "B2-Site_0"}, {"Label": "C3-Site_1"}]}
    write_mmstack(tmp_path / name, [(1, 0, 0), (1, 0, 1)], **positions)
    assert seen(look(tmp_path)) == {("1", "B02", 1): {0: 10}, ("1", "C03", 2): {0: 110}}


def test_mmstacks_need_no_prefix(tmp_path):
    for position, well in enumerate(("B2", "B3")):
        write_mmstack(tmp_path / f"MMStack_{well}-Site_0.ome.tif", [(1, 0, position)])
    assert seen(look(tmp_path)) == {("1", "B02", 1): {0: 10}, ("1", "B03", 1): {0: 110}}


@pytest.mark.parametrize("lost", [1, 2, 5, 30, 60, 100])
def test_metadata_cut_short_is_read_as_far_as_it_goes(tmp_path, lost):
    names = [f"Pos0/img_channel001_position000_time{t:09d}_z000.tif" for t in range(4)]
    write_all(tmp_path, {name: t for t, name in enumerate(names)})
    entries = {
        f"Metadata-{name}": {"PositionName": "B2-Site_0", "ElapsedTime-ms": 660_000 * t}
        for t, name in enumerate(names)
    }
    (tmp_path / "Pos0/metadata.txt").write_text(json.dumps({"Summary": SUMMARY} | entries)[:-lost])
    found = look(tmp_path)
    assert seen(found) == {("1", "B02", 1): {t: t for t in range(4)}}
    assert (found.channel, found.interval_min, found.pixel_size_um) == ("Phase", 11, 0.65)
    assert "metadata.txt is unfinished" in found.notes[0]


def write_ndtiff(folder, pages):
    """`pages` holds each image's axes, and its position's name. The summary is in the header."""
    name, summary = b"x_NDTiffStack.tif", json.dumps(SUMMARY).encode()
    with (
        tifffile.TiffWriter(folder / name.decode()) as writer,
        (folder / "NDTiff.index").open("wb") as index,
    ):
        writer.filehandle.seek(8)
        writer.filehandle.write(struct.pack("<5I", 483729, 3, 3, 2355492, len(summary)) + summary)
        for page, (axes, position) in enumerate(pages):
            tag = (51123, "s", 0, json.dumps({"PositionName": position}))
            writer.write(flat(page + 1), metadata=None, extratags=[tag])
            text = json.dumps(axes).encode()
            index.write(struct.pack("<I", len(text)) + text + struct.pack("<I", len(name)) + name)
            index.write(bytes(32))
    return folder


def test_ndtiff_pages_follow_its_index(tmp_path):
    pages = [({"channel": c, "time": t}, "") for c, t in [("DIC", 0), ("GFP", 0), ("DIC", 1)]]
    assert seen(look(write_ndtiff(tmp_path, pages))) == {("1", "A01", 1): {0: 1, 1: 3}}


def test_ndtiff_numbers_get_their_names(tmp_path):
    pages = [({"channel": c, "position": p}, f"B{p + 2}-Site_0") for p in (0, 1) for c in (0, 1)]
    found = look(write_ndtiff(tmp_path, pages))
    assert found.channel == "Phase"
    assert seen(found) == {("1", "B02", 1): {0: 2}, ("1", "B03", 1): {0: 4}}


def test_in_carta_names_count_from_one(tmp_path):
    names = {f"t{t}_{well}_s2_w1_z1.tif": t for t in (1, 2, 10) for well in ("C05", "C06")}
    found = seen(look(write_all(tmp_path, names)))
    assert found == {("1", well, 2): {0: 1, 1: 2, 9: 10} for well in ("C05", "C06")}


def test_hcs_ai_counts_from_zero_and_its_other_copies_are_left_out(tmp_path):
    for kind, level in (("", 0), ("_montage", 50)):
        for t, w in ((0, 0), (0, 1), (1, 0), (1, 1)):
            name = f"experiment{kind}/timepoint{t}/Scr_t{t}_C05_s0_w{w}_z0.tif"
            write(tmp_path / name, level + 10 * w + t)
    protocol = {
        "ObjectiveCalibration": {"PixelWidth": 0.34},
        "Wavelengths": [
            {"Index": i, "EmissionFilter": {"Name": n}} for i, n in enumerate(["FITC", "TL"])
        ],
        "PlateMap": {"TimeSchedule": {"Times": [{"Ms": 0}, {"Ms": 900_000}]}},
    }
    text = json.dumps({"ImageStack": {"AutoLeadAcquisitionProtocol": protocol}})
    (tmp_path / "experiment/a.jdce").write_text(text)
    found = look(tmp_path)
    assert seen(found) == {("Scr", "C05", 1): {0: 10, 1: 11}}
    assert (found.pixel_size_um, found.interval_min) == (0.34, 15)
    assert [note[:23] for note in found.notes] == ["Left out 4 other images"]
