"""Giving a label image other numbers, at a cost that does not depend on how large they are."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from morphoscale.arrays import Image, Labels


def renumbered(labels: Labels, old: ArrayLike, new: NDArray[Any]) -> Image:
    """With `new` in place of `old`, which is sorted, and 0 in place of any other label."""
    flat, known = labels.ravel(), np.append(np.asarray(old, np.int64), -1)
    starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)
    places = np.searchsorted(known[:-1], flat[starts])
    places[known[places] != flat[starts]] = -1
    values = np.pad(new, (0, 1))[places]
    return np.repeat(values, np.diff(starts, append=flat.size)).reshape(labels.shape)
