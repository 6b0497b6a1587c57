import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.sources.plate_maps.conditions import assign_conditions
from morphoscale.sources.plate_maps.read import read_plate_map

CLEAN = "well,condition,dose\nA01,control,\nA02,NA,0.5 uM\nB01,NA,10 uM\nB10,007,20 ng/mL\n"


def imaged(*wells, plate="1"):
    return [FieldKey(plate, well, field) for well in wells for field in (1, 2)]


def test_a_clean_map(read):
    assert read(CLEAN).fillna(-1).to_numpy().tolist() == [
        ["", "A01", "control", -1, "", ""],
        ["", "A02", "NA", 0.5, "µM", ""],
        ["", "B01", "NA", 10, "µM", ""],
        ["", "B10", "007", 0.02, "µg/mL", ""],
    ]


GERMAN = (
    "Plan, März\r\n;;\r\nWell ID;Treatment;Dose\r\nb10;007;20 ng/ml\r\n;;\r\nA1;control;n/a\r\n"
)
GERMAN += "A2;NA;0,5 µM\r\nB1 ; NA;0,01 mM\r\nTotal;;30\r\nchecked by MK;;\r\n"


@pytest.mark.parametrize(
    "content",
    [
        GERMAN.encode("utf-8-sig"),
        GERMAN.encode("cp1252"),
        GERMAN.replace(";", "\t").encode("utf-16"),
        "Row,Col,CONDITION,Conc.,Unit\nA,1,control\n1,2,NA,500,nM\nB,1,NA,1e-5,M\nB,10,007,20,ng/mL",
        "well,condition,Dose (µM)\nA1,control\nA1,control\nA2,NA,.5\nB1,NA,10\nB10,007,0.02 ug/mL",
        "Compound,1,2,3,4,5,6,7,8,9,10\nA,control,NA\nB,NA,,,,,,,,,007\n,,\n"
        "Dose\n,1,2,3,4,5,6,7,8,9,10\nA,,500nM\nB,10 μM,,,,,,,,,20 ng/mL",
    ],
)
def test_a_map_as_people_save_it_equals_the_clean_one(read, content):
    assert_frame_equal(read(content), read(CLEAN))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2", "lists no wells"),
        ("well,condition\nA1,x\n3Q,y", 'row 3: "3Q" is not a well'),
        (
            "well,condition\nA1,x\nA01,y",
            r"row 3: well A01 is listed again, as .y., but .*row 2 has .x.",
        ),
        ("well,condition\nA1,DMSO\nA2,dmso", 'row 3: the condition "dmso" differs from "DMSO"'),
        ("well,what,how\nA1,x,y", "no column condition; beside the well it has: what, how"),
        ("well,condition,Condition\nA1,x,y", 'two columns named "condition"'),
        ("well,condition,dose\nA1,x,0,5", "row 2 has more cells than the header"),
        ("well;condition;dose\nA1;x;1,250", 'row 2: "1,250" could be a decimal or thousands'),
        ("well,condition,dose\nA1,x,high", 'row 2: "high" is not a number'),
        ("well,condition,dose\nA1,x,1-10 uM", "is not one dose"),
        ("well,condition,dose\nA1,x,1 uM\nA2,x,5", 'row 3: the dose "5" of x cannot be compared'),
        ("plate,well,condition\n1,A1,x\n,A2,y", "row 3: the plate is blank"),
        (",1,2\nA,x,y\n,1,2\nA,z,y", "row 4: a second grid"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_settings_settle_the_decimal_mark_and_the_condition(read):
    table = read(
        "well;gene;line;dose\nA1;x;HeLa;1,250", decimal=",", condition_columns=("Gene", "line")
    )
    assert table.loc[0, ["condition", "dose", "gene"]].tolist() == ["x, HeLa", 1.25, "x"]


def test_one_condition_column_needs_no_brackets(read):
    table = read("well,gene,line\nA1,x,HeLa", condition_columns="gene")
    assert table["condition"].tolist() == ["x"]


def test_invisible_differences_do_not_part_a_condition(read):
    table = read("well,condition\nA1,Café x\nA2,Cafe\u0301\u00a0x\u200b\nA3,Café  x ")
    assert set(table["condition"]) == {"Café x"}


def test_exclusions_and_other_columns_are_text(read):
    table = read("well,condition,Exclude,lot\nA1,x,no,01\nA2,x,TRUE,\nA3,x,bubble,None")
    assert table["excluded"].tolist() == ["", "excluded in the plate map", "bubble"]
    assert table["lot"].tolist() == ["01", "", "None"]


def test_xlsx_sheets_are_plates_and_merged_cells_repeat(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    for name in ("P1", "P2"):
        sheet = book.create_sheet(name)
        for row in (
            ["Screen"],
            [],
            ["Well", "Condition", "Dose"],
            ["A1", 7, 0.001],
            ["A2", None, 0.01],
        ):
            sheet.append(row)
        sheet.merge_cells("B4:B5")
        sheet["C4"].number_format = sheet["C5"].number_format = "0.0%"
    book.save(tmp_path / "map.xlsx")
    assert read_plate_map(str(tmp_path / "map.xlsx")).iloc[:, :5].to_numpy().tolist() == [
        [plate, well, "7", dose, "%"]
        for plate in ("P1", "P2")
        for well, dose in (("A01", 0.1), ("A02", 1))
    ]


def test_grids_headed_by_plates(read):
    table = read("Plate 1,1,2\nA,x,y\n\nPlate 2,1,2\nA,y,x")
    assert table[["plate", "condition"]].sum(axis=1).tolist() == ["1x", "1y", "2y", "2x"]


def test_a_barcode_list_links_plates_to_maps(read):
    read("WellRow,WellCol,well_position,gene_name\nC,6,C6,NF1", "layout.csv")
    table = read("Assay_Plate_Barcode,Plate_Map_Name\n001,layout\n002,layout")
    assert table.iloc[:, :3].to_numpy().tolist() == [["001", "C06", "NF1"], ["002", "C06", "NF1"]]


def test_an_incucyte_combination_takes_the_dose_of_the_titrated_compound(read):
    def item(name, dose):
        return (
            f'<wellItem type="Compound" concentration="{dose}" concentrationUnits="nM">'
            f'<referenceItem displayName="{name}"/></wellItem>'
        )

    wells = "".join(
        f'<well row="1" col="{c}"><items>{item("A", 5)}{item("B", 100 * c)}</items></well>'
        for c in (1, 2)
    )
    table = read(
        f"<plateMap><wellStore><wells>{wells}</wells></wellStore></plateMap>", "m.PlateMap"
    )
    assert table.iloc[:, 1:4].to_numpy().tolist() == [
        ["B02", "B + A 5 nM", 0.1],
        ["B03", "B + A 5 nM", 0.2],
    ]


@pytest.mark.parametrize(
    ("name", "count", "well", "expected"),
    [
        ("platemap_incucyte/example.PlateMap", 60, "B02", ["DMSO", 0.1, "%"]),
        ("platemap_incucyte/example2.PlateMap", 60, "B03", ["17252", 30, "µM"]),
        ("platemap_csv/example-1.csv", 96, "E02", ["B", 20, ""]),
    ],
)
def test_real_maps(data, name, count, well, expected):
    table = read_plate_map(str(data / "formats" / name)).set_index("well")
    assert len(table) == count
    assert table.loc[well, ["condition", "dose", "dose_unit"]].tolist() == expected


def test_wells_join_by_position_and_the_unmatched_are_listed_both_ways(read):
    wells, notes = assign_conditions(imaged("A01", "A02", "C03"), read(CLEAN.replace("A0", "A")))
    assert wells["condition"].tolist() == ["control", "NA", "unmapped"]
    assert notes == [
        "Imaged, but with no condition in the plate map: 1 well (C03 on plate 1).",
        "In the plate map, but not imaged: 2 wells (B01, B10 on plate 1).",
    ]


def test_empty_untreated_vehicle_and_unmapped_wells_stay_apart(read):
    table = read("well,condition,dose,line\nA1,empty,,\nA2,,0,HeLa\nA3,DMSO,0.1%,HeLa\nA4,,,HeLa")
    wells, _ = assign_conditions(imaged("A01", "A02", "A03", "A04"), table)
    assert wells["condition"].tolist() == ["empty", "untreated", "DMSO", "unmapped"]
    assert wells["line"].tolist() == ["", "HeLa", "HeLa", "HeLa"]


def test_with_no_map_there_is_one_condition(read):
    wells, notes = assign_conditions(imaged("A10", "A02"), None)
    assert (wells[["well", "condition"]].sum(axis=1).tolist(), notes) == (["A02all", "A10all"], [])
    assert list(wells.columns) == list(read(CLEAN).columns)
    assert pd.isna(wells["dose"]).all()


@pytest.mark.parametrize(
    ("content", "plates", "conditions"),
    [
        ("well,condition\nA1,x", ["p1", "p2"], ["x", "x"]),
        ("plate,well,condition\nmine,A1,x", ["VID7"], ["x"]),
        (
            "plate,well,condition\n12,A1,x\n13,A1,y",
            ["0012", "0013", "0014"],
            ["x", "y", "unmapped"],
        ),
    ],
)
def test_plates_are_matched(read, content, plates, conditions):
    keys = [key for plate in plates for key in imaged("A01", plate=plate)]
    assert assign_conditions(keys, read(content))[0]["condition"].tolist() == conditions


def test_a_map_of_other_plates_is_refused(read):
    with pytest.raises(InputError, match=r"none of the imaged wells.*on plate a.*on plate VID7"):
        assign_conditions(imaged("A01", plate="VID7"), read("plate,well,condition\na,A1,x\nb,A1,y"))
