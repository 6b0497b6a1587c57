"""Reading a chunk at a time, carried columns, remedies, and generated tables."""

import gzip
import random
import tempfile

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from morphoscale.errors import InputError, MorphoscaleError
from morphoscale.sources.tracks import formats, spill
from tests.sources.making import A01
from tests.sources.remedies import remedy_in
from tests.sources.tracks.making import counts, csv, note, walkers


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_chunks_and_the_order_of_rows_change_nothing_and_leave_no_file(
    read, name, monkeypatch, tmp_path
):
    cells = pd.concat([walkers(4, 6, well=well, drug=well) for well in ("B2", "C3", "D4")])
    cells = cells.assign(area=np.arange(len(cells)) / 2, mark=["late", *map(str, range(71))])
    options = {"features": "area", "annotations": "mark"}
    whole = read(csv(cells), **options)
    monkeypatch.setattr(formats, "CHUNK_CELLS", 80)
    monkeypatch.setattr(spill, "_IN_MEMORY_BYTES", 1)
    monkeypatch.setattr(tempfile, "tempdir", tempfile.mkdtemp(dir=tmp_path))
    cells = cells.sample(frac=1, random_state=0)
    table = read(csv(cells) if name == "t.csv" else cells.to_parquet(index=False), name, **options)
    assert table.stamps == whole.stamps
    assert len(set(table.stamps.values())) == 3
    assert_frame_equal(table.fields["1", "D04", 1], whole.fields["1", "D04", 1])
    assert not list((tmp_path / tempfile.tempdir).iterdir())


def test_a_fault_in_a_later_chunk_is_refused_with_its_row(read, monkeypatch):
    monkeypatch.setattr(formats, "CHUNK_CELLS", 16)
    with pytest.raises(InputError, match='row 17, column y: "far" is not a number'):
        read(csv(walkers()) + "9,0,1,far")


def test_cp1252_is_read_though_it_only_shows_after_the_first_block(read, monkeypatch):
    monkeypatch.setattr(formats, "_BLOCK_BYTES", 64)
    text = csv(pd.concat([walkers(well="A1", drug="x"), walkers(well="A2", drug="Müller")]))
    assert read(text.encode("cp1252")).plate_map["condition"].tolist() == ["x", "Müller"]


def test_a_file_that_was_cut_short_is_refused(read):
    with pytest.raises(InputError, match=r"t\.csv\.gz cannot be read"):
        read(gzip.compress(csv(walkers(50)).encode())[:-20], "t.csv.gz")


def test_annotations_are_carried_as_numbers_or_text_under_a_free_name(read):
    text = "track;frame;x;y;phase;score;code;state\n1;0;1,5;2;G1;0,5;007;3\n1;1;1;2;;n/a;8;4"
    assert "table.annotations" in note(read(text), "Unused columns: phase")
    table = read(text, annotations=("phase", "score", "code", "state"))
    carried = table.fields[A01][["phase", "score", "code", "source_state"]]
    assert carried.fillna(-1).to_numpy().tolist() == [["G1", 0.5, "007", 3], ["", -1, "8", 4]]
    assert table.features == ()


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        ("track frame x height\n1 0 1 1\n1 1 1 1", "height", (2, 1, 0)),
        ("film,track,frame,x,y\na,1,0,1,1\nb,1,0,1,1", "film", (2, 0, 0)),
        ("track,frame,x,y,parent\n1,0,0,0,2\n2,3,0,0,", "", (2, 0, 0)),
        ("track;frame;x;y\n1;0;1,250;1\n", "", (1, 0, 0)),
    ],
)
def test_the_remedy_of_a_refusal_works(read, text, column, expected):
    with pytest.raises(InputError) as refusal:
        read(text)
    settings = remedy_in(refusal.value, NAME=column)
    assert counts(read(text, input=settings.input, **dict(settings.table))) == expected


def generated_table(rng):
    """Two wells of `walkers` at 10 min and 0.5 µm, under random headers, units and layout."""
    cells = pd.concat([walkers(well="B2", drug="DMSO"), walkers(well="c03", drug="taxol")])
    length, per_px = rng.choice([("", 1), ("px", 1), ("µm", 0.5), ("microns", 0.5), ("nm", 500)])
    time, per_frame = rng.choice([("s", 600), ("min", 10), ("ms", 6e5)])
    with_unit = rng.choice(["{} ({})", "{}_{}", "{} [{}]", "{} in {}"]).format
    point = rng.choice(["{}", "position {}", "centroid_{}", "{} pos"]).format
    columns = {
        rng.choice(["well", "Metadata_Well", "well id"]): cells["well"],
        rng.choice(["condition", "treatment", "compound name"]): cells["drug"],
        rng.choice(["track", "track id", "particle", "cell_id"]): cells["track"]
        * rng.choice([1, 1.0]),
        with_unit(rng.choice(["time", "t"]), time): cells["frame"] * per_frame,
        rng.choice(["quality", "time alive", "max x", "local density"]): cells["x"] / 3,
    }
    for axis in "xy":
        columns[with_unit(point(axis), length) if length else point(axis)] = cells[axis] * per_px
    if rng.random() < 0.5:
        columns[rng.choice(["frame", "frame no.", "slice"])] = cells["frame"] + rng.choice([0, 1])
    table = pd.DataFrame(columns)[rng.sample(list(columns), len(columns))]
    table = table.rename(columns=rng.choice([str, str.title])).sample(frac=1, random_state=0)
    delimiter, decimal = rng.choice([",.", ";,", ";.", "\t.", "\t,"])
    text = rng.choice(["", "Tracks of May\n\n"]) + csv(table, sep=delimiter, decimal=decimal)
    return text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


def test_generated_tables_give_the_truth(read):
    truth = read(csv(walkers())).fields[A01]
    for seed in range(16):
        content = generated_table(random.Random(seed))
        table = read(content, input={"pixel_size_um": 0.5})
        assert table.plate_map[["well", "condition"]].sum(axis=1).sum() == "B02DMSOC03taxol", (
            content
        )
        assert table.interval_min == pytest.approx(10), content
        assert_frame_equal(table.fields["1", "C03", 1], truth)


def test_a_temporary_folder_that_cannot_be_written_is_named(read, monkeypatch, tmp_path):
    monkeypatch.setattr(spill, "_IN_MEMORY_BYTES", 1)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(MorphoscaleError, match=r"cannot be sorted in .*gone.*TMPDIR"):
        read(csv(walkers()))
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert counts(read(csv(walkers()))) == (15, 12, 0)


def test_units_may_stand_in_a_row_of_their_own_and_digits_may_be_full_width(read):
    table = read("track,time,x,y\n\n,min,µm,µm\n1,0,1,1\n\uff11,5,\uff12,1")
    assert (counts(table), table.interval_min, table.pixel_size_um) == ((2, 1, 0), 5, 1)


@pytest.mark.parametrize(
    ("header", "expected"),
    [("Area", 40), ("AREA (µm^2)", 40), ("area_px", 10), ("area (mm²)", None)],
)
def test_an_area_is_given_in_pixels(read, header, expected):
    table = read(f"track,frame,x_um,y_um,{header}\n1,0,1,1,10", input={"pixel_size_um": 0.5})
    assert table.fields[A01].loc[0].get("area_px") == expected
