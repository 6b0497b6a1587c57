import shutil

import numpy as np
import pandas as pd
import pytest
from deeptime.markov import TransitionCountEstimator
from deeptime.markov.msm import MaximumLikelihoodMSM
from sklearn.metrics import adjusted_rand_score

import morphoscale as ms
from benchmarks.nulls import FEATURES, SWITCHING, WITHOUT_DYNAMICS, tracks
from morphoscale.errors import InputError

KEY = ["plate", "well", "field", "frame", "label"]
LENGTH = 4
SETTINGS = {"table.features": FEATURES, "embed.length": LENGTH, "embed.n_neighbors": 15}


def write_wells(file, kind, conditions, **size):
    rng = np.random.default_rng(0)
    wells = [
        tracks(kind, rng, **size).assign(well=f"A{number:02}", condition=condition)
        for number, condition in enumerate(conditions, 1)
    ]
    pd.concat(wells).to_csv(file, index=False)
    return file


@pytest.fixture(scope="module")
def analyze(client):
    def run(table, out, settings=None, **options):
        options |= {"until": "analyze", "client": client, "progress": False}
        return ms.run(table, out, settings=SETTINGS | (settings or {}), **options)

    return run


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("switching")
    write_wells(folder / "tracks.csv", "switching", ["control"] * 3 + ["drug"], cells=40, frames=50)
    return folder


@pytest.fixture(scope="module")
def run(analyze, folder):
    return analyze(folder / "tracks.csv", folder / "out", interval_min=30)


@pytest.fixture
def rerun(analyze, folder, run, tmp_path):
    """Runs again on a copy of the finished run."""
    out = shutil.copytree(folder / "out", tmp_path / "out")
    return lambda settings=None: analyze(folder / "tracks.csv", out, settings, interval_min=30)


@pytest.fixture(scope="module")
def cells(run, folder):
    """With each one's track, condition and hidden state."""
    truth = pd.read_csv(folder / "tracks.csv", dtype={"track": str})
    cells = run.cells().compute(scheduler="sync").rename(columns={"source_track": "track"})
    return cells.merge(truth[["well", "frame", "track", "condition", "hidden"]])


@pytest.fixture(scope="module")
def snippets(run, cells):
    return run.snippets().compute(scheduler="sync").merge(cells[[*KEY, "track", "hidden"]])


def verdicts(run):
    return run.table("verdicts").set_index("topic")["passed"].to_dict()


def rows(run, table, condition="(all)"):
    return run.table(table).query("condition == @condition")


def test_hidden_states_and_their_rates_are_recovered(run, cells):
    assert all(verdicts(run).values())
    assert adjusted_rand_score(cells["hidden"], cells["state"]) > 0.99
    assert cells["state_probability"].between(1 / 3, 1).all()
    hidden = pd.crosstab(cells["state"], cells["hidden"]).idxmax(axis=1)
    moves = rows(run, "transitions").query("from_state != to_state")
    true = SWITCHING[hidden[moves["from_state"]], hidden[moves["to_state"]]]
    np.testing.assert_allclose(moves["rate_per_frame"], true, atol=0.006)
    np.testing.assert_allclose(moves["rate_per_h"], 2 * moves["rate_per_frame"])
    dwell = rows(run, "dwell_times")
    np.testing.assert_allclose(dwell["dwell_h"], 0.5 / (1 - np.diag(SWITCHING))[hidden], rtol=0.25)


@pytest.mark.filterwarnings("ignore:Using eigenvalues with non-zero imaginary part")
def test_a_conditions_matrices_and_timescales_equal_deeptimes(run, cells, snippets):
    def counted(table, column, lag):
        tracks = table.query("condition == 'control'").groupby(["well", "track"])
        sequences = [track[column].to_numpy() for _, track in tracks]
        return TransitionCountEstimator(lag, "sliding").fit_fetch(sequences)

    model = MaximumLikelihoodMSM(reversible=False).fit_fetch(
        counted(cells, "state", 1).submodel_largest()
    )
    ours = rows(run, "transitions", "control")["probability"]
    np.testing.assert_allclose(ours, model.transition_matrix.ravel())
    timescales = rows(run, "timescales", "control").query("lag_frames == 1")
    np.testing.assert_allclose(timescales["timescale_frames"], model.timescales())

    counts, fine = (
        counted(snippets, "microstate", 1).count_matrix,
        rows(run, "microstate_transitions", "control"),
    )
    start, end = fine["from_microstate"], fine["to_microstate"]
    assert fine["count"].sum() == counts.sum()
    expected = counts[start, end] / counts.sum(axis=1)[start]
    np.testing.assert_allclose(fine["probability"], expected, atol=1e-6)


