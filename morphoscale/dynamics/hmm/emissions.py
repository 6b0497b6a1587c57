"""Student's t about several centres."""

import numpy as np

from morphoscale.arrays import Floats, fast_kernel

TAILS = 4.0
"""Degrees of freedom."""


def whitening(scatters: Floats) -> Floats:
    """For a scatter matrix or a stack, the lower triangle that maps it to the identity."""
    return np.ascontiguousarray(np.linalg.inv(np.linalg.cholesky(scatters)))


@fast_kernel
def squared_distances(points: Floats, centres: Floats, whitenings: Floats) -> Floats:
    """(centres, points) from (dimensions, points), each centre by its own `whitening`."""
    squares, along = np.zeros((len(centres), points.shape[1])), np.empty(256)
    # In blocks that stay in the cache, with the points innermost so that the loops vectorise.
    for start in range(0, points.shape[1], len(along)):
        size = min(len(along), points.shape[1] - start)
        for centre in range(len(centres)):
            for axis in range(len(points)):
                for row in range(size):
                    along[row] = 0.0
                for source in range(axis + 1):
                    weight, middle = whitenings[centre, axis, source], centres[centre, source]
                    values = points[source, start:]
                    for row in range(size):
                        along[row] += weight * (values[row] - middle)
                total = squares[centre, start:]
                for row in range(size):
                    total[row] += along[row] ** 2
    return squares


def log_densities(squares: Floats, whitenings: Floats) -> Floats:
    """At the `squared_distances`, but for a constant."""
    peaks = np.log(np.einsum("kii->ki", whitenings)).sum(axis=1, keepdims=True)
    return np.asarray(peaks - (TAILS + whitenings.shape[-1]) / 2 * np.log(1 + squares / TAILS))


def tail_weights(squares: Floats, dimensions: int) -> Floats:
    """How much a point counts in a mean or a scatter: the farther out, the less."""
    return (TAILS + dimensions) / (TAILS + squares)
