"""Wells and conditions, from a table's columns or from the names of files and sheets."""

import io

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from morphoscale.errors import InputError
from morphoscale.sources.images.samples import Sample
from morphoscale.sources.plate_maps.read import read_plate_map
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.tracks.read import is_track_table, read_tracks
from morphoscale.sources.tracks.settings import TableSettings
from tests.sources.remedies import remedy_in
from tests.sources.tracks.making import counts, csv, note, walkers

TRACKS = csv(walkers())


@pytest.mark.parametrize(
    "text",
    [
        "well,condition,dose,unit\nB2,DMSO,0,nM\nB3,taxol,10,nM\nB4,taxol,10,uM",
        "Well,Treatment,Dose (nM)\nB2,DMSO,0\nB3,taxol,10\nB4,taxol,1000",
        "Row,Col,Drug,Final conc.,Exclude\nB,2,DMSO,0,\nB,3,taxol,1 nM,bubble",
        "Well,Genotype,Compound,Donor\nB2,WT,x,1\nB3,KO,x,2\nB4,WT,y,3\nB5,KO,y,4",
    ],
)
def test_a_table_says_what_a_plate_map_with_its_headers_says(read, tmp_path, text):
    (tmp_path / "map.csv").write_text(text)
    wells = pd.read_csv(io.StringIO(text), dtype=str)
    table = read(csv(wells.merge(walkers(), "cross")))
    expected = read_plate_map(str(tmp_path / "map.csv")).assign(plate="1")
    assert_frame_equal(table.plate_map, expected)
    assert table.plate_map.attrs == expected.attrs


def test_what_differs_from_cell_to_cell_is_not_about_the_well(read):
    cells = walkers(well="B2", drug="x")
    own = {"cell type": cells["track"], "Calcium (nM)": cells["x"], "position": cells["x"]}
    table = read(csv(cells.assign(**own)))
    assert table.plate_map.fillna(0).to_numpy().tolist() == [["1", "B02", "x", 0, "", ""]]
    assert (len(table.fields), counts(table)) == (1, (15, 12, 0))
    assert all(note(table, name).startswith("Unused") for name in own)


@pytest.mark.parametrize(
    ("wells", "keys"),
    [
        ({}, [("1", "A01", 1), ("1", "A02", 1)]),
        ({"well": "B2"}, [("a", "B02", 1), ("b", "B02", 1)]),
    ],
)
def test_each_replicate_is_a_well_or_a_plate_of_its_own(read, wells, keys):
    table = read(csv(pd.concat([walkers(donor=donor, drug="x", **wells) for donor in "ab"])))
    assert list(table.fields) == keys
    assert table.plate_map["donor"].tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("names", "keys"),
    [
        (["B02_tracks.csv", "C3 tracks.tsv"], ["1 B02 1", "1 C03 1"]),
        (["P1_B02_s1.csv", "P1_B02_s3.csv"], ["1 B02 1", "1 B02 3"]),
        (["WellB02/left.csv", "WellB02/right.csv"], ["1 B02 1", "1 B02 2"]),
        (["may/b02.csv", "june/b02.csv"], ["june B02 1", "may B02 1"]),
        (["plate7_B2.csv", "plate8_B2.csv"], ["7 B02 1", "8 B02 1"]),
        (["control_1.csv", "drug_1.csv"], ["1 A01 1", "1 A02 1"]),
    ],
)
def test_a_folder_s_tables_are_placed_by_their_names(read, names, keys):
    table = read(dict.fromkeys(names, TRACKS) | {"map.csv": "well,drug\nB2,x", "notes.pdf": "%"})
    assert [" ".join(map(str, key)) for key in table.fields] == keys
    assert counts(table) == (30, 24, 0)
    assert note(table, "Unused, since").endswith("map.csv, notes.pdf.")


def test_tables_with_the_same_wells_are_plates_but_parts_are_one_table(read, tmp_path):
    cells = walkers(well="B2")
    parts = {f"a/part-{n}.parquet": rows.to_parquet() for n, rows in cells.groupby("frame")}
    table = read(parts | {"b.csv": csv(cells)})
    assert list(table.fields) == [("a", "B02", 1), ("b", "B02", 1)]
    assert len(set(table.stamps.values())) == 1


def test_a_name_with_two_wells_is_refused_until_a_pattern_picks_one(read):
    files = {"B02_F01.csv": TRACKS, "B03_F01.csv": TRACKS}
    with pytest.raises(InputError, match="B02 and F01") as refusal:
        read(files)
    table = read(files, input=remedy_in(refusal.value).input)
    assert [key.well for key in table.fields] == ["B02", "B03"]


def test_tables_in_pixels_and_in_micrometres_need_a_pixel_size(read):
    files = {"B02.csv": TRACKS, "B03.csv": TRACKS.replace("x,y", "x_um,y_um")}
    with pytest.raises(InputError, match=r"B02.csv has positions in pixels.*--pixel-size"):
        read(files)
    table = read(files, input={"pixel_size_um": 0.5})
    assert [cells["x"].min() for cells in table.fields.values()] == [20, 40]


def test_a_folder_with_an_image_is_not_one_of_tables(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "B02.csv").write_text(TRACKS)
    assert is_track_table(str(tmp_path))
    (tmp_path / "deep/B02.tif").touch()
    assert not is_track_table(str(tmp_path))


def test_a_workbook_s_sheets_are_tables(read):
    content = io.BytesIO()
    with pd.ExcelWriter(content) as book:
        pd.DataFrame({"About": ["May"]}).to_excel(book, sheet_name="Read me")
        for well, drug in (("B2", "control"), ("B3", "taxol")):
            walkers(Condition=drug).to_excel(book, sheet_name=well, index=False, startrow=2)
    table = read(content.getvalue(), "t.xlsx")
    assert table.plate_map[["well", "condition"]].sum(axis=1).tolist() == ["B02control", "B03taxol"]
    assert counts(table) == (30, 24, 0)
    assert note(table, "Unused, since").endswith(": t.xlsx/Read me.")


def test_a_sample_sheet_gives_tables_their_wells(tmp_path):
    for name in ("control_1", "control_2", "drug_1", "pilot"):
        (tmp_path / f"{name}.csv").write_text(TRACKS)
    samples = [Sample("", "control", None, "", "A01"), Sample("", "drug_1.csv", None, "", "A02")]
    table = read_tracks(str(tmp_path), TableSettings(), InputSettings(), samples)
    assert list(table.fields) == [("1", "A01", 1), ("1", "A01", 2), ("1", "A02", 1)]
    assert note(table, "sample sheet").endswith("pilot.csv.")
