"""Tables as TrackMate, CellProfiler, btrack and ultrack write them."""

import io

import h5py
import numpy as np
import pandas as pd
import pytest

from morphoscale.errors import InputError
from tests.sources.making import A01
from tests.sources.tracks.making import counts, csv, dividing, note, walkers

SPOTS = """LABEL,ID,TRACK_ID,POSITION_X,POSITION_Y,POSITION_T,FRAME
Label,Spot ID,Track ID,X,Y,T,Frame
Label,Spot ID,Track ID,X,Y,T,Frame
,,,({0}),({0}),({1}),
"""


def trackmate_spots(cells, length="micron", time="sec", interval=600):
    cells = cells.assign(id=cells.index, t=cells["frame"] * interval).assign(label="spot")
    rows = csv(cells[["label", "id", "track", "x", "y", "t", "frame"]], header=False)
    return SPOTS.format(length, time) + rows


def trackmate_edges(cells):
    """With every second one the wrong way round, as after editing by hand."""
    ends = cells.dropna()[["before", "id"]].to_numpy(int)
    ends[::2] = ends[::2, ::-1]
    rows = "".join(f"{a} → {b},{a},{b}\n" for a, b in ends)
    return f"LABEL,SPOT_SOURCE_ID,SPOT_TARGET_ID\nLabel,Source spot ID,Target spot ID\n{rows}"


def cellprofiler(cells):
    cells = cells.assign(image=cells["frame"] + 1, object=cells.groupby("frame").cumcount() + 1)
    before = cells.set_index("id").reindex(cells["before"]).fillna(0).reset_index(drop=True)
    return pd.DataFrame(
        {
            "ImageNumber": cells["image"],
            "ObjectNumber": cells["object"],
            "Metadata_Well": "B02",
            "Location_Center_X": cells["x"],
            "Location_Center_Y": cells["y"],
            "TrackObjects_Label_50": cells["track"],
            "TrackObjects_ParentImageNumber_50": before["image"],
            "TrackObjects_ParentObjectNumber_50": before["object"],
        }
    )


@pytest.mark.parametrize("pixel_size", [None, 0.5])
@pytest.mark.parametrize(
    ("length", "time", "interval", "step_um"), [("micron", "sec", 600, 2), ("nm", "min", 10, 0.002)]
)
def test_trackmate_s_row_of_units_is_used(read, pixel_size, length, time, interval, step_um):
    text = trackmate_spots(walkers(), length, time, interval)
    table = read(text, input={"pixel_size_um": pixel_size})
    assert (counts(table), table.interval_min) == ((15, 12, 0), 10)
    assert np.ptp(table.fields[A01]["x"]) / 4 * table.pixel_size_um == pytest.approx(step_um)


def test_trackmate_with_no_calibration_has_none(read):
    table = read(trackmate_spots(walkers(), "pixel", "sec", 1))
    assert (table.pixel_size_um, table.interval_min) == (None, None)


@pytest.mark.parametrize(
    ("spots", "edges"), [("spots.csv", "edges.csv"), ("day1_allspots.csv", "day1-edges.csv")]
)
def test_trackmate_s_divisions_come_from_its_edges_as_the_refusal_says(read, spots, edges):
    files = {spots: trackmate_spots(dividing()), "other_edges.csv": "x"}
    with pytest.raises(InputError, match=r"appears twice in frame 3.*edges beside its spots"):
        read(files, spots)
    table = read(files | {edges: trackmate_edges(dividing())}, spots)
    assert counts(table) == (21, 18, 1)
    assert table.fields[A01]["track_id"].nunique() == 5


def test_edges_of_another_session_are_refused(read):
    files = {"spots.csv": trackmate_spots(walkers()), "edges.csv": trackmate_edges(dividing())}
    with pytest.raises(InputError, match=r"edges.csv does not join the spots of .*spots.csv"):
        read(files, "spots.csv")


@pytest.mark.parametrize("none", ["-1", "", "None", "-1.0"])
def test_spots_in_no_track_are_tracks_of_one_frame(read, none):
    lone = pd.DataFrame({"track": none, "frame": [0, 1, 1], "x": [5, 9, 7], "y": 400})
    table = read(trackmate_spots(pd.concat([walkers(), lone], ignore_index=True)))
    assert counts(table) == (18, 12, 0)
    assert "3 spots" in note(table, "In no track")


