"""How well codes keep known cell types together, and the weight of shape that does it best."""

from dataclasses import dataclass

import numpy as np

from morphoscale.arrays import Bools, Floats, Ints

NEIGHBOURS = 10
OMEGAS = np.linspace(0, 1, 11).round(1)
LEAST_FIELDS = 3
"""Of each type, to choose Omega: two to tune on, since neighbours must be in another field."""

_CHUNK = 512


def joint_code(mask: Floats, texture: Floats, omega: float) -> Floats:
    """The two codes side by side, with weight `omega` on shape and the rest on texture."""
    return np.hstack([float(omega) * mask, float(1 - omega) * texture])


def homogeneity(points: Floats, types: Ints, fields: Ints, scored: Bools | None = None) -> float:
    """The share of a cell's 10 nearest neighbours that have its type, averaged type by type.

    Only cells of other `fields` are neighbours, so neither a cell's own track nor its field's
    focus and light can raise the score. By default all cells are `scored`.
    """
    rows = np.arange(len(points)) if scored is None else np.flatnonzero(scored)
    chunks = np.split(rows, range(_CHUNK, len(rows), _CHUNK))
    shares = np.concatenate([_shares(points, types, fields, chunk) for chunk in chunks])
    return float(np.mean([shares[types[rows] == each].mean() for each in np.unique(types[rows])]))


def _shares(points: Floats, types: Ints, fields: Ints, rows: Ints) -> Floats:
    # Squared distances, less the cell's own squared length, which is the same for all neighbours.
    distances = np.sum(points**2, axis=1) - 2 * points[rows] @ points.T
    distances[fields[rows, None] == fields] = np.inf
    count = min(NEIGHBOURS, len(points))
    nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
    counted = np.isfinite(np.take_along_axis(distances, nearest, axis=1))
    alike = counted & (types[nearest] == types[rows, None])
    return np.asarray(alike.sum(axis=1) / counted.sum(axis=1))


def hold_out_fields(types: Ints, fields: Ints, seed: int) -> Bools:
    """The cells of a third of each type's fields. A field holds one type."""
    rng = np.random.default_rng(seed)
    of_types = [np.unique(fields[types == each]) for each in np.unique(types)]
    chosen = [rng.permutation(own)[: len(own) // LEAST_FIELDS] for own in of_types]
    return np.isin(fields, np.concatenate(chosen))


@dataclass(frozen=True)
class OmegaSweep:
    """Homogeneity at each of `OMEGAS`."""

    tuning: Floats
    """Among the cells that were not held out."""
    held_out: Floats
    """Of the cells that were. They have no say in the choice."""

    @property
    def best(self) -> int:
        """Of equally good weights, the most even."""
        return int(np.lexsort((np.abs(OMEGAS - 0.5), -self.tuning))[0])


def sweep_omega(
    mask: Floats, texture: Floats, types: Ints, fields: Ints, held_out: Bools
) -> OmegaSweep:
    tuning, scores = ~held_out, []
    for omega in OMEGAS:
        points = joint_code(mask, texture, omega)
        tuned = homogeneity(points[tuning], types[tuning], fields[tuning])
        scores.append((tuned, homogeneity(points, types, fields, held_out)))
    return OmegaSweep(*np.transpose(scores))
