"""The network's opinion averaged over the eight turns and mirror images of a frame."""

from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor

from morphoscale.arrays import Floats
from morphoscale.segment.network_segmenter import NetworkSegmenter


class Orientation(NamedTuple):
    transposed: bool
    mirrored: tuple[int, ...]
    """The axes, counted from the last."""

    def view(self, images: Tensor) -> Tensor:
        images = images.flip(self.mirrored)
        return images.mT if self.transposed else images

    def turn_back(self, maps: Tensor) -> Tensor:
        """A view's maps, (..., logit and flows, y, x), as those of the image itself."""
        logit, y, x = (maps.mT if self.transposed else maps).flip(self.mirrored).unbind(-3)
        flows = (x, y) if self.transposed else (y, x)
        signed = (-f if axis in self.mirrored else f for axis, f in enumerate(flows, start=-2))
        return torch.stack([logit, *signed], dim=-3)


ORIENTATIONS = [Orientation(*each) for each in product((False, True), ((), (-1,), (-2,), (-2, -1)))]


class AveragedSegmenter(NetworkSegmenter):
    """Eight times as slow, and steadier: a teacher for the network itself."""

    least_support = 0.0
    """Averaging shortens the flows, and a teacher's cells are checked by other evidence."""

    def predict(self, pixels: Floats, diameter_px: float) -> Floats:
        views = []
        for each in ORIENTATIONS:
            view = each.view(torch.from_numpy(pixels)).contiguous().numpy()
            views.append(each.turn_back(torch.from_numpy(super().predict(view, diameter_px))))
        return torch.stack(views).mean(dim=0).numpy()
