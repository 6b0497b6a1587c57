from itertools import pairwise

import numpy as np
import pytest
from scipy import ndimage

from morphoscale.errors import InputError
from morphoscale.simulate.conditions import CONTROL, Condition
from morphoscale.simulate.culture import grow, truth_table
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import Well
from morphoscale.simulate.settings import ScreenSpec

WELL = Well(0, 0, CONTROL)


def movie(frames=1, **options):
    return list(film(ScreenSpec(frames=frames, size=(256, 320), cells=25, **options), WELL, 1))


def test_flat_cells_are_wider_and_fainter():
    (usual,), (flat,) = movie(), movie(flatness=1)
    assert np.count_nonzero(flat.labels) > 1.3 * np.count_nonzero(usual.labels)
    assert flat.image[flat.labels > 0].std() < 0.6 * usual.image[usual.labels > 0].std()


def test_cells_in_a_sheet_border_mostly_on_each_other():
    def shared_border(labels):
        left, right = labels[:, :-1], labels[:, 1:]
        return np.mean(np.minimum(left, right)[left != right] > 0)

    assert shared_border(movie(20, sheets=True)[-1].labels) > 0.4 > shared_border(movie()[0].labels)


def test_a_mother_rounds_up_gradually_and_her_daughters_spread_again():
    well = Well(0, 0, Condition("growing", CONTROL.switching, division=0.05, death=0))
    cells = truth_table(grow(ScreenSpec(frames=12, mitosis_frames=4), well, 1))
    rows = cells.set_index(["frame", "label"])
    sisters = cells[cells.duplicated(["frame", "parent_label"]) & (cells["frame"] > 0)]
    assert len(sisters) > 10
    for cell in sisters.itertuples():
        history = [cell]
        for _ in range(5):
            history.append(rows.loc[history[-1].parent_frame, history[-1].parent_label])
        assert [each.dividing for each in history] == [False, True, True, True, True, False]
        assert cell.glow > 0
        assert history[1].glow > history[4].glow > history[5].glow == 0


def test_debris_changes_the_image_and_not_the_masks():
    (clean,), (dirty,) = movie(), movie(debris=3)
    np.testing.assert_array_equal(clean.labels, dirty.labels)
    assert 0.005 < np.mean(np.abs(clean.image.astype(int) - dirty.image) > 15) < 0.2


def test_the_focus_starts_sharp_and_drifts():
    def sharpness(frame):
        return ndimage.laplace(ndimage.gaussian_filter(frame.image.astype(float), 1)).std()

    steady, drifting = movie(12), movie(12, focus_drift_px=4)
    np.testing.assert_array_equal(steady[0].image, drifting[0].image)
    assert sharpness(drifting[-1]) < 0.5 * sharpness(steady[-1])


def test_cells_enter_and_leave_through_open_edges():
    frames = movie(30, open_edges=True)
    entered = left = 0
    for before, after in pairwise(frames):
        was_seen = np.isin(after.truth.columns["parent_label"], before.labels)
        is_seen = np.isin(after.truth.columns["label"], after.labels)
        entered, left = entered + np.sum(is_seen & ~was_seen), left + np.sum(was_seen & ~is_seen)
    assert min(entered, left) >= 5
    _, labels, truth = frames[-1]
    y, x = (truth.columns[axis].round().astype(int) for axis in "yx")
    inside = (y >= 0) & (y < 256) & (x >= 0) & (x < 320)
    np.testing.assert_array_equal(labels[y[inside], x[inside]], truth.columns["label"][inside])


def test_an_impossible_option_is_named_as_it_is_typed():
    with pytest.raises(InputError, match="--mitosis-frames 0"):
        ScreenSpec(mitosis_frames=0)
