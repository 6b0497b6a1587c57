"""The network's opinion averaged over the eight turns and mirror images of a frame."""

from itertools import product

import numpy as np

from morphoscale.arrays import Floats, Image
from morphoscale.segment.network_segmenter import NetworkSegmenter


class AveragedSegmenter(NetworkSegmenter):
    """Eight times as slow, and steadier: a teacher for the network itself."""

    least_support = 0.0
    """Averaging shortens the flows, and a teacher's cells are checked by other evidence."""

    def predict(self, image: Image, diameter_px: float) -> Floats:
        views = []
        for transposed, down, across in product((False, True), (1, -1), (1, -1)):
            view = image[::down, ::across]
            maps = super().predict(view.T if transposed else view, diameter_px)
            if transposed:
                maps = maps[[0, 2, 1]].transpose(0, 2, 1)
            signs = np.array([1, down, across], np.float32)[:, None, None]
            views.append(signs * maps[:, ::down, ::across])
        averaged: Floats = np.mean(views, axis=0)
        return averaged
