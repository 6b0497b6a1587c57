import tracemalloc

import imageio.v3 as iio
import mahotas
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from skimage.draw import disk, ellipse
from skimage.measure import regionprops

from morphoscale.errors import InputError
from morphoscale.features.names import FEATURES, PAPER_FEATURES
from morphoscale.features.scale import calibrate_features
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import lay_out
from morphoscale.simulate.settings import ScreenSpec


def values(table, names=FEATURES):
    return np.column_stack([table[name] for name in names])


def assert_same(first, second, atol=1e-6):
    for name in FEATURES:
        np.testing.assert_allclose(first[name], second[name], 1e-5, atol, err_msg=name)


@pytest.fixture(scope="module")
def field():
    """A crowded simulated frame, and its calibration."""
    spec = ScreenSpec(cells=30, size=(200, 240), frames=2)
    frame = next(iter(film(spec, lay_out(1)[0], 1)))
    return frame.image, frame.labels, calibrate_features([frame.image], [frame.labels])


@pytest.fixture(scope="module")
def cell():
    """One lopsided, textured cell on a noisy background."""
    labels = np.zeros((70, 70), np.uint32)
    labels[ellipse(35, 35, 9, 17, rotation=0.4)] = labels[disk((27, 43), 7)] = 1
    rng = np.random.default_rng(0)
    texture = 150 * ndimage.gaussian_filter(rng.normal(size=labels.shape), 1.5)
    return rng.normal(100 + texture * labels, 1).round().astype(np.uint8), labels


