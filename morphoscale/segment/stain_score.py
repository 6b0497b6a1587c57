"""How well a stain is predicted, beside what a linear filter of the image can do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from morphoscale.arrays import Floats, Image
from morphoscale.segment.network_segmenter import NetworkSegmenter
from morphoscale.segment.prepare import clean, resize, working_image
from morphoscale.segment.training_data import LabelledFrame

_BLURS_PX = (0, 1, 2, 4, 8, 16, 32)
_PIXEL_STEP = 5


@dataclass(frozen=True)
class StainScore:
    """Pearson's r with the measured stain level, pooled over the pixels of all frames."""

    network: float
    linear: float


def score_stain(
    segmenter: NetworkSegmenter,
    seen: Sequence[LabelledFrame],
    unseen: Sequence[LabelledFrame],
    diameter_px: float,
) -> StainScore:
    """The linear filter is fitted by least squares on `seen`. Both are scored on `unseen`."""
    weights = np.linalg.lstsq(*_pixels(seen, diameter_px))[0]
    filtered, measured = _pixels(unseen, diameter_px)
    maps = [segmenter.predict(clean(frame.image), diameter_px)[0] for frame in unseen]
    predicted = np.concatenate([_thin(m, s.image) for m, s in zip(maps, unseen, strict=True)])
    return StainScore(_pearson(predicted, measured), _pearson(filtered @ weights, measured))


def _pixels(frames: Sequence[LabelledFrame], diameter_px: float) -> tuple[Floats, Floats]:
    """A row for each sampled pixel: the image at several blurs with its slopes, and the stain."""
    rows, levels = [], []
    for frame in frames:
        assert frame.level is not None
        pixels = working_image(frame.image, diameter_px)
        blurred = [ndimage.gaussian_filter(pixels, sigma) for sigma in _BLURS_PX]
        responses = [response for b in blurred for response in (b, *np.gradient(b))]
        columns = [_thin(plane, frame.image) for plane in (*responses, np.ones_like(pixels))]
        rows.append(np.stack(columns, axis=1))
        levels.append(_thin(frame.level, frame.image))
    return np.concatenate(rows), np.concatenate(levels)


def _thin(plane: Floats, frame: Image) -> Floats:
    return resize(plane, frame.shape)[::_PIXEL_STEP, ::_PIXEL_STEP].ravel()


def _pearson(first: Floats, second: Floats) -> float:
    if not (first.std() and second.std()):
        return 0.0
    return float(np.corrcoef(first, second)[0, 1])
