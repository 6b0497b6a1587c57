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
def snippets(run, folder):
    """With each one's track and hidden state."""
    truth = pd.read_csv(folder / "tracks.csv", dtype={"track": str})
    cells = run.cells()[[*KEY, "source_track"]].compute(scheduler="sync")
    placed = run.snippets().compute(scheduler="sync").merge(cells)
    columns = ["well", "frame", "track", "hidden"]
    return placed.rename(columns={"source_track": "track"}).merge(truth[columns])


def verdicts(run):
    return run.table("verdicts").set_index("topic")["passed"].to_dict()


def rows(run, table, condition="(all)"):
    return run.table(table).query("condition == @condition")


def test_hidden_states_and_their_rates_are_recovered(run, snippets):
    assert all(verdicts(run).values())
    assert adjusted_rand_score(snippets["hidden"], snippets["state"]) > 0.8
    hidden = pd.crosstab(snippets["state"], snippets["hidden"]).idxmax(axis=1)
    moves = rows(run, "transitions").query("from_state != to_state")
    true = SWITCHING[hidden[moves["from_state"]], hidden[moves["to_state"]]]
    np.testing.assert_allclose(moves["rate_per_frame"], true, atol=0.006)
    np.testing.assert_allclose(moves["rate_per_h"], 2 * moves["rate_per_frame"])
    dwell = rows(run, "dwell_times")
    np.testing.assert_allclose(dwell["dwell_h"], 0.5 / (1 - np.diag(SWITCHING))[hidden], rtol=0.25)


@pytest.mark.filterwarnings("ignore:Using eigenvalues with non-zero imaginary part")
def test_a_conditions_matrices_and_timescales_equal_deeptimes(run, snippets):
    tracks = snippets.query("condition == 'control'").groupby(["well", "track"])

    def counted(column, lag):
        sequences = [track[column].to_numpy() for _, track in tracks]
        return TransitionCountEstimator(lag, "sliding").fit_fetch(sequences)

    model = MaximumLikelihoodMSM(reversible=False).fit_fetch(
        counted("state", LENGTH).submodel_largest()
    )
    ours = rows(run, "transitions", "control")["probability"]
    np.testing.assert_allclose(ours, model.transition_matrix.ravel())
    timescales = rows(run, "timescales", "control").query("lag_frames == @LENGTH")
    np.testing.assert_allclose(timescales["timescale_frames"], model.timescales())

    counts, fine = (
        counted("microstate", 1).count_matrix,
        rows(run, "microstate_transitions", "control"),
    )
    start, end = fine["from_microstate"], fine["to_microstate"]
    assert fine["count"].sum() == counts.sum()
    expected = counts[start, end] / counts.sum(axis=1)[start]
    np.testing.assert_allclose(fine["probability"], expected, atol=1e-6)


def test_faster_switching_is_not_taken_for_a_shift_between_states(analyze, tmp_path):
    rng, wells = np.random.default_rng(0), []
    track, frame = np.mgrid[:60, :50]
    for number, condition in enumerate(["control"] * 3 + ["fast"] * 3, 1):
        switches = rng.random(track.shape) < (0.2 if condition == "fast" else 0.02)
        hidden = (track + (switches * rng.integers(1, 3, track.shape)).cumsum(axis=1)) % 3
        y, x = rng.normal(0, 1, (2, *track.shape)).cumsum(axis=2)
        a, b = (8 * (hidden == state) + rng.normal(0, 1, track.shape) for state in (1, 2))
        columns = {"track": track, "frame": frame, "y": y, "x": x, "a": a, "b": b}
        table = pd.DataFrame({name: values.ravel() for name, values in columns.items()})
        wells.append(table.assign(well=f"A{number:02}", condition=condition))
    pd.concat(wells).to_csv(tmp_path / "tracks.csv", index=False)
    settings = {"table.features": ["a", "b"], "embed.length": 6, "states.count": 3}
    run = analyze(tmp_path / "tracks.csv", tmp_path / "out", settings)
    fast = run.table("well_states").query("well > 'A03'").groupby("state")
    np.testing.assert_allclose(fast["cell_share"].mean(), 1 / 3, atol=0.04)
    assert run.table("hit_details")[["hit", "changed_states"]].values.tolist() == [[True, ""]]


def test_the_tables_count_every_snippet_once(run, snippets):
    by_well = run.table("well_states").set_index(["well", "state"])["n_snippets"]
    assert by_well.to_dict() == snippets.groupby(["well", "state"]).size().to_dict()
    n = (snippets["condition"] == "drug").sum()
    assert rows(run, "density", "drug")["count"].sum() == n
    assert rows(run, "occupancy", "drug")["n_snippets"].sum() == n
    assert rows(run, "coverage", "drug")["n_snippets"].item() == n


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

    results, kept = written("results"), written("model") | written("tables")
    rerun()
    assert written("results") == results
    merged = rerun({"states.merge": [[1, 3]], "states.names": {"2": "lean"}})
    assert written("model") | written("tables") == kept
    assert merged.table("states")["name"].tolist() == ["state 1", "lean"]
    expected = run.table("microstates")["state"].replace(3, 1)
    assert merged.table("microstates")["state"].tolist() == expected.tolist()


def test_a_state_that_does_not_exist_is_refused(rerun):
    with pytest.raises(InputError, match=r"names state 3, but the states are numbered 1, 2\."):
        rerun({"states.merge": [[1, 3]], "states.names": {"3": "gone"}})


def test_a_reference_lends_its_states_and_doses_are_apart(analyze, folder, run, tmp_path):
    table = write_wells(tmp_path / "new.csv", "switching", ["drug"] * 3, cells=8, frames=10)
    plate_map = tmp_path / "map.csv"
    plate_map.write_text("well,condition,dose\nA01,drug,1\nA02,drug,10\nA03,drug,100\n")
    settings = {"embed.reference": str(folder / "out"), "screen.exclude": ["A03"]}
    new = analyze(table, tmp_path / "new", settings, plate_map=plate_map)
    assert new.table("microstates")["state"].equals(run.table("microstates")["state"])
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
