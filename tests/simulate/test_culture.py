from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial import KDTree

from morphoscale.simulate.conditions import CONTROL, RATES_ONLY, SHIFTED, TOXIC
from morphoscale.simulate.culture import grow, truth_table
from morphoscale.simulate.looks import Look
from morphoscale.simulate.plate import Well
from morphoscale.simulate.settings import ScreenSpec

SPEC = ScreenSpec(frames=60, size=(1024, 1024))


@cache
def cells_of(condition):
    """Sixteen wells' cells in frame 0's coordinates, each beside its parent.

    Conditions share wells, so that well effects cancel, but not fields, so that nothing else does.
    """
    field = 1 + [CONTROL, SHIFTED, RATES_ONLY, TOXIC].index(condition)
    wells = []
    for column in range(16):
        snapshots = list(grow(SPEC, Well(0, column, condition), field))
        cells = truth_table(snapshots).assign(well=column)
        cells[["y", "x"]] += np.array([snapshot.drift for snapshot in snapshots])[cells.frame]
        wells.append(cells)
    cells = pd.concat(wells)
    return cells.merge(
        cells,
        how="left",
        left_on=["well", "parent_frame", "parent_label"],
        right_on=["well", "frame", "label"],
        suffixes=("", "_before"),
    )


def living_steps(cells):
    return cells.query("dead_before == False and dividing_before == False")


@pytest.mark.parametrize("condition", [CONTROL, SHIFTED, RATES_ONLY, TOXIC])
def test_cells_follow_their_condition(condition):
    cells = cells_of(condition)
    steps = living_steps(cells)
    rates = pd.crosstab(steps.state_before, steps.state, normalize="index").to_numpy()
    assert rates == pytest.approx(condition.transition_matrix, rel=0.15)
    assert steps.dead.mean() == pytest.approx(condition.death, rel=0.2)
    assert steps.dividing.mean() == pytest.approx(condition.division, rel=0.3)
    for frames in ("frame == 0", "frame > 40"):
        shares = cells.query(frames).state.value_counts(normalize=True).sort_index().to_numpy()
        assert shares == pytest.approx(condition.proportions, abs=0.025)


def test_lineages_are_whole():
    cells = cells_of(CONTROL)
    assert (cells.label_before.isna() == (cells.frame == 0)).all()
    children = cells.query("frame > 0").groupby(["well", "parent_frame", "parent_label"])
    assert (children.size() == 1 + children.dividing_before.first()).all()
    heirs = cells.query("dividing_before == True or dead_before == True")
    assert (heirs.state == heirs.state_before).all()
    assert cells.query("dead_before == True").dead.all()


def test_labels_do_not_give_tracks_away():
    cells = cells_of(CONTROL).query("frame == 1")
    assert abs(cells.label.corr(cells.parent_label)) < 0.05


def test_states_move_at_their_own_speeds():
    steps = living_steps(cells_of(CONTROL))
    length = np.hypot(steps.y - steps.y_before, steps.x - steps.x_before)
    compact, spindle, spread = length.groupby(steps.state).mean()
    assert spindle > 2 * compact > 4 * spread


def snapshot_summaries(condition):
    """For each well and state: looks, their spread, counts and how crowded the cells are."""
    cells = cells_of(condition).query("frame % 10 == 9").copy()
    for _, frame in cells.groupby(["well", "frame"]):
        distance, _ = KDTree(frame[["y", "x"]]).query(frame[["y", "x"]], k=2)
        cells.loc[frame.index, "touching"] = (distance[:, 1] < 36).astype(float)
    groups = cells.groupby(["well", "state"])
    return groups[[*Look._fields, "touching"]].agg(["mean", "std", "size"]).unstack()


def test_snapshots_cannot_tell_rates_only_from_the_control():
    def least_p(condition):
        test = stats.ttest_rel(snapshot_summaries(CONTROL), snapshot_summaries(condition))
        return stats.false_discovery_control(test.pvalue).min()

    assert least_p(RATES_ONLY) > 0.01
    assert least_p(SHIFTED) < 1e-6


def test_a_cell_that_has_just_switched_looks_like_any_other():
    steps = living_steps(cells_of(RATES_ONLY)).query("not dead and not dividing")
    for _, cells in steps.groupby("state"):
        means = cells.groupby(cells.state != cells.state_before)[list(Look._fields)].mean()
        assert means.loc[True].to_numpy() == pytest.approx(means.loc[False].to_numpy(), rel=0.01)


def test_growth_stops_at_confluence():
    spec = ScreenSpec(frames=600, size=(256, 256))
    counts = truth_table(grow(spec, Well(0, 0, CONTROL), 1)).groupby("frame").size()
    assert 2 * counts[0] < counts.max() < spec.area_px / 1100
