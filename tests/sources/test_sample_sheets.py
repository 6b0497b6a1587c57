"""Sample sheets: conditions for files and folders, with no plate."""

import csv

import numpy as np
import openpyxl
import pytest
import tifffile
from numpy.testing import assert_array_equal

from morphoscale.errors import InputError
from morphoscale.sources.experiment import read_experiment
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.tracks.settings import TableSettings
from tests.sources.making import (
    culture,
    inspect,
    labels_of,
    seen,
    stack,
    write,
    write_all,
    write_zarr,
)

STACKS = {"control_1": 1, "control_10": 2, "drug_1": 3, "drug_2": 4}


@pytest.fixture
def movies(tmp_path):
    return write_all(tmp_path / "movies", {f"{n}.tif": stack([v, v]) for n, v in STACKS.items()})


def read(images, sheet, masks=None):
    if isinstance(sheet, str):
        sheet, text = images.parent / "samples.csv", sheet
        sheet.write_text(text)
    return read_experiment(str(images), masks, str(sheet), InputSettings(), TableSettings())


def wells_of(found):
    """Each well's condition, and the first grey level of each of its fields."""
    levels = seen(found.source)
    return [
        (row.condition, [frames[0] for key, frames in levels.items() if key[:2] == row[1:3]])
        for row in found.wells.itertuples()
    ]


@pytest.mark.parametrize("header", ["file,condition", "File name,Treatment", "Movie,Drug"])
@pytest.mark.parametrize("form", ["{}.tif", "{}", "movies/{}.TIF", "D:\\lab\\movies\\{}.tif"])
def test_each_stack_is_its_own_replicate(movies, header, form):
    rows = [f"{form.format(name)},{name.partition('_')[0]}" for name in STACKS]
    found = read(movies, "\n".join([header, *rows]))
    assert wells_of(found) == [("control", [1]), ("control", [2]), ("drug", [3]), ("drug", [4])]


def test_rows_of_one_replicate_are_fields_and_doses_have_units(movies):
    found = read(
        movies,
        "Dishes of 9 March\n\nfile;condition;Dose (nM);replicate\n"
        "control_1;DMSO;0;1\ncontrol_10;DMSO;0;1\ndrug_1;taxol;2,5;1\ndrug_2;taxol;2,5;2\n",
    )
    assert wells_of(found) == [("DMSO", [1, 2]), ("taxol", [3]), ("taxol", [4])]
    assert found.wells["dose"].tolist() == [0, 0.0025, 0.0025]
    assert found.wells["sample"][0] == "control_1; control_10"


def test_a_file_that_the_sheet_omits_is_listed(movies):
    found = read(movies, "file,condition\ncontrol_1,a\ndrug*,b")
    assert wells_of(found) == [("a", [1]), ("b", [3, 4])]
    assert "Left out 1 other image: control_10.tif." in found.notes


def test_a_sheet_may_give_its_files_wells_and_plates(movies):
    found = read(movies, "file,plate,well,condition\ndrug_1,x,C3,a\ndrug_2,y,C3,b")
    assert seen(found.source) == {("x", "C03", 1): {0: 3, 1: 3}, ("y", "C03", 1): {0: 4, 1: 4}}


def test_a_plate_map_that_mentions_files_stays_a_plate_map(tmp_path):
    write_all(tmp_path / "in", {f"V1_B{n}_1_00d00h00m.tif": n for n in (2, 3)})
    found = read(tmp_path / "in", "well,condition,file\nB2,a,notes.txt\nB3,b,notes.txt")
    assert wells_of(found) == [("a", [2]), ("b", [3])]