@pytest.mark.parametrize(
    "columns", [{}, {"track": "TrackObjects_Label_50", "frame": "ImageNumber"}]
)
def test_cellprofiler_s_divisions_come_from_its_parent_numbers(read, columns):
    table = read(csv(cellprofiler(dividing())), columns=columns)
    assert (counts(table), len(table.times_h["1"])) == ((21, 18, 1), 6)


@pytest.mark.parametrize("renumber", [lambda n, site: n + 6 * site, lambda n, site: 2 * n + site])
def test_cellprofiler_s_image_numbers_run_on_over_sites(read, renumber):
    one, images = cellprofiler(dividing()), ["ImageNumber", "TrackObjects_ParentImageNumber_50"]
    sites = [one.assign(Metadata_Site=site + 1, **renumber(one[images], site)) for site in range(2)]
    table = read(csv(pd.concat(sites)))
    assert list(table.fields) == [("1", "B02", 1), ("1", "B02", 2)]
    assert (counts(table), len(table.times_h["1"])) == ((42, 36, 2), 6)


@pytest.mark.parametrize("style", ["%.1f", "%.18e"])
def test_btrack_s_founders_are_their_own_parents_and_its_dummies_are_gaps(read, style):
    cells = dividing()
    born = (cells["track"] == 1) & (cells["frame"] > 2)
    ids = cells["track"].mask(born, 4 + (cells["id"] > 17))
    columns = [ids, *(cells[n] for n in ("frame", "x", "y", "track", "track")), cells["id"] == 8]
    text = io.StringIO()
    np.savetxt(text, np.transpose(columns), style, header="ID t x y parent root dummy")
    table = read(text.getvalue())
    assert counts(table) == (20, 17, 1)
    assert set(table.fields[A01]["source_track"]) == set("12345")


def test_a_parent_may_be_the_id_of_a_row(read):
    cells = dividing().rename(columns={"before": "parent_id", "frame": "t"}).fillna(-1)
    assert counts(read(csv(cells))) == (21, 18, 1)


@pytest.mark.parametrize(
    ("starts", "n_links"),
    [((4, 4), 11), ((4, 5), 10), ((3, 4), 12), ((2, 4), 13), ((3, 3), 12), ((3, 4, 4), 15)],
)
def test_daughters_that_start_early_or_late_are_one_division(read, starts, n_links):
    daughters = [
        walkers(1, 8)[start:].assign(track=2 + i, parent=1, y=3 * i)
        for i, start in enumerate(starts)
    ]
    table = read(csv(pd.concat([walkers(1, 4), *daughters])))
    cells = table.fields[A01]
    assert counts(table)[1:] == (n_links, 1)
    assert cells.groupby(["parent_frame", "parent_label"]).size().drop(-1).max() == 2


@pytest.mark.parametrize(("name", "divisions"), [("mdck_btrack", 110), ("mcf10a_ligands", 437)])
def test_real_lineages_have_their_divisions(read, data, name, divisions):
    content = (data / "screens" / name / "tracks.csv.gz").read_bytes()
    assert counts(read(content, "t.csv.gz"))[2] == divisions


def test_btrack_s_hdf5_file(read):
    cells, content = dividing(), io.BytesIO()
    tracks = [[0, 1, 2], [6, 7, -1, 9, 10, 11], [3, 4, 5], [18, 19, 20]]
    ends = np.cumsum(list(map(len, tracks)))
    with h5py.File(content, "w") as file:
        file["objects/obj_type_1/coords"] = cells.assign(z=0)[["frame", "x", "y", "z", "z"]]
        file["objects/obj_type_1/properties/area"] = cells["id"]
        file["tracks/obj_type_1/tracks"] = np.concatenate(tracks)
        file["tracks/obj_type_1/map"] = np.column_stack([[0, *ends[:-1]], ends]).astype("u4")
        file["tracks/obj_type_1/LBEPR"] = [[n, 0, 0, p, p] for n, p in enumerate([1, 2, 1, 1], 1)]
    table = read(content.getvalue(), "t.h5", features="area")
    assert counts(table) == (14, 12, 1)
    assert table.fields[A01].iloc[-1][["x", "y", "area"]].tolist() == [30, 8, 20]
    assert "7 objects" in note(table, "Left out")


def test_cellprofiler_s_frame_and_series_of_0_are_no_frame_and_no_field(read):
    cells = cellprofiler(dividing()).assign(Metadata_Frame=0, Metadata_Series=0, Metadata_Site=3)
    table = read(csv(cells))
    assert (list(table.fields), counts(table)) == ([("1", "B02", 3)], (21, 18, 1))
