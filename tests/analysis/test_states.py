import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import morphoscale as ms
from benchmarks.nulls import FEATURES, LOOKS, markov_chain
from benchmarks.real_states import SETS, read_cells
from benchmarks.state_screens import flat_embedding, plate, screen, states_of, wander
from morphoscale.analysis.states.descriptions import descriptions


def verdicts(states):
    table = states.table("verdicts").set_index("topic")
    return table["passed"].to_dict(), table["sentence"].to_dict()


def explained_by(states):
    return set(states.table("state_checks").query("explains")["cause"])


def looking(cells, hidden):
    """The same cells in other states."""
    noise = np.random.default_rng(1).normal(0, 0.3, (len(cells), 2))
    looks = LOOKS[np.asarray(hidden, int)] + noise
    return cells.assign(hidden=hidden, **dict(zip(FEATURES, looks.T, strict=True)))


@pytest.fixture(scope="module")
def switching():
    return screen("switching", cells=20)


@pytest.fixture(scope="module")
def found(switching):
    cells = switching.assign(marker_red=10 * switching["hidden"] + np.arange(len(switching)) % 9)
    return states_of(cells, labels="hidden")


def test_fast_switching_is_neither_a_state_nor_a_shift_between_states(switching, found):
    assert adjusted_rand_score(switching["hidden"], found.transform(switching)["state"]) > 0.99
    assert all(verdicts(found)[0].values())
    assert found.table("state_tests")["q_value"].min() > 0.05
    dwell = found.table("dwell_times").groupby("condition")["dwell_frames"].mean()
    assert dwell["control"] / dwell["fast"] == pytest.approx(8, rel=0.25)


def test_a_state_in_which_cells_wander_widely_is_not_cut_in_two(switching):
    rng, hidden = np.random.default_rng(1), switching["hidden"].astype(int)
    drift = np.concatenate([wander(0.95, (48, 20), rng).ravel() for _ in range(6)])
    cells = switching.copy()
    cells[FEATURES] += 4 * LOOKS[hidden]
    cells[FEATURES[0]] += 4 * drift * (hidden == 2)
    counts = states_of(cells).table("state_counts").set_index("n_states")
    assert counts["gain"].max() > 1.3 * counts["gain"][3]
    assert counts.index[counts["chosen"]].tolist() == [3]


def test_states_are_set_beside_labels_and_reporters(switching, found):
    state = found.transform(switching)["state"]
    labels, levels = found.table("state_labels"), found.table("state_levels")
    assert labels["n_cells"].tolist() == pd.crosstab(state, switching["hidden"]).stack().tolist()
    expected = adjusted_rand_score(switching["hidden"], state)
    assert labels["adjusted_rand_index"].tolist() == pytest.approx([expected] * 9)
    assert sorted(levels["mean"]) == pytest.approx([4, 14, 24], abs=0.3)
    assert levels["variance_explained"][0] == pytest.approx(0.91, abs=0.02)


def test_cells_at_the_edge_have_no_state_and_lone_ones_do(switching, found):
    cells = switching.query("well == 'A01'").assign(on_edge=lambda c: c["frame"] == 20)
    cells.loc[cells["label"] == 1, "parent_frame"] = -1
    cells.loc[cells["label"] == 2, "link_probability"] = 0.2
    states = found.transform(cells)
    assert ((states["state"] == 0) == cells["on_edge"]).all()
    assert (states["state_probability"].isna() == cells["on_edge"]).all()
    assert (states["link_doubted"] == (cells["label"] == 2) & (cells["frame"] > 0)).all()
    whole = ~cells["on_edge"]
    assert adjusted_rand_score(cells["hidden"][whole], states["state"][whole]) > 0.99


@pytest.mark.parametrize(
    ("kind", "has_dynamics", "words"),
    [
        ("continuum", True, "form a continuum"),
        ("swaps", False, "lasting differences between cells, and not switching"),
        ("lasting", False, "hardly any cell switches"),
    ],
)
def test_what_is_not_switching_is_named_and_gets_no_dwell_times(kind, has_dynamics, words):
    states = states_of(screen(kind))
    passed, sentences = verdicts(states)
    assert (passed["dynamics"], passed["metastable"]) == (has_dynamics, False)
    assert words in sentences["metastable"]
    assert states.table("dwell_times")["dwell_frames"].isna().all()
    assert not states.table("states")["metastable"].any()
    assert ("lineage" in explained_by(states)) == (kind == "lasting")