def test_zernike_and_haralick_equal_mahotas(measure, cell):
    image, labels = cell
    image = np.where(labels, image, 100).astype(np.uint8)
    table = measure(labels, image)

    weights = (np.abs(image - 100.0) / 128 + 1 / 32) * labels
    reach = np.linalg.norm(np.argwhere(labels) - ndimage.center_of_mass(weights), axis=1).max()
    zernike = mahotas.features.zernike_moments(weights, reach + 0.5, degree=12)
    levels = ((image.astype(int) - 50) // 4 + 1).clip(1, 32) * labels
    haralick = mahotas.features.haralick(
        levels, ignore_zeros=True, return_mean=True, use_x_minus_y_variance=True
    )
    expected = np.concatenate([zernike, np.delete(haralick, 5)])
    np.testing.assert_allclose(values(table, PAPER_FEATURES[:61])[0], expected, 1e-5, 1e-9)


@pytest.mark.parametrize("papers_way", [False, True])
def test_the_engines_agree(measure, field, papers_way):
    image, labels, scale = field
    foreground = labels > 0 if papers_way else None
    disc = "fixed" if papers_way else "cell"
    ours, reference = (
        measure(labels, image, foreground, scale, engine=engine, zernike_disc=disc)
        for engine in ("numba", "mahotas")
    )
    assert_same(ours, reference)
    assert ours["contact_0"].std() > 0.1


@pytest.mark.parametrize("name", ["usiigaci", "cellphe"])
def test_the_engines_agree_on_real_cells(measure, data, name):
    image, labels = (
        iio.imread(min((data / name / kind).iterdir())) for kind in ("images", "masks")
    )
    scale = calibrate_features([image], [labels])
    assert_same(*(measure(labels, image, scale=scale, engine=e) for e in ("numba", "mahotas")))


@given(
    arrays(
        np.uint32,
        array_shapes(min_dims=2, max_dims=2, max_side=14),
        elements=st.sampled_from([0, 1, 70_000, 2**32 - 1]),
        fill=st.nothing(),
    ),
    st.integers(0, 99),
)
def test_any_labels_get_finite_rows_from_both_engines(measure, labels, seed):
    rng = np.random.default_rng(seed)
    image = rng.normal(100, 30, labels.shape).astype(np.float32)
    image.flat[rng.integers(image.size, size=3)] = np.nan, np.inf, 1e38
    table = measure(labels, image)
    present, area = np.unique(labels[labels > 0], return_counts=True)
    assert (table["label"].tolist(), table["area_px"].tolist()) == (present.tolist(), area.tolist())
    assert np.isfinite(values(table)).all()
    assert_same(table, measure(labels, image, engine="mahotas"))


@pytest.mark.parametrize(
    "mask",
    [
        np.ones((1, 1)),
        np.ones((1, 30)),
        np.eye(30),
        np.indices((9, 9)).sum(axis=0) % 2,
        np.pad(np.zeros((8, 8)), 1, constant_values=1),
        np.diag([1, 0, 0, 0, 1]),
        np.ones((150, 150)),
    ],
    ids=["pixel", "line", "diagonal", "chequers", "ring", "two pieces", "huge"],
)
@pytest.mark.parametrize("margin", [0, 12])
def test_odd_cells(measure, mask, margin):
    labels = np.pad(mask, margin).astype(np.uint32)
    table = measure(labels)
    assert np.isfinite(values(table)).all()
    assert table["on_edge"].tolist() == [margin == 0]
    assert_same(table, measure(labels, engine="mahotas"))


def test_position_and_size_equal_scikit_images(measure, field):
    table, regions = measure(field[1]), regionprops(field[1])
    np.testing.assert_allclose(values(table, "yx"), [region.centroid for region in regions])
    axes = np.array([(region.axis_major_length, region.axis_minor_length) for region in regions])
    # A pixel's own second moment, 1/12, adds 16/12 to a squared axis.
    np.testing.assert_allclose(values(table, ["length_px", "width_px"]) ** 2, axes**2 + 4 / 3, 1e-5)


def test_a_cell_is_the_same_when_moved_and_among_distant_cells(measure, cell, field):
    image, labels = np.tile(field[0], (2, 2)), np.tile(field[1], (2, 2))
    image[301:371, 77:147], labels[301:371, 77:147] = cell[0], cell[1] * np.uint32(4_000_000_000)
    moved = {name: column[-1:] for name, column in measure(labels, image).items()}
    assert_same(moved, measure(cell[1], cell[0]), atol=1e-9)


@pytest.mark.parametrize("turn", [np.rot90, np.fliplr, np.transpose])
def test_quarter_turns_and_mirrors_change_nothing(measure, field, turn):
    image, labels, scale = field
    assert_same(
        measure(turn(labels), turn(image), scale=scale), measure(labels, image, scale=scale)
    )


def test_any_turn_changes_little(measure, cell):
    image, labels = ndimage.zoom(cell[0], 2), ndimage.zoom(cell[1], 2, order=0)
    turned = measure(ndimage.rotate(labels, 35, order=0), ndimage.rotate(image, 35, cval=100))
    upright = measure(labels, image)
    for name in FEATURES:
        np.testing.assert_allclose(turned[name], upright[name], 0.08, 0.015, err_msg=name)


@pytest.mark.parametrize(("dtype", "gain"), [(np.uint16, 257), (np.float32, 1 / 255), (">i4", 16)])
def test_calibration_absorbs_the_bit_depth(measure, field, dtype, gain):
    image, labels, scale = field
    deeper = (image * float(gain)).astype(dtype)
    table = measure(labels, deeper, scale=calibrate_features([deeper], [labels]))
    assert_same(table, measure(labels, image, scale=scale), atol=1e-5)


def test_lamp_flicker_changes_nothing(measure, field):
    image, labels, scale = field
    assert_same(measure(labels, image * 0.6, scale=scale), measure(labels, image, scale=scale))


def test_a_cell_in_a_dim_corner_looks_like_one_in_the_light(measure, cell):
    image, labels = np.tile(cell[0], 10), np.hstack([cell[1] * k for k in range(1, 11)])
    table = measure(labels, image * np.linspace(0.6, 1.2, image.shape[1]))
    assert np.ptp(table["intensity_mean"]) < 0.005
    assert np.ptp(table["intensity_sd"]) < 0.01 * table["intensity_sd"].mean()


def test_an_offset_changes_nothing_where_the_background_is_not_light(measure, cell):
    image, labels = cell[0] - 100.0, cell[1]
    scale = calibrate_features([image], [labels])
    assert_same(measure(labels, image + 9, scale=scale), measure(labels, image, scale=scale))


def test_a_bright_neighbour_is_not_taken_for_background(measure):
    labels = np.zeros((60, 60), np.uint32)
    labels[20:40, 20:40], labels[:, 41:] = 1, 2
    image = np.choose(labels, [100, 132, 250]).astype(np.uint8)
    assert measure(labels, image)["intensity_mean"][0] == 32 / 128


def test_only_the_fixed_disc_makes_zernike_moments_carry_size(measure):
    labels = np.zeros((60, 120), np.uint32)
    labels[disk((30, 30), 12)], labels[disk((30, 85), 24)] = 1, 2
    assert np.ptp(measure(labels)["zernike_2_0"]) < 0.05
    assert np.ptp(measure(labels, zernike_disc="fixed")["zernike_2_0"]) > 0.25


@pytest.mark.parametrize("engine", ["numba", "mahotas"])
def test_an_empty_frame_has_the_same_columns(measure, cell, engine):
    empty, full = measure(0 * cell[1], engine=engine), measure(cell[1], engine=engine)
    assert list(empty) == ["label", "y", "x", "area_px", "on_edge", *FEATURES]
    assert [(c.dtype, len(c)) for c in empty.values()] == [(c.dtype, 0) for c in full.values()]
    assert values(full).dtype == np.float32


def test_memory_follows_the_cells_and_not_the_frame_or_the_label(measure, cell):
    image, labels = (np.pad(plane, 1500) for plane in cell)
    labels[labels > 0] = labels[0, 0] = labels[-1, -1] = 2**32 - 1
    measure(labels, image)
    tracemalloc.start()
    measure(labels, image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < image.size / 10


def test_labels_of_another_size_are_refused(measure, cell):
    with pytest.raises(InputError, match=r"image has shape \(70, 70\) and its labels \(60, 70\)"):
        measure(cell[1][:60], cell[0])
