"""What one frame says about the microscope: focus, light, and whether it saw anything at all.

Focus and blankness come from mean squared differences between pixels some distance apart. Camera
noise adds the same to that at every distance, so subtracting the value at one pixel removes it.
"""

import math
from collections.abc import Mapping

import numpy as np

from morphoscale.arrays import Floats, Image, Labels, fast_kernel
from morphoscale.features.light import as_pixels
from morphoscale.features.moments import FAINT
from morphoscale.features.runs import for_kernels
from morphoscale.features.scale import FeatureScale
from morphoscale.keys import IMAGING_COLUMNS

_PATCH_PX = 64
_LINE_SPACING_PX = 8


def frame_quality(image: Image, labels: Labels, scale: FeatureScale) -> dict[str, float]:
    """`focus`, `blank`, `brightness` and `confluence`.

    - `focus` is the share of the contrast across a quarter of a cell that is reached within a
      fifteenth of one. It falls with blur. Compare it within a run; it is NaN on a blank frame.
    - `blank` is 1 if no part of the frame shows more than noise, else 0.
    - `brightness` is the mean grey level.
    - `confluence` is the share of the frame that cells cover.
    """
    near = max(2, round(scale.cell_diameter_px / 15))
    far = max(2 * near, round(scale.cell_diameter_px / 4))
    pixels = as_pixels(image)
    rows, columns = (for_kernels(each[::_LINE_SPACING_PX]) for each in (pixels, pixels.T))
    sums = _patch_sums(rows, near, far) + _patch_sums(columns, near, far).transpose(1, 0, 2)
    patches = sums[sums[..., 0] > 0]
    count, grey, noise, fine, coarse = patches.T
    full = count >= count.max(initial=0) / 2
    structure = coarse - noise > np.maximum(noise, count * (FAINT * scale.grey_range) ** 2)
    blank = not (structure & full).any()
    return {
        "focus": math.nan if blank else float((fine - noise).sum() / (coarse - noise).sum()),
        "blank": float(blank),
        "brightness": float(grey.sum() / count.sum()) if len(patches) else math.nan,
        "confluence": float(np.count_nonzero(labels) / labels.size),
    }


def imaging_columns(quality: Mapping[str, float], n_cells: int) -> dict[str, Floats]:
    """What the cells of a frame carry of its `frame_quality`; NaN for a frame that has none."""
    return {
        column: np.full(n_cells, quality.get(name, math.nan), np.float32)
        for column, name in IMAGING_COLUMNS.items()
    }


@fast_kernel
def _patch_sums(lines: Image, near: int, far: int) -> Floats:
    """Per patch, along spaced lines: the count and sum of pixels, and three squared differences."""
    in_patch, width = _PATCH_PX // _LINE_SPACING_PX, lines.shape[1]
    sums = np.zeros((-(-len(lines) // in_patch), -(-width // _PATCH_PX), 5))
    for y in range(len(lines)):
        for patch in range(sums.shape[1]):
            line = lines[y, patch * _PATCH_PX :]
            to_next, to_near, to_far = line[1:], line[near:], line[far:]
            count = grey = noise = fine = coarse = 0.0
            for x in range(min(_PATCH_PX, len(to_far))):
                here = np.float64(line[x])
                a, b, c = to_next[x] - here, to_near[x] - here, to_far[x] - here
                seen = abs(a + b + c) < np.inf
                count += seen
                grey += here if seen else 0.0
                noise += a * a if seen else 0.0
                fine += b * b if seen else 0.0
                coarse += c * c if seen else 0.0
            for k, value in enumerate((count, grey, noise, fine, coarse)):
                sums[y // in_patch, patch, k] += value
    return sums