def test_tables_that_describe_the_same_thing_agree(run, cells, snippets):
    by_well = run.table("well_states").set_index(["well", "state"])
    for column, table in {"n_cells": cells, "n_snippets": snippets}.items():
        assert by_well[column].to_dict() == table.groupby(["well", "state"]).size().to_dict()
        n = (table["condition"] == "drug").sum()
        assert rows(run, "occupancy", "drug")[column].sum() == n
    assert rows(run, "density", "drug")["count"].sum() == n
    assert rows(run, "coverage", "drug")["n_snippets"].item() == n
    assert len(snippets.merge(cells[[*KEY, "state"]])) == len(snippets)
    shares = cells["state"].value_counts(normalize=True).sort_index()
    np.testing.assert_allclose(run.table("states")["share"], shares)
    assert by_well["share"].equals(by_well["cell_share"])

    moves = run.table("transitions").query("from_state != to_state")
    np.testing.assert_allclose(moves["rate_per_frame"], moves["probability"], atol=1e-8)
    leaving = moves.groupby(["condition", "from_state"], sort=False)["rate_per_frame"].sum()
    dwell = run.table("dwell_times")["dwell_frames"]
    np.testing.assert_allclose(dwell.fillna(0), np.where(dwell.isna(), 0, 1 / leaving), rtol=1e-6)
    counts = run.table("well_transitions").groupby(["from_state", "to_state"])["count"].sum()
    np.testing.assert_allclose(rows(run, "transitions")["count"], counts)


def test_the_reports_figures_agree(run):
    from morphoscale.report.notebook import charts

    shown = {name: chart.numbers for name, chart in charts(run._data).items()}
    by_time = shown["states_over_time"].groupby(["condition", "state"])["n_cells"].sum()
    shares = by_time / by_time.groupby("condition").sum()
    np.testing.assert_allclose(shown["states_by_condition"]["share (%)"], 100 * shares)
    arrows = shown["transition_networks"].merge(run.table("transitions"))
    assert len(arrows) == len(shown["transition_networks"]) > 0
    stays = run.table("transitions").query("from_state == to_state")
    stays = (
        run.table("dwell_times")
        .dropna(subset="dwell_frames")
        .merge(stays.rename(columns={"from_state": "state"}), on=["condition", "state"])
    )
    np.testing.assert_allclose(stays["dwell_frames"], 1 / (1 - stays["probability"]), rtol=1e-6)
    markov = rows(run, "chapman_kolmogorov").query("lag_frames == @LENGTH")
    np.testing.assert_allclose(markov["observed"], run.table("states")["stay"])
    assert shown["the_map_of_snippets"]["n_snippets"].sum() == len(run.snippets())


@pytest.mark.slow
def test_states_owe_nothing_to_the_map_but_the_papers_do(cells, rerun):
    moved = rerun({"embed.umap_seed": 1}).cells().compute(scheduler="sync")
    assert moved["state"].tolist() == cells["state"].tolist()
    papers = rerun({"states.method": "peaks"})
    placed = papers.snippets().compute(scheduler="sync")
    assert len(placed.merge(papers.table("microstates")[["microstate", "state"]])) == len(placed)
    assert set(papers.table("transitions")["lag_frames"]) == {LENGTH}
    assert all(verdicts(papers).values())
    placed = placed.merge(cells[[*KEY, "hidden"]])
    assert adjusted_rand_score(placed["hidden"], placed["state"]) > 0.8


def test_only_wells_are_replicates(run):
    for table in ("occupancy", "dwell_times", "memory", "locality", "coverage"):
        assert rows(run, table, "control")["low"].notna().all()
        assert rows(run, table, "drug")["low"].isna().all()
    assert run.table("overlap")["halves"].tolist() == ["wells", "lineages", "lineages"]


