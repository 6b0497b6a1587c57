"""What the codes stand for: simple descriptors, telling features, and codes worth decoding."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.cluster import hierarchy

from morphoscale.arrays import Floats, Ints
from morphoscale.latent.crops import GREY, Crops

MOST_FEATURES = 40
TEXTURE_GROUPS = 8
_IDLE = 0.05
"""A feature that varies less than this share of the leading one draws nothing."""


def eccentricity(length: Floats, width: Floats) -> Floats:
    """Of the ellipse with these axes: 0 for a disc, and 1 for a line."""
    ratio = np.divide(width, length, out=np.ones(len(length)), where=length > 0)
    return np.asarray(np.sqrt(np.clip(1 - ratio**2, 0, 1)))


def edge_strength(crops: Crops) -> Floats:
    """The steepest Prewitt gradient within each cell, in the view's contrast per pixel."""
    view = (crops.view.astype(np.float32) - GREY) / (GREY - 1)
    prewitt = np.array([[-1, 0, 1]] * 3) / 6
    down, right = (ndimage.correlate(view, weights[None]) for weights in (prewitt.T, prewitt))
    return np.asarray(np.max(np.hypot(down, right), axis=(1, 2), where=crops.mask > 0, initial=0))


def leading_features(codes: Floats) -> Ints:
    """The most variable columns of one code, in their own order."""
    sd = codes.std(axis=0, dtype=float)
    leading = np.argsort(-sd, kind="stable")[:MOST_FEATURES]
    return np.sort(leading[sd[leading] > _IDLE * sd.max()])


def standardised(codes: Floats) -> Floats:
    """Of columns that vary."""
    return np.asarray((codes - codes.mean(axis=0, dtype=float)) / codes.std(axis=0, dtype=float))


def z_scores(codes: Floats, clusters: Ints) -> Floats:
    """(clusters, columns): each cluster's mean less that of all cells, in their deviations."""
    scaled = standardised(codes)
    return np.array([scaled[clusters == number].mean(axis=0) for number in np.unique(clusters)])


def correlations(codes: Floats) -> Floats:
    scaled = standardised(codes)
    return scaled.T @ scaled / len(scaled)


def correlated_groups(codes: Floats) -> Ints:
    """Each column's group, from 1. A feature's sign is arbitrary, so a correlation's is ignored."""
    if codes.shape[1] < 2:
        return np.ones(codes.shape[1], int)
    apart = 1 - np.abs(correlations(codes))[np.triu_indices(codes.shape[1], 1)]
    tree = hierarchy.linkage(apart.clip(min=0), "average")
    return np.asarray(hierarchy.fcluster(tree, TEXTURE_GROUPS, "maxclust"))


class Direction(NamedTuple):
    """A way through the space of one code, along which some of its features rise together."""

    scores: Floats
    """How far along it each cell lies, in standard deviations."""
    step: Floats
    """The change of code for one standard deviation. Other features stay as they are."""


def direction_of(codes: Floats, columns: Ints) -> Direction:
    """The first of the `columns` rises, and each of the others goes the way it goes with it."""
    chosen = codes[:, columns]
    signs = np.where(correlations(chosen)[0] < 0, -1, 1)
    scores = standardised(standardised(chosen) @ signs)
    step = np.zeros(codes.shape[1])
    step[columns] = scores @ chosen / len(scores)
    return Direction(scores, step)
