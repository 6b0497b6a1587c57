import gzip
import io

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from morphoscale.errors import InputError
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.tracks.read import read_tracks
from morphoscale.sources.tracks.settings import TableSettings
from tests.sources.making import A01
from tests.sources.tracks.making import links

# Track 007 divides into 9 and 10, and 10 skips a frame.
DIVISION = """track,frame,x,y,parent,area,batch
007,0,1.5,2,,30,4
007,1,2.5,2,,31.5,4
10,2,4,2,007,15,4
9,2,1,2,007,,4
10,4,5,3,007,17,4
"""


def test_a_division_and_a_gap(read):
    table = read(DIVISION, features="area")
    cells = table.fields[A01]
    assert links(cells) == [[0, 1, -1, 0], [1, 1, 0, 1], [2, 1, 1, 1], [2, 2, 1, 1], [4, 1, 2, 2]]
    assert cells["source_track"].tolist() == ["007", "007", "9", "10", "10"]
    assert cells["area"].fillna(-1).tolist() == [30, 31.5, -1, 15, 17]
    assert cells.groupby("source_track")["track_id"].nunique().eq(1).all()
    assert table.features == ("area",)
    assert "batch" not in cells
    assert table.plate_map[["condition", "batch"]].to_numpy().tolist() == [["all", "4"]]


def as_parquet(text):
    return pd.read_csv(io.StringIO(text), dtype={"track": str, "parent": str}).to_parquet()


def as_saved_in_german(text):
    header, *rows = text.replace(",", ";").replace(".", ",").splitlines()
    return "\r\n".join(
        ["Spuren, Mai", "", header.upper(), *rows[::-1], "Total;9;14;11", ";;;", ""]
    ).encode("utf-8-sig")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.CSV.gz", gzip.compress(DIVISION.encode())),
        ("t.parquet", as_parquet(DIVISION)),
        ("t.csv", as_saved_in_german(DIVISION)),
        (
            "t.tsv",
            DIVISION.replace("track,frame,x,y", "TRACK_ID,Frame,X (µm),Position Y").replace(
                ",", "\t"
            ),
        ),
    ],
    ids=["gzip", "parquet", "german", "tabs"],
)
def test_every_form_gives_the_same_cells(read, name, content):
    clean = read(DIVISION, features="area").fields[A01]
    assert_frame_equal(read(content, name, features="area").fields[A01], clean)


def test_a_track_is_its_plate_well_field_and_id(read):
    rows = ["01,B2,0,x", "01,b02,1,x", "1,B2,0,y"]
    text = "donor,well,field,condition,track,frame,x,y\n" + "\n".join(f"{r},1,0,0,0" for r in rows)
    table = read(text, columns={"plate": "donor"})
    assert list(table.fields) == [("01", "B02", 1), ("01", "B02", 2), ("1", "B02", 1)]
    assert table.plate_map["condition"].tolist() == ["x", "y"]


def test_with_no_wells_each_plate_condition_and_dose_is_one(read):
    rows = ["a,None,,1", "a,d,10 uM,1", "a,d,0.01 mM,2", "a,d,1 uM,1", "b,None,,1"]
    table = read("plate,condition,dose,track,frame,x,y\n" + "\n".join(f"{r},0,0,0" for r in rows))
    sizes = [len(cells) for cells in table.fields.values()]
    assert table.plate_map.assign(n=sizes)[["plate", "condition", "dose", "n"]].fillna(
        0
    ).to_numpy().tolist() == [
        ["a", "d", 1, 1],
        ["a", "d", 10, 2],
        ["a", "None", 0, 1],
        ["b", "None", 0, 1],
    ]


