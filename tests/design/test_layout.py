import pytest
from typer.testing import CliRunner

import morphoscale as ms
from morphoscale.analysis.hits.notes import layout_notes
from morphoscale.cli.app import app
from morphoscale.design.wells import well_position

DRUGS = [f"drug {k}" for k in range(20)]


def written(path, *arguments):
    CliRunner().invoke(app, ["layout", str(path), *arguments], catch_exceptions=False)
    design = ms.PlateDesign.read(path)
    row, column = zip(*map(well_position, design.wells["well"]), strict=True)
    return design, design.wells.assign(row=row, column=column)


def test_replicates_share_no_row_or_column_and_each_seed_differs(tmp_path):
    design, wells = written(tmp_path / "a.csv", *DRUGS, "--replicates", "4")
    groups = wells.groupby("condition")
    assert groups.size().to_dict() == dict.fromkeys(DRUGS, 4) | {"control": 16}
    assert groups[["row", "column"]].nunique().min(axis=None) == 4
    assert not list(layout_notes(design))
    assert not written(tmp_path / "b.csv", *DRUGS, "--replicates", "4", "--seed", "1")[1].equals(
        wells
    )


def test_plates_are_added_as_needed_and_each_has_controls(tmp_path):
    (tmp_path / "old.csv").write_text("well,condition,dose\nA1,control,\nA2,taxol,10 nM\n")
    options = "--like", str(tmp_path / "old.csv"), "--margin", "1", "--controls", "8"
    wells = written(tmp_path / "map.csv", *DRUGS, *options)[1]
    assert wells.query("condition == 'control'").groupby("plate").size().tolist() == [8, 8]
    assert wells.query("condition == 'taxol'")["dose"].tolist() == [0.01] * 3
    assert wells.groupby("condition")["plate"].nunique().eq(2).all()
    assert (wells["row"].min(), wells["column"].max()) == (1, 10)


def test_an_existing_file_and_a_plate_with_no_room_are_refused(tmp_path):
    written(tmp_path / "map.csv", "drug")
    with pytest.raises(ms.InputError, match="exists"):
        written(tmp_path / "map.csv", "drug")
    with pytest.raises(ms.InputError, match="leave none"):
        written(tmp_path / "other.csv", "drug", "--wells", "6", "--margin", "1")
