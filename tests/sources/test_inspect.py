from typer.testing import CliRunner

from morphoscale.cli.app import app
from tests.sources.making import write_all


def inspect(*arguments):
    result = CliRunner().invoke(app, ["inspect", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return result.output


def test_the_picture_shows_holes_duplicates_and_unmatched_wells(tmp_path):
    names = [
        f"V1_{well}_1_00d0{hour}h00m.tif" for well in ("A1", "A3", "B1", "B3") for hour in (0, 1)
    ]
    names += ["V1_A2_1_00d00h00m.tif", "V1_A3_1_00d00h00m (1).tif"]
    write_all(tmp_path / "in", dict.fromkeys(names, 1))
    (tmp_path / "map.csv").write_text("well,condition,exclude\nA1,[b]\nA2,c\nA3,c\nB2,c\nB3,c,yes")
    output = inspect(tmp_path / "in", "--plate-map", tmp_path / "map.csv")
    assert (
        "Plate V1: 5 wells, 5 fields, 2 frames over 1 h\n"
        "      1  2  3\n"
        "   A  o  h  d\n"
        "   B  ?  -  x\n"
    ) in output
    assert "[b] (1 well)" in output
    assert "To settle before a run\n  1 duplicate" in output


def test_a_tracked_table_is_summarised(tmp_path):
    (tmp_path / "t.csv").write_text("id,frame,x,y\n1,0,0,0\n1,1,0,0\n2,1,5,5")
    assert "3 rows in 2 tracks" in inspect(tmp_path / "t.csv", "--set", "table.columns.track=id")