@pytest.mark.parametrize(("own", "parent_frame"), [("", 0), ("0", -1)])
def test_parent_0_is_a_track_only_if_no_founder_has_it(read, own, parent_frame):
    table = read(f"track,frame,x,y,parent\n0,0,1,1,{own}\n1,1,1,1,0.0")
    assert table.fields[A01]["parent_frame"].tolist() == [-1, parent_frame]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("track,frame,x\n1,0,0", r'no column "y". It has: track, frame, x.*table\.columns\.y='),
        ("track,frame,x,y\n", "no rows with a position"),
        (
            "t\n\ntrack,frame,x,y\n1,0,0,0\n\n1,0,5,5",
            'row 6: track "1" appears twice in frame 0; see also row 4',
        ),
        ("track,frame,x,y\n1,0.5,0,0", 'row 2: the frame is "0.5"'),
        ("track,frame,x,y\n1,1e9,0,0", "from 0 to 99,999"),
        ("track,frame,x,y\n1,0,far,0", 'row 2, column x: "far" is not a number'),
        ("track,frame,x,y\n1,0,1e300,0", "row 2, column x: 1e.300 is not a usable number"),
        ("track,frame,x,y\n1,0,1,5,2", "row 2 has more cells than the header"),
        ("track,frame,x,y\n1,0,1,5\n,1,1,5", "the track is blank, or no two rows share one"),
        ("track,frame,x,y,parent\n1,0,0,0,2\n2,3,0,0,", 'row 2: track "1" starts no later than'),
        (
            "well,condition,track,frame,x,y\nA1,a,1,0,0,0\nA1,b,2,0,0,0",
            "row 3: well A01 is listed again",
        ),
    ],
)
def test_bad_tables_are_refused_with_the_row_or_name(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_the_positions_settle_the_decimal_mark_and_ids_lose_a_float_s_point(read):
    cells = read("track;frame;x;y;area\n3.0;0;1,5;2;1.290", features="area").fields[A01]
    assert cells.loc[0, ["source_track", "x", "area"]].tolist() == ["3", 1.5, 1290]


def test_a_mistyped_feature_is_refused(read):
    with pytest.raises(InputError, match=r"no column aera, which table\.features names"):
        read(DIVISION, features=("aera",))


def test_trackmate_keeps_lone_spots_and_drops_filtered_tracks(read):
    spots = "".join(
        f'<Spot ID="{i}" FRAME="{frame}" POSITION_X="{i}" POSITION_Y="1" VISIBILITY="1"/>'
        for i, frame in enumerate([0, 1, 1, 1, 0, 1])
    )
    edge = '<Edge SPOT_SOURCE_ID="{}" SPOT_TARGET_ID="{}"/>'.format
    table = read(
        '<TrackMate><Model spatialunits="micron" timeunits="sec">'
        f"<AllSpots><SpotsInFrame>{spots}</SpotsInFrame></AllSpots><AllTracks>"
        f'<Track TRACK_ID="4">{edge(0, 1)}{edge(2, 0)}</Track>'
        f'<Track TRACK_ID="5">{edge(4, 5)}</Track>'
        '</AllTracks><FilteredTracks><TrackID TRACK_ID="4"/></FilteredTracks></Model><Settings>'
        '<ImageData pixelwidth="0.5" pixelheight="0.5" timeinterval="90"/></Settings></TrackMate>',
        "t.xml",
    )
    cells = table.fields[A01]
    assert links(cells) == [[0, 1, -1, 0], [1, 1, 0, 1], [1, 2, 0, 1], [1, 3, -1, 0]]
    assert cells["x"].tolist() == [0, 2, 4, 6]
    assert cells["source_track"].tolist() == ["4", "4", "4", "spot 3"]
    assert (table.pixel_size_um, table.times_h) == (0.5, {"1": (0, 0.025)})


def test_a_real_trackmate_session_has_its_71_divisions(data):
    path = str(data / "ecoli/Ecoli_growth_on_agar_pad.xml")
    cells = read_tracks(path, TableSettings(features=("AREA",)), InputSettings()).fields[A01]
    children = cells[cells["parent_frame"] >= 0].groupby(["parent_frame", "parent_label"]).size()
    assert (len(cells), (children == 2).sum()) == (526, 71)
    assert 300 < cells["x"].max() < 660


def test_a_real_table_keeps_every_row(data):
    path, settings = (
        data / "heteromotility/myoblast.csv.gz",
        TableSettings(columns={"plate": "experiment"}),
    )
    table, raw = read_tracks(str(path), settings, InputSettings()), pd.read_csv(path)
    expected = raw.groupby([raw["experiment"].astype(str), "well", "field"])["x"].sum().to_dict()
    assert {key: cells["x"].sum() for key, cells in table.fields.items()} == pytest.approx(expected)
