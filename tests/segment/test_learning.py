"""The pieces of training: views of tiles, and cells from stains."""

import numpy as np
import pytest
import torch
from scipy import ndimage
from skimage.draw import disk

from morphoscale.segment.augment import BatchRandom, random_views
from morphoscale.segment.examples import cell_tiles
from morphoscale.segment.fit import Schedule
from morphoscale.segment.flows import flows_from_labels
from morphoscale.segment.model_file import load_model
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS
from morphoscale.segment.scores import MatchCounts, match_nuclei, match_outlines
from morphoscale.segment.stains import cells_around_nuclei, find_nuclei, split_stained, stain_level
from morphoscale.segment.training_data import LabelledFrame, learn
from training.crowding import crowded
from training.datasets import Field
from training.lamellae import with_lamellae
from training.layouts import add_round_cells, sheet
from training.optics import photograph
from training.rendering import phase_delay

CENTRES = np.array([(40, 40), (40, 67), (110, 50), (120, 150)])


def discs(radius, shape=(170, 200)):
    labels = np.zeros(shape, np.uint32)
    for label, centre in enumerate(CENTRES, start=1):
        labels[disk(centre, radius)] = label
    return labels


def stained(labels):
    """Cells of very different brightness, in noise and uneven light."""
    signal = ndimage.gaussian_filter(np.array([0, 900, 500, 100, 300.0])[labels], 1.5)
    return np.random.default_rng(0).poisson(signal + np.linspace(100, 130, labels.shape[1]))


def test_flows_turn_and_mirror_with_the_image():
    labels = np.zeros((384, 384), np.uint32)
    labels[170:215, 180:200] = 1
    tiles = torch.from_numpy(cell_tiles(labels, labels, np.ones_like(labels, bool), 30)).float()
    random = BatchRandom(torch.Generator().manual_seed(0), 8)
    images, views = random_views(tiles.expand(8, -1, -1, -1), 384, torch.tensor(1.3), random)
    for image, view in zip(torch.nn.functional.avg_pool2d(images, 2), views.numpy(), strict=True):
        cell = view[2] > 0.5
        agreement = np.sum(view[3:] * flows_from_labels(cell.astype(np.uint32)), axis=0)
        assert agreement[cell].mean() > 0.85
        assert np.mean((image[0].numpy() > 0.5) != cell) < 1e-3


def test_only_a_new_network_takes_its_normalisation_from_the_batches():
    frames, start = [LabelledFrame(stained(discs(15)), discs(15))], load_model(BUILTIN_WEIGHTS)
    schedule = Schedule(steps=2, batch=2, view_px=64)
    given, taught, new = (
        model.network.bottom
        for model in (start, learn(frames, 30, start, schedule), learn(frames, 30, None, schedule))
    )
    assert not torch.equal(taught.convolution.weight, given.convolution.weight)
    assert torch.equal(taught.norm.running_mean, given.norm.running_mean)
    assert new.norm.running_mean.any()


def test_a_cell_grows_over_its_faint_edge_and_no_further():
    image = np.random.default_rng(0).normal(100, np.where(discs(20) > 0, 4, 1))
    cells = with_lamellae(image, discs(8) * (discs(8) == 3))
    assert match_outlines(cells, discs(20)) == MatchCounts(1, 1, 4)


def test_bright_dim_and_neighbouring_nuclei_are_each_found_once():
    assert match_nuclei(discs(7), find_nuclei(stained(discs(7)), 30)) == MatchCounts(4, 4, 4)


@pytest.mark.parametrize("stain", [np.zeros((170, 200)), stained(0 * discs(7))])
def test_an_empty_stain_has_no_nuclei(stain):
    assert find_nuclei(stain, 30).shape == (0, 2)


def test_a_cell_without_the_stain_is_not_taught_as_background():
    truth = discs(15)
    image = np.random.default_rng(0).normal(100, np.where(truth > 0, 12, 1))
    labels, known = cells_around_nuclei(image, CENTRES[:3], 30)
    assert match_outlines(labels, truth) == MatchCounts(3, 3, 4)
    assert known[truth == 4].mean() < 0.1
    assert known[truth != 4].mean() > 0.97


def test_touching_cells_are_parted_in_a_cytoplasmic_stain():
    labels = split_stained(stain_level(stained(discs(15)), 30), 0.5, 30)
    assert match_outlines(labels, discs(15)) == MatchCounts(4, 4, 4)


def test_the_recipe_makes_the_same_crowded_tiles_from_the_same_seed():
    def made(seed):
        rng = np.random.default_rng(seed)
        labels = add_round_cells(sheet(rng), 5, 8, rng)
        sparse = labels * (labels % 6 == 0)
        image = photograph(phase_delay(sparse, int(labels.max()) - 4, rng), sparse > 0, rng)
        return sparse, next(crowded([Field(image, sparse, np.ones_like(sparse, bool))], rng))

    (sparse, first), (_, again) = made(1), made(1)
    assert np.array_equal(first.image, again.image)
    assert np.mean(first.labels > 0) > np.mean(sparse > 0)
