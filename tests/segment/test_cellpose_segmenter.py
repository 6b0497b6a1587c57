"""Cellpose's own loading, tiling and dynamics, around a tiny network that finds bright discs."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from skimage.draw import disk
from torch.nn import functional

from morphoscale.errors import InputError, MorphoscaleError
from morphoscale.segment.cellpose_cost import cpu_cost, tiles_per_frame
from morphoscale.segment.cellpose_weights import resolve_weights

models = pytest.importorskip("cellpose.models", reason="needs the cellpose extra")
vit = pytest.importorskip("cellpose.vit")

from morphoscale.segment import cellpose_segmenter  # noqa: E402
from morphoscale.segment.cellpose_segmenter import CellposeSegmenter  # noqa: E402


class Tiny(vit.BaseModel):
    """Cells are what is bright, and flows run uphill. It sees nothing until weights are loaded."""

    def __init__(self, dtype=torch.float32):
        super().__init__(dtype)
        self.W2 = torch.nn.Parameter(torch.zeros(1))
        self.blur = torch.nn.Parameter(torch.zeros(41))

    def forward(self, x):
        x = x[:, :1]
        smooth = functional.conv2d(x, self.blur.view(1, 1, 1, -1), padding="same")
        smooth = functional.conv2d(smooth, self.blur.view(1, 1, -1, 1), padding="same")
        uphill = functional.normalize(torch.cat(torch.gradient(smooth, dim=(2, 3)), 1))
        return torch.cat([5 * uphill, self.W2 * (x - 0.6)], 1), torch.zeros(len(x), 256)


STATE = {"W2": torch.tensor([4.0]), "blur": torch.exp(-(torch.arange(-20, 21) ** 2) / 128)}
CENTRES = [(40, 40), (40, 130), (120, 60), (130, 150)]


def discs(radius=15, greys=(200, 200, 200, 200), shape=(170, 200)):
    image, labels = np.full(shape, 20, np.uint8), np.zeros(shape, np.uint32)
    for label, (centre, grey) in enumerate(zip(CENTRES, greys, strict=True), 1):
        image[disk(centre, radius)], labels[disk(centre, radius)] = grey, label
    return image, labels


@pytest.fixture
def weights(tmp_path, monkeypatch):
    monkeypatch.setattr(models, "CPSAM", Tiny)
    torch.save(STATE, tmp_path / "tiny")
    return resolve_weights(str(tmp_path / "tiny"))


@pytest.fixture
def batches(monkeypatch):
    """The size of every batch that the network gets. More than four do not fit."""
    sizes, forward = [], Tiny.forward

    def limited(self, x):
        sizes.append(len(x))
        if len(x) > 4:
            raise torch.OutOfMemoryError
        return forward(self, x)

    monkeypatch.setattr(Tiny, "forward", limited)
    return sizes


@pytest.mark.parametrize("radius", [10, 15, 25])
def test_each_frame_gets_its_own_cells(weights, radius):
    image, truth = discs(radius)
    first, second = CellposeSegmenter(weights).segment([image, image[::-1]], 2 * radius)
    assert first.dtype == np.uint32
    assert sorted(first[centre] for centre in CENTRES) == [1, 2, 3, 4]
    assert np.mean((first > 0) == (truth > 0)) > 0.99
    assert np.mean((second > 0) == (truth[::-1] > 0)) > 0.99


def test_bit_depth_and_missing_pixels_change_nothing(weights):
    image, _ = discs()
    holed = image / 255
    holed[:3, :3] = np.nan
    plain, *others = CellposeSegmenter(weights).segment([image, image * np.uint16(257), holed], 30)
    assert all(np.array_equal(plain, other) for other in others)


def test_cellpose_defaults_are_left_as_they_were(weights):
    CellposeSegmenter(weights).segment([discs()[0]], 30)
    assert models.normalize_default["normalize"] is True


def test_threads_may_share_a_model(weights):
    segmenter, images = CellposeSegmenter(weights), [discs(12)[0], discs(16)[0]]
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(lambda image: segmenter.segment([image], 30)[0], images))
    assert np.array_equal(together, segmenter.segment(images, 30))


def test_diameter_is_estimated(weights):
    segmenter, blank = CellposeSegmenter(weights), np.full((64, 64), 9, np.uint8)
    assert segmenter.estimate_diameter([discs(18)[0], blank]) == pytest.approx(36, rel=0.05)
    assert segmenter.estimate_diameter([blank]) is None


def test_further_rounds_find_the_faint_cell(weights):
    image, _ = discs(greys=(200, 200, 200, 120))
    (once,) = CellposeSegmenter(weights).segment([image], 30)
    (again,) = CellposeSegmenter(weights, rounds=3).segment([image], 30)
    assert (once.max(), once[CENTRES[3]]) == (3, 0)
    assert (again.max(), again[CENTRES[3]]) == (4, 4)


def test_out_of_memory_halves_the_batch_for_good(weights, batches, monkeypatch):
    monkeypatch.setitem(cellpose_segmenter._TILES_PER_BATCH, "cpu", 16)
    image = np.tile(discs()[0], (2, 3))
    first, second = CellposeSegmenter(weights).segment([image, image], 30)
    assert batches == [6, 6, 4, 2, 4, 2]  # Six tiles, in batches of 16, 8, then 4.
    assert first.max() == second.max() == 24


def test_out_of_memory_with_one_tile_is_an_error(weights, monkeypatch):
    def full(self, x):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(Tiny, "forward", full)
    with pytest.raises(MorphoscaleError, match="out of GPU memory with one tile"):
        CellposeSegmenter(weights).segment([discs()[0]], 30)


def test_a_missing_gpu_is_an_error_and_not_the_cpu(weights):
    with pytest.raises(MorphoscaleError, match='cannot use the device "cuda:99"'):
        CellposeSegmenter(weights, "cuda:99")


def test_incomplete_weights_are_refused(weights):
    torch.save({"W2": STATE["W2"]}, weights.path)
    with pytest.raises(InputError, match=r"lacks 1 of .* such as blur"):
        CellposeSegmenter(resolve_weights(weights.name))


def test_weights_that_changed_are_refused(weights):
    torch.save(STATE | {"W2": torch.tensor([5.0])}, weights.path)
    with pytest.raises(InputError, match="differs from the Cellpose weights"):
        CellposeSegmenter(weights)


@pytest.mark.parametrize(
    ("shape", "diameter"), [((170, 200), 30), ((250, 420), 30), ((170, 200), 17)]
)
def test_the_cost_counts_the_tiles_that_cellpose_runs(weights, batches, shape, diameter):
    CellposeSegmenter(weights).segment([discs(shape=shape)[0]], diameter)
    assert sum(batches) == tiles_per_frame(shape, diameter)


def test_the_cost_is_said_in_words():
    assert "9 minutes a frame on one core, 6 days of core time for 1,000 frames" in cpu_cost(
        1000, (1020, 1280), 30
    )
