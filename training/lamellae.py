"""The thin edges of flat cells, from the texture of a phase-contrast image with an even ground.

A network that labels its own training images drops a little more of them in each round.
"""

import numpy as np
from scipy import ndimage
from skimage.morphology import closing, disk, opening
from skimage.segmentation import watershed

from morphoscale.arrays import Image, Labels

LEAST_TEXTURE = 1.85
"""In multiples of the bare ground's."""

LARGEST_HOLE_PX = 600
REACH_PX = 30
DARK, BRIGHT = -2, 5
"""In grey levels from the ground."""


def with_lamellae(image: Image, bodies: Labels) -> Labels:
    """The cells grown over the texture that adjoins them, and without their halos."""
    light = ndimage.gaussian_filter(image - np.median(image), 0.7)
    texture = np.sqrt(ndimage.gaussian_filter(light**2, 1.4))
    textured = closing(texture > LEAST_TEXTURE * np.median(texture), disk(2)) | (bodies > 0)
    near = ndimage.distance_transform_edt(bodies == 0) < REACH_PX
    inside = closing(ndimage.binary_propagation(bodies > 0, mask=textured & near), disk(4))
    holes, _ = ndimage.label(~inside)
    # A lamella is smooth within its edge, but a gap between cells is lit by their halos.
    mean_light = np.bincount(holes.ravel(), light.ravel()) / np.bincount(holes.ravel())
    inside |= ((np.bincount(holes.ravel()) < LARGEST_HOLE_PX) & (mean_light < 0.5))[holes]
    # Texture spills over the edge, and the more the stronger it is. The edge itself is dark.
    peels = (None, 1), (light > DARK, 2), (texture > 2 * BRIGHT, 1), (light > BRIGHT, 3)
    for peeled, depth in peels:
        inside = ndimage.binary_erosion(inside, iterations=depth, mask=peeled, border_value=1)
    inside = opening(inside, disk(1))
    cells: Labels = watershed(light.clip(min=0), bodies * inside, mask=inside, compactness=1)
    return cells.astype(np.uint32)
