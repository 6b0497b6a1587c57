import shutil

import numpy as np
import pandas as pd
import pytest

import morphoscale as ms

HITS = ["condition", "dose", "n_wells", "effect", "p_value", "q_value", "hit", "reason"]


class Screen:
    """A table of tracks with a plate map, and runs of it in one folder."""

    def __init__(self, folder, client):
        self.folder, self.client = folder, client

    def run(self, settings=None, plate_map="map.csv"):
        settings = {"table.features": ["a", "b", "c"], "screen.exclude": {"A01": "bubble"}} | (
            settings or {}
        )
        return ms.run(
            self.folder / "tracks.csv",
            self.folder / "out",
            plate_map=self.folder / plate_map,
            settings=settings,
            until="analyze",
            client=self.client,
            progress=False,
        )

    def notes(self):
        return " ".join(pd.read_json(self.folder / "out/run.json", typ="series")["notes"]["hits"])

    def sums_written(self):
        return {file: file.stat().st_mtime_ns for file in self.folder.rglob("profiles.npz")}


@pytest.fixture(scope="module")
def finished(new_bench, client, tmp_path_factory):
    bench, folder = new_bench(), tmp_path_factory.mktemp("screen")
    bench.add("control", shift=9, cells=12).add("control", 3, cells=12)
    bench.add("=fast", 2, speed=4, cells=12).add("killer", frames=6, death=0.6).add("", cells=12)
    cells = bench.table()
    cells.drop(columns=["condition", "dose"]).to_csv(folder / "tracks.csv", index=False)
    wells = cells[["well", "condition"]].drop_duplicates()
    wells.to_csv(folder / "map.csv", index=False)
    wells.replace("control", "vehicle").to_csv(folder / "no_control.csv", index=False)
    return folder, Screen(folder, client).run()


@pytest.fixture
def screen(finished, client, tmp_path):
    return Screen(shutil.copytree(finished[0], tmp_path / "copy"), client)


def test_a_run_calls_hits_without_excluded_or_unmapped_wells(finished):
    run = finished[1]
    assert list(run.table("hits")) == HITS
    fast, killer = run.table("hit_details").itertuples()
    assert (fast.condition, fast.hit, fast.n_controls, fast.toxic) == ("=fast", True, 3, False)
    assert "speed (+" in fast.changed_features
    assert (killer.n_wells, killer.toxic, killer.hit) == (1, True, False)
    assert killer.reason.startswith("no snippets")

    excluded = run.table("well_qc").iloc[0]
    assert excluded["excluded"] == "bubble"
    assert np.isnan(excluded["n_cells"])
    assert "A01" not in {*run.table("well_scores")["well"], *run.table("frame_qc")["well"]}


def test_hits_do_not_move_with_the_map_and_no_sum_is_made_twice(screen):
    hits = screen.folder / "out/results/hits.csv"
    before, written = hits.read_bytes(), screen.sums_written()
    screen.run({"embed.umap_seed": 5})
    assert hits.read_bytes() == before
    assert len(written) == 1
    assert screen.sums_written() == written


def test_with_no_control_the_table_is_empty_and_a_note_says_why(screen):
    hits = screen.run(plate_map="no_control.csv").table("hits")
    assert (list(hits), len(hits)) == (HITS, 0)
    assert 'no condition is named "control"' in screen.notes()


def test_movies_too_short_for_snippets_still_give_a_row_for_each_condition(screen):
    hits = screen.run({"embed.length": 30}).table("hits")
    assert hits["reason"].str.startswith("no snippets").tolist() == [True, True]
    assert "No p-value for =fast, killer" in screen.notes()
