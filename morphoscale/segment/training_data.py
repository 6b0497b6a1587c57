"""What a teacher says about a frame, how the network learns it, and how it is then scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from skimage.filters import threshold_otsu

from morphoscale.arrays import Bools, Floats, Image, Ints, Labels
from morphoscale.gpu import best_device
from morphoscale.segment.examples import cell_tiles, draw_shares, stain_tiles
from morphoscale.segment.fit import Schedule, fit
from morphoscale.segment.model_file import CELL_OUTPUTS, Model
from morphoscale.segment.prepare import DIAMETER_LIMITS_PX
from morphoscale.segment.scores import MatchCounts, match_nuclei, match_outlines, median_diameter
from morphoscale.segment.stains import cells_around_nuclei, find_nuclei, split_stained, stain_level
from morphoscale.segment.unet import UNet

_LEVEL_A_LOGIT = 0.1
_FEW_CELLS = 20


@dataclass(frozen=True)
class LabelledFrame:
    """A label-free frame with the teacher's cells."""

    image: Image
    labels: Labels
    known: Bools | Floats | None = None
    """Where the labels can be trusted, or how far, if not wholly."""
    nuclei: Ints | None = None
    """From a nuclear stain. They are surer than the outlines around them, and give the score."""
    level: Floats | None = None
    """The stain itself, as `stain_level` gives it."""

    def score(self, found: Labels) -> MatchCounts:
        if self.nuclei is not None:
            return match_nuclei(found, self.nuclei)
        return match_outlines(found, self.labels, self.known)


def label_by_nuclei(
    images: Sequence[Image], stains: Sequence[Image], diameter_px: float
) -> list[LabelledFrame]:
    frames = []
    for image, stain in zip(images, stains, strict=True):
        nuclei = find_nuclei(stain, diameter_px)
        labels, known = cells_around_nuclei(image, nuclei, diameter_px)
        frames.append(LabelledFrame(image, labels, known, nuclei, stain_level(stain, diameter_px)))
    return frames


def label_by_cytoplasm(
    images: Sequence[Image], stains: Sequence[Image], diameter_px: float
) -> list[LabelledFrame]:
    levels = [stain_level(stain, diameter_px) for stain in stains]
    threshold = _threshold(levels)
    return [
        LabelledFrame(
            image, split_stained(level, threshold, diameter_px).astype(np.uint32), level=level
        )
        for image, level in zip(images, levels, strict=True)
    ]


def learn(
    frames: Sequence[LabelledFrame],
    diameter_px: float,
    start: Model | None,
    schedule: Schedule,
    *,
    predict_stain: bool = False,
    on_step: Callable[[], object] = lambda: None,
) -> Model:
    """Fit a network to the frames' cells, or to their stain. Uses a GPU if there is one."""
    if predict_stain:
        stained = [(frame.image, frame.level) for frame in frames if frame.level is not None]
        tiles = np.concatenate([stain_tiles(*pair, diameter_px) for pair in stained])
        threshold = _threshold([level for _, level in stained])
    else:
        tiles = np.concatenate([some for frame in frames for some in _tiles(frame, diameter_px)])
        threshold = None
    network = _network(1 if predict_stain else CELL_OUTPUTS, start, schedule.seed)
    device = torch.device(best_device())
    schedule = replace(schedule, unfrozen=0 if start else 0.5)
    fit(network, tiles, draw_shares(tiles), schedule, device, on_step)
    return Model(network, diameter_px, threshold)


def _tiles(frame: LabelledFrame, diameter_px: float) -> list[Floats]:
    """A frame of another cell line is also shown as a run of that line alone would size it."""
    known = np.ones(frame.image.shape, bool) if frame.known is None else frame.known
    sizes, own = [diameter_px], median_diameter([frame.labels]) or diameter_px
    if len(np.unique(frame.labels)) > _FEW_CELLS and not 0.8 < own / diameter_px < 1.25:
        sizes.append(float(np.clip(own, *DIAMETER_LIMITS_PX)))
    return [cell_tiles(frame.image, frame.labels, known, size) for size in sizes]


def _threshold(levels: Sequence[Floats]) -> float:
    """One Otsu threshold for all frames: a frame's own would find cells in an empty one."""
    pooled = np.concatenate([level[::4, ::4].ravel() for level in levels])
    return max(float(threshold_otsu(pooled)), 0.1)


def _network(outputs: int, start: Model | None, seed: int) -> UNet:
    """A new network, with every layer of `start` that fits."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = UNet(outputs, start.network.architecture if start else None)
    if start:
        own = network.state_dict()
        given = start.network.state_dict()
        if outputs == 1 and start.stain_threshold is None:
            # The first guess at a stain is that it is where the cells are.
            weight, bias = (
                given[name].chunk(CELL_OUTPUTS)[0] for name in ("head.weight", "head.bias")
            )
            given |= {
                "head.weight": _LEVEL_A_LOGIT * weight,
                "head.bias": _LEVEL_A_LOGIT * bias + 1,
            }
        network.load_state_dict(own | {k: v for k, v in given.items() if v.shape == own[k].shape})
    return network