def test_too_many_states_are_neither_a_continuum_nor_metastable(switching):
    passed, sentences = verdicts(states_of(switching, count=4))
    assert not passed["metastable"]
    assert "continuum" not in sentences["metastable"]


def test_a_bright_family_is_not_a_state(switching):
    family = np.random.default_rng(0).normal(0, 1.5, 21)[switching["label"]]
    cells = switching.assign(size=switching["size"] + family)
    found = adjusted_rand_score(cells["hidden"], states_of(cells).transform(cells)["state"])
    nearest = cdist(cells[FEATURES], LOOKS).argmin(axis=1)
    assert found > 0.9 > adjusted_rand_score(cells["hidden"], nearest)


@pytest.mark.parametrize(
    ("where", "causes"),
    [
        ("well in ('A01', 'A04')", {"well", 'the plate map\'s "objective"'}),
        ("x < 160", {"position in the field"}),
        ("frame % 12 < 4", {"focus"}),
    ],
)
def test_a_state_that_something_dull_explains_gets_no_tick(switching, where, causes):
    dull = switching.eval(where)
    cells = looking(switching, np.where(dull, 2, switching["hidden"] > 0))
    frames = (
        cells.assign(plate="1", field=1, focus=1.0 + dull)
        .groupby(["plate", "well", "field", "frame"], as_index=False)[["focus"]]
        .max()
    )
    design = plate(objective=["20x", "10x", "10x"] * 2)
    states = states_of(cells, design, frames=frames if "focus" in causes else None, count=3)
    assert explained_by(states) - {"lineage"} == causes
    passed, sentences = verdicts(states)
    assert (passed["states"], passed["metastable"]) == (False, False)
    assert all(cause in sentences["states"] for cause in causes)


def test_rates_that_change_are_told_and_no_stay_outlasts_the_movie():
    cells, rng = screen("switching", cells=60, frames=40), np.random.default_rng(0)
    hidden = markov_chain(np.array([[0.99, 0.01], [0.01, 0.99]]), 40, 360, rng)
    hidden[20:, 180:] ^= (rng.random((20, 180)) < 0.15).cumsum(axis=0) % 2
    states = states_of(looking(cells, hidden.reshape(40, 6, 60).swapaxes(0, 1).ravel()))
    changing = states.table("period_rates").query("changes and condition != '(all)'")
    assert set(changing["condition"]) == {"fast"}
    by_period = changing.groupby("frame")["rate_per_frame"].mean()
    np.testing.assert_allclose(by_period, [0.01, 0.01, 0.157, 0.157], atol=0.025)
    assert not verdicts(states)[0]["rates"]
    status = states.table("dwell_times").groupby("condition")["status"].agg(set)
    assert (status["control"], status["fast"]) == ({"longer than the movie"}, {"resolved"})


def test_a_state_in_which_tracks_end_has_no_rates_out():
    cells = screen("switching", cells=40)
    death = np.random.default_rng(0).integers(5, 80, 41)[cells["label"]]
    cells = looking(cells, np.where(cells["frame"] >= death, 2, cells["hidden"] > 0))
    states = states_of(cells[cells["frame"] < death + 6])
    assert states.table("states")["tracks_end"].tolist() == [False, False, True]
    assert states.table("transitions").query("from_state == 3")["rate_per_frame"].isna().all()


@pytest.mark.parametrize("rows", ["frame == 0", "frame < 2 and label < 3", "frame + label == 1"])
def test_stills_and_a_handful_of_cells_are_grouped_but_not_judged(switching, rows):
    cells = switching.query(rows)
    states = ms.find_states(cells, flat_embedding(cells, FEATURES, length=1), plate())
    assert states.transform(cells)["state"].min() == 1
    assert verdicts(states)[0]["metastable"] is None


def test_no_two_states_share_a_description():
    contrasts = np.array([[1.0, 0.1], [2.0, 0], [3.0, 0], [-1, 0]])
    told = descriptions(np.arange(1, 5), ["size", "shape"], contrasts)
    assert len(set(told)) == 4
    assert told[1::2] == ["high size; higher size than state 1", "low size"]


@pytest.mark.parametrize("name", SETS)
def test_three_states_of_real_cells_are_the_phases_of_their_cycle(data, name):
    cells = read_cells(data / "screens" / name)
    states = ms.find_states(cells, flat_embedding(cells, SETS[name]), labels="phase", count=3)
    assert states.table("state_labels")["adjusted_rand_index"][0] > 0.75
