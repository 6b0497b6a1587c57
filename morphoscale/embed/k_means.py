"""K-means by Lloyd's rounds, for the map's microstates and for the lists of the neighbour index."""

import numpy as np

from morphoscale.arrays import Floats, Ints, kernel

ROUNDS = 30


def k_means(points: Floats, k: int, seed: int) -> Floats:
    """The centres of `k` clusters, seeded by k-means++. There must be as many distinct points."""
    rng, columns = np.random.default_rng(seed), np.array(points.T, float, order="C")
    seeds, squares = [int(rng.integers(len(points)))], np.full(len(points), np.inf)
    for _ in range(k - 1):
        squares = np.minimum(squares, np.sum((columns - columns[:, seeds[-1:]]) ** 2, axis=0))
        sums = squares.cumsum()
        seeds.append(int(sums.searchsorted(rng.random() * sums[-1], side="right")))
    return lloyd(points, points[seeds], ROUNDS)


def lloyd(points: Floats, centres: Floats, rounds: int) -> Floats:
    """Move the `centres` to the means of their points. One that is left with none stays."""
    for _ in range(rounds):
        nearest, k = nearest_centres(points, centres), len(centres)
        sums = np.column_stack([np.bincount(nearest, axis, k) for axis in points.T])
        sizes = np.bincount(nearest, minlength=k)[:, None]
        centres = np.where(sizes > 0, sums / sizes.clip(1), centres)
    return centres.astype(np.float32)


def nearest_centres(points: Floats, centres: Floats) -> Ints:
    """For each point, the row of the nearest of a few `centres`."""
    nearest = np.zeros(len(points), dtype=np.int64)
    _nearest(np.array(points.T, "f4", order="C"), np.array(centres, "f4", order="C"), nearest)
    return nearest


@kernel
def _nearest(columns: Floats, centres: Floats, nearest: Ints) -> None:
    squares, least = np.empty(256, np.float32), np.empty(256, np.float32)
    # In blocks that stay in the cache, with the points innermost so that the loops vectorise.
    for start in range(0, len(nearest), len(squares)):
        best = nearest[start : start + len(squares)]
        for centre in range(len(centres)):
            for point in range(len(best)):
                squares[point] = 0
            for axis in range(len(columns)):
                value, values = centres[centre, axis], columns[axis, start:]
                for point in range(len(best)):
                    squares[point] += (values[point] - value) * (values[point] - value)
            for point in range(len(best)):
                is_nearer = (centre == 0) | (squares[point] < least[point])
                least[point] = squares[point] if is_nearer else least[point]
                best[point] = centre if is_nearer else best[point]
