"""The main routes from one state to another."""

from typing import NamedTuple

import numpy as np

from morphoscale.arrays import Floats
from morphoscale.dynamics.markov import transition_matrix


class Pathway(NamedTuple):
    states: tuple[int, ...]
    share: float
    """Of the cells that get from the first state to the last."""


def main_pathways(rates: Floats, source: int, target: int, min_share: float = 0.1) -> list[Pathway]:
    """The routes by which cells get from `source` to `target`, busiest first.

    The net flux of those that arrive without coming back (transition path theory) is taken apart
    path by path. Nothing is assumed to be stationary or reversible.
    """
    flux = _reactive_flux(rates, source, target)
    total = flux[source].sum()
    pathways = []
    while total > 1e-9:
        path, width = _widest_path(flux, source, target)
        if width < min_share * total:
            break
        flux[path[:-1], path[1:]] -= width
        pathways.append(Pathway(tuple(path), width / total))
    return pathways


def _reactive_flux(rates: Floats, source: int, target: int) -> Floats:
    identity = np.eye(len(rates))
    jumps = transition_matrix(np.maximum(rates, 0) * (1 - identity))
    jumps[:, source] = jumps[target] = 0
    # The small leak lets cells that are trapped elsewhere for good drop out.
    visits = np.linalg.inv(identity - (1 - 1e-9) * jumps)
    flux = visits[source, :, None] * jumps * visits[:, target]
    return np.asarray(np.maximum(flux - flux.T, 0))


def _widest_path(flux: Floats, source: int, target: int) -> tuple[list[int], float]:
    """The path whose narrowest edge is widest, and that width: Dijkstra's search."""
    edges = flux.tolist()
    best = {state: (edges[source][state], [source, state]) for state in range(len(edges))}
    while True:
        state = max(best, key=lambda candidate: best[candidate][0])
        width, path = best.pop(state)
        if state == target:
            return path, width
        for other, (known, _) in best.items():
            if (through := min(width, edges[state][other])) > known:
                best[other] = (through, [*path, other])
