import numpy as np
import pytest

from morphoscale.embed.validation_set import MOST_WELLS, assemble, choose_wells, thin


@pytest.mark.parametrize(
    ("keys", "unit", "wells"),
    [
        ([("A01", 1), ("A01", 2), ("A02", 1), ("A03", 1)], "wells", [0, 1, 2]),
        ([("A01", 1), ("A01", 4)], "fields", [0, 0]),
        ([("A01", 1)], "lineages", [0, 0, 0]),
    ],
)
def test_the_largest_unit_with_replicates_is_held_out(tracks, keys, unit, wells):
    fields = [tracks(np.zeros((5, 6, 1)), *key) for key in keys]
    panel = assemble(fields, {cells.key[:2]: 0 for cells in fields}, frames=5)
    assert (panel.unit, panel.wells.tolist()) == (unit, wells)
    assert panel.folds.tolist() == list(range(len(wells)))
    linked = panel.previous >= 0
    assert np.array_equal(panel.replicate[linked], panel.replicate[panel.previous[linked]])


def test_a_well_with_only_short_tracks_is_no_replicate(tracks):
    fields = [tracks(np.zeros((5, 6, 1)), "A01"), tracks(np.zeros((2, 6, 1)), "A02")]
    assert assemble(fields, {("1", "A01"): 0, ("1", "A02"): 0}, frames=5).unit == "lineages"


def test_thinning_keeps_lineages_whole(tracks):
    names = np.broadcast_to(np.arange(400)[:, None], (6, 400, 1))
    thinned = thin(0.25, 0, tracks(names))
    assert len(thinned.ends(6)) == len(thinned.values) / 6 == pytest.approx(100, abs=30)
    linked = thinned.previous >= 0
    assert np.array_equal(thinned.values[linked], thinned.values[thinned.previous[linked]])


def test_a_large_screen_gives_a_bounded_number_of_wells_with_their_replicates():
    conditions = {("1", f"W{well}"): max(well - 30, 0) // 3 for well in range(384)}
    counts = np.bincount([conditions[well] for well in choose_wells(conditions, seed=0)])
    assert counts.sum() == MOST_WELLS
    assert counts[0] == 6
    assert set(counts[1:]) == {0, 3}
