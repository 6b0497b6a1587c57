"""Generalised Perron cluster cluster analysis (Reuter, Weber, Fackeldey, Röblitz and Garcia 2018).

The slow processes of a Markov chain span a subspace in which its states fill a simplex, one corner
to a metastable set. Real Schur vectors give that subspace whether or not the chain is reversible.
"""

import numpy as np
from scipy import linalg

from morphoscale.arrays import Floats


def memberships(transitions: Floats, weights: Floats, n_sets: int) -> Floats:
    """How much each state belongs to each of `n_sets` sets: (states, n_sets), rows summing to 1.

    `weights` says how common the states are. They must be positive, and need not be stationary.
    """
    if n_sets == 1:
        return np.ones((len(transitions), 1))
    vectors = schur_vectors(transitions, weights / weights.sum(), n_sets)
    start = np.linalg.inv(vectors[_corners(vectors)])[1:, 1:]

    def blur(free: Floats) -> float:
        """0 when every state belongs to one set alone. Row 0 holds the sets' weights."""
        mixing = _feasible(free.reshape(start.shape), vectors)
        return float(n_sets - np.sum(mixing**2 / mixing[0]))

    from scipy import optimize  # slow to import, and no default needs it

    best = optimize.minimize(blur, start.ravel(), method="Nelder-Mead", options={"maxfev": 4000})
    return vectors @ _feasible(best.x.reshape(start.shape), vectors)


def schur_vectors(transitions: Floats, weights: Floats, n: int) -> Floats:
    """A basis of the n slowest processes, orthonormal under `weights`, whose first column is 1.

    The constant is split off beforehand, so it comes first even where disconnected islands give
    the eigenvalue 1 several times.
    """
    root = np.sqrt(weights)[:, None]
    others = linalg.null_space(root.T)
    form, basis = linalg.schur(others.T @ (root * transitions / root.T) @ others, output="real")
    for place in range(n - 1):
        # The form's diagonal holds the eigenvalues' real parts. LAPACK counts from 1.
        slowest = place + int(np.argmax(np.diag(form)[place:]))
        form, basis, _ = linalg.lapack.dtrexc(form, basis, slowest + 1, place + 1)
    return np.asarray(np.hstack([root, others @ basis[:, : n - 1]]) / root)


def _corners(vectors: Floats) -> list[int]:
    """The rows that span the widest simplex: each is the furthest from the span of those before."""
    corners = [int(np.argmax(np.linalg.norm(vectors, axis=1)))]
    rest = vectors - vectors[corners[0]]
    for _ in range(1, vectors.shape[1]):
        lengths = np.linalg.norm(rest, axis=1)
        corners.append(int(np.argmax(lengths)))
        direction = rest[corners[-1]] / lengths.max()
        rest = rest - np.outer(rest @ direction, direction)
    return corners


def _feasible(free: Floats, vectors: Floats) -> Floats:
    """Complete a mixing matrix so that the memberships are not negative and sum to 1."""
    lower = np.hstack([-free.sum(axis=1, keepdims=True), free])
    top = -(vectors[:, 1:] @ lower).min(axis=0)
    return np.asarray(np.vstack([top, lower]) / top.sum())
