from morphoscale.sources.experiment import read_experiment
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.tracks.settings import TableSettings
from tests.sources.making import inspect, write_all


def test_inspect_starts_with_a_runs_account_which_names_every_unused_file(tmp_path):
    names = [f"V1_B2_1_00d0{hour}h00m{end}.tif" for hour in (0, 1) for end in ("", "_masks")]
    write_all(tmp_path, dict.fromkeys([*names, "logo.png"], 1))
    (tmp_path / "notes.txt").write_text("fed on Monday")
    (tmp_path / "map.csv").write_text("well,condition,dose\nB2,taxol,10 nM")
    root, plate_map = str(tmp_path), str(tmp_path / "map.csv")
    notes = read_experiment(root, root, plate_map, InputSettings(), TableSettings()).notes
    assert (
        inspect(root, "--masks", root, "--plate-map", plate_map).splitlines()[: len(notes)] == notes
    )
    assert notes[:6] == [
        "Read as Incucyte export: 1 plate, 1 well, 1 field, 2 frames at 60 min.",
        "Channels: image (label-free, 2 images); 6x8 px uint8.",
        "Conditions: taxol (1 well; 0.01 µM).",
        "Left out 1 other image: logo.png.",
        f"Not read as images, being masks or the like: 2 files: {names[1]}, {names[3]}.",
        "Not used: 1 other file: notes.txt.",
    ]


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