def test_examples_and_trajectories_each_follow_one_cell(run, snippets):
    examples, paths = run.table("examples"), run.table("trajectories")
    assert (examples.groupby(["state", "example"]).size() == LENGTH).all()
    last = examples.groupby(["state", "example"]).tail(1)
    assert len(last.merge(snippets, on=[*KEY, "state"])) == 18
    by_path = paths.merge(snippets, on=[*KEY, "state", "condition"]).groupby(
        ["condition", "trajectory"]
    )
    assert by_path.size().sum() == len(paths)
    assert by_path["track"].nunique().tolist() == [1] * 6
    assert (by_path["state"].nunique() > 1).all()


def test_states_are_described_by_what_sets_them_apart(run, snippets):
    large = snippets.loc[snippets["hidden"] == 1, "state"].mode().item()
    assert run.table("states").set_index("state").loc[large, "description"].startswith("high size")


def test_merging_and_naming_states_redoes_only_the_analysis(run, rerun, tmp_path):
    def written(part):
        return {file: file.stat().st_mtime_ns for file in (tmp_path / "out" / part).rglob("*.*")}

    def embedding():
        return written("model") | written("tables/snippets")

    results, kept = written("results"), embedding()
    rerun()
    assert written("results") == results
    merged = rerun({"states.merge": [[1, 3]], "states.names": {"2": "lean"}})
    assert [file.name for file, _ in embedding().items() - kept.items()] == ["states.json"]
    assert merged.table("states")["name"].tolist() == ["state 1", "lean"]
    before, after = (each.cells()["state"].compute(scheduler="sync") for each in (run, merged))
    assert after.tolist() == before.replace(3, 1).tolist()


def test_a_state_that_does_not_exist_is_refused(rerun):
    with pytest.raises(InputError, match=r"names state 3, but the states are numbered 1, 2\."):
        rerun({"states.merge": [[1, 3]], "states.names": {"3": "gone"}})


def test_a_reference_lends_its_states_and_doses_are_apart(analyze, folder, cells, tmp_path):
    table = write_wells(tmp_path / "new.csv", "switching", ["drug"] * 3, cells=8, frames=10)
    pd.read_csv(table).eval("shape = shape - 9 * (well == 'A02')").to_csv(table, index=False)
    plate_map = tmp_path / "map.csv"
    plate_map.write_text("well,condition,dose\nA01,drug,1\nA02,drug,10\nA03,drug,100\n")
    settings = {"embed.reference": str(folder / "out"), "screen.exclude": ["A03"]}
    settings["table.annotations"] = ["hidden"]
    new = analyze(table, tmp_path / "new", settings, plate_map=plate_map)
    found = new.cells().compute(scheduler="sync")
    assert set(found.query("well == 'A03'")["state"]) == {0}
    found = found.query("well != 'A03'").assign(hidden=lambda c: c["hidden"].astype(int))
    as_there = pd.crosstab(cells["hidden"], cells["state"]).idxmax(axis=1)
    known = found.query("well == 'A01'")
    assert known["state"].tolist() == as_there[known["hidden"]].tolist()
    assert new.table("state_novelty")["share"].tolist() == pytest.approx([0, 1], abs=0.06)
    assert not verdicts(new)["states"]
    assert set(new.table("state_labels")["column"]) == {"hidden"}
    assert rows(new, "coverage", "drug")["dose"].tolist() == [1, 10]


@pytest.mark.parametrize("kind", WITHOUT_DYNAMICS)
def test_tracks_without_dynamics_are_reported_so(analyze, tmp_path, kind):
    table = write_wells(tmp_path / "tracks.csv", kind, ["control"], cells=40, frames=20)
    run = analyze(table, tmp_path / "out")
    assert (verdicts(run)["dynamics"], verdicts(run)["metastable"]) == (False, False)
    assert run.table("transitions")["rate_per_frame"].isna().all()
    assert run.table("pathways").empty


def test_snippets_without_transitions_or_an_interval_still_get_states(analyze, tmp_path):
    table = write_wells(tmp_path / "tracks.csv", "switching", ["control"], cells=20, frames=LENGTH)
    run = analyze(table, tmp_path / "out")
    assert run.snippets()["state"].compute(scheduler="sync").min() == 1
    assert verdicts(run)["dynamics"] is None
    assert run.table("occupancy")["time_h"].isna().all()


def test_no_snippets_leave_a_sentence(analyze, tmp_path):
    table = write_wells(tmp_path / "tracks.csv", "switching", ["control"], frames=LENGTH - 1)
    run = analyze(table, tmp_path / "out")
    assert run.table("verdicts")["sentence"].item().startswith("There are no snippets")
    assert run.snippets().compute(scheduler="sync").empty
