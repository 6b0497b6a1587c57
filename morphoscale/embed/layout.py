"""UMAP's layout (McInnes et al. 2018), with all points stepping at once.

UMAP visits each edge of a graph of neighbours in proportion to its weight. That pulls both ends
together, and pushes one from five random points. Here every point takes its own share of that in
each round: two pulls and five pushes. The forces balance in the same layouts, and the loops
vectorise.
"""

import numpy as np
from scipy import sparse

from morphoscale.arrays import Floats, Ints, fast_kernel

ROUNDS = 1600
"""A point takes about as many steps in 200 of UMAP's epochs."""
PULLS, PUSHES = 2, 5
MOST_PARTNERS = 256

_A, _B = np.float32(1.56), np.float32(7 / 8)
"""Places at a squared distance s are 1 / (1 + a s^b) alike. This is UMAP's curve for a `min_dist`
of 0.1 to within 0.006, with a power that takes only square roots."""
_ONE, _LONGEST_STEP, _SOFTENING = np.float32(1), np.float32(4), np.float32(1e-3)


def fuzzy_graph(neighbours: Ints, distances: Floats) -> sparse.csr_array:
    """UMAP's symmetric weights, from each point's nearest, the first of which is itself."""
    n, k = neighbours.shape
    beyond = distances[:, 1:] - distances[:, 1:2]
    beyond /= distances.mean(axis=1, keepdims=True) + 1e-30
    # By bisection, the rate of decay at which a point's weights add up to log2(k).
    rate = np.ones((n, 1), np.float32)
    for factor in np.float32(1000) ** 0.5 ** np.arange(1, 13, dtype=np.float32):
        too_much = np.einsum("ij->i", np.exp(-rate * beyond))[:, None] > np.log2(k)
        rate *= np.where(too_much, factor, 1 / factor)
    edges = np.exp(-rate * beyond).ravel(), neighbours[:, 1:].ravel(), np.arange(n + 1) * (k - 1)
    directed = sparse.csr_array(edges, shape=(n, n))
    return sparse.csr_array(directed + directed.T - directed * directed.T)


def lay_out(graph: sparse.csr_array, start: Floats, seed: int) -> Floats:
    """(points, dimensions): the places of a `fuzzy_graph`'s points, from those at the `start`."""
    rng, n = np.random.default_rng(seed), len(start)
    # Once the points are shuffled, the one so many rows on is a random one.
    order = rng.permutation(n)
    row_of = np.argsort(order).astype(np.int32)
    partners = np.ascontiguousarray(row_of[_partners(graph)][order].T)
    turns = np.resize(rng.permutation(len(partners)), (ROUNDS, PULLS))
    places = np.ascontiguousarray(start[order].T, np.float32)
    _descend(places, partners, turns, rng.integers(1, n, (ROUNDS, PUSHES)))
    return np.asarray(places.T[row_of])


def _partners(graph: sparse.csr_array) -> Ints:
    """A row for each point, which its neighbours fill in proportion to their weights."""
    edges = np.diff(graph.indptr)
    width = min(3 * int(edges.mean()), MOST_PARTNERS)
    shares = graph.data / graph.astype(float).sum(axis=1).repeat(edges)
    filled = np.rint(width * shares.cumsum()).astype(np.int64)
    return np.asarray(graph.indices.repeat(np.diff(filled, prepend=0)).reshape(-1, width))


@fast_kernel
def _descend(places: Floats, partners: Ints, turns: Ints, shifts: Ints) -> None:
    """`places` is (dimensions, points). Each round has its `turns` and its `shifts`."""
    gaps, forces, n = np.empty_like(places), np.empty_like(places[0]), places.shape[1]
    for done in range(ROUNDS):
        rate = np.float32(1 - done / ROUNDS)
        for turn in turns[done]:
            for axis in range(len(places)):
                for point in range(n):
                    partner = np.uint32(partners[turn, point])
                    gaps[axis, point] = places[axis, point] - places[axis, partner]
            _step(places, gaps, forces, rate, np.bool_(True))
        for shift in shifts[done]:
            for axis in range(len(places)):
                _subtract(places[axis], places[axis, shift:], gaps[axis, : n - shift])
                _subtract(places[axis, n - shift :], places[axis], gaps[axis, n - shift :])
            _step(places, gaps, forces, rate, np.bool_(False))


@fast_kernel
def _subtract(own: Floats, other: Floats, gaps: Floats) -> None:
    for point in range(len(gaps)):
        gaps[point] = own[point] - other[point]


@fast_kernel
def _step(places: Floats, gaps: Floats, forces: Floats, rate: np.float32, pulls: np.bool_) -> None:
    """Down the gradient of UMAP's cross-entropy, for one pair of each point."""
    for point in range(len(forces)):
        forces[point] = 1e-12
    for axis in range(len(places)):
        for point in range(len(forces)):
            forces[point] += gaps[axis, point] * gaps[axis, point]
    for point in range(len(forces)):
        square = forces[point]
        root = np.sqrt(np.sqrt(np.sqrt(square)))
        strength = -_A if pulls else root
        spread = (root + _A * square) * (_ONE if pulls else square + _SOFTENING)
        forces[point] = (_B + _B) * strength / spread
    for axis in range(len(places)):
        for point in range(len(forces)):
            step = forces[point] * gaps[axis, point]
            places[axis, point] += rate * min(max(step, -_LONGEST_STEP), _LONGEST_STEP)