def test_a_workbook_is_read_and_its_other_sheets_listed(movies, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Thawed on Monday"])
    for row in [("Folder", "Condition"), ("drug_2", "b")]:
        (workbook["samples"] if "samples" in workbook else workbook.create_sheet("samples")).append(
            row
        )
    workbook.save(tmp_path / "s.xlsx")
    found = read(movies, tmp_path / "s.xlsx")
    assert wells_of(found) == [("b", [4])]
    assert "Sheets that are not used: Sheet." in found.notes


def test_folders_filmed_on_different_days_each_start_at_zero(tmp_path):
    names = {f"in/{d}/2024-03-0{d}_1{t}-00.tif": 10 * d + t for d in (1, 8) for t in range(3)}
    found = read(write_all(tmp_path, names) / "in", "folder,condition\n1,a\n8,b")
    assert (wells_of(found), found.source.times_h) == ([("a", [10]), ("b", [80])], {"1": (0, 1, 2)})


def test_samples_find_their_masks_in_any_order(tmp_path):
    for place, name in enumerate(["a", "b"]):
        write(tmp_path / f"in/{name}.tif", culture(place)[0])
        write(tmp_path / f"masks/{name}_masks.tif", culture(place)[1])
    found = read(tmp_path / "in", "file,condition\nb,x\na,y", str(tmp_path / "masks"))
    assert_array_equal(labels_of(found.masks["1", "A01", 1]), culture(1)[1])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("drug_3.tif,a", r'row 2: .* no file or folder "drug_3\.tif"'),
        ("drug_1,a\ndrug_1,b", "row 3: .* listed twice"),
        ("drug_1,a\ndrug_1.tif,b", 'row 2: .* no file or folder "drug_1"'),
        ("drug_1,a\ndrug_2,a,b", "row 3 has more cells than the header"),
        ("drug_1,\ndrug_2,", "gives no sample a condition"),
        ("", "lists no files"),
    ],
)
def test_a_sheet_that_leaves_a_doubt_is_refused(movies, rows, message):
    with pytest.raises(InputError, match=message):
        read(movies, f"file,condition\n{rows}")


def write_scenes(root):
    root.mkdir()
    with tifffile.TiffWriter(root / "m.ome.tif") as writer:
        for level in (1, 2):
            writer.write(stack([level, level]), metadata={"axes": "TYX"})


def frames(*forms):
    names = {form.format(t): n for n, form in enumerate(forms, 1) for t in (1, 2, 3)}
    return lambda root: write_all(root, names)


@pytest.mark.parametrize(
    "make",
    [
        lambda root: write_all(root, {"=a.tif": stack([1, 1]), "b, [é].tif": stack([2, 2])}),
        lambda root: [write_zarr(root / f"{n}.zarr", stack([n, n])) for n in (1, 2)],
        frames("a/t{}.tif", "b/t{}.tif"),
        frames("pos1_{}.tif", "pos10_{}.tif"),
        frames("t{}_xy1.tif", "t{}_xy2.tif"),
        frames("after_{}.tif", "before_{}.tif"),
        lambda root: write_all(root, {f"B{n + 1}_{t}.tif": n for n, t in np.ndindex(3, 2) if n}),
        write_scenes,
    ],
)
def test_the_sheet_that_inspect_writes_runs_once_it_is_filled_in(tmp_path, make):
    make(tmp_path / "in")
    sheet = tmp_path / "samples.csv"
    inspect(tmp_path / "in", "--write-samples", sheet)
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    assert not any(value.startswith("=") for row in rows for value in row.values())
    with sheet.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, rows[0])
        writer.writeheader()
        writer.writerows(row | {"condition": name} for row, name in zip(rows, "xy", strict=True))
    assert wells_of(read(tmp_path / "in", sheet)) == [("x", [1]), ("y", [2])]
    with pytest.raises(InputError, match="cannot be written: File exists"):
        inspect(tmp_path / "in", "--write-samples", sheet)


def test_a_folder_of_tables_gets_a_sheet_too(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("ctrl", "drug"):
        (tmp_path / f"in/{name}.csv").write_text("track,frame,x,y\n1,0,0,0\n1,1,1,1")
    inspect(tmp_path / "in", "--write-samples", tmp_path / "s.csv")
    blank = (tmp_path / "s.csv").read_text("utf-8-sig")
    found = read(tmp_path / "in", blank.replace(",,,", ",x,,", 1).replace(",,,", ",y,,"))
    assert found.wells[["sample", "condition"]].to_numpy().tolist() == [
        ["ctrl", "x"],
        ["drug", "y"],
    ]
