"""The space of snippet vectors. It owes nothing to UMAP, so hits can be called in it."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from morphoscale.arrays import Floats, Ints
from morphoscale.embed.census import Census, NoSnippetsError, require_snippets
from morphoscale.embed.linear import Moments, principal_axes, project, take_rows
from morphoscale.embed.sample import balanced_quotas, draw
from morphoscale.embed.scaling import OutlierLimits, Scaling, fit_scaling
from morphoscale.embed.settings import SpaceSettings
from morphoscale.embed.snippets import Cells, EachField, gather, snippet_width

DIMENSIONS = 32
"""Of a vector, at most. The cost of placing a snippet on the map grows with it."""
FENCE_CELLS = 50_000
BATCH = 2048
"""Rows worked on at a time, so that temporaries stay in the cache."""


@dataclass(frozen=True)
class SnippetSpace:
    """Turns the last `length` frames of a cell into one vector."""

    scaling: Scaling
    length: int
    centre: Floats
    axes: Floats
    """(numbers in a snippet, dimensions): the snippets' own principal axes."""

    def vectors(self, cells: Cells, ends: Ints) -> Floats:
        """(snippets, dimensions) for the snippets that end at `ends`, from `cells.ends(length)`."""
        batches = _snippets(self.scaling, self.length, cells, ends)
        return np.concatenate([project(batch, self.centre, self.axes) for batch in batches])


def fit_space(
    each: EachField,
    census: list[Census],
    features: dict[str, int],
    settings: SpaceSettings,
    seed: int,
) -> SnippetSpace:
    """Fit the scaling and both PCAs, holding only sums and a bounded sample.

    `features` names the columns of `Cells.values`, each with the earlier frames that it reads.
    """
    require_snippets(census, features, settings.length)
    quotas = balanced_quotas({field.key: field.cells for field in census}, FENCE_CELLS)
    sample = each({key: partial(_some_cells, quota, seed) for key, quota in quotas.items()})
    fences = OutlierLimits.around(np.concatenate(list(sample)))
    cell_moments = reduce(operator.add, each(partial(_cell_moments, fences)))
    scaling = fit_scaling(features, fences, cell_moments, settings)
    if snippet_width(scaling.lags, settings.length) == 0:
        raise NoSnippetsError(
            "No snippets: every feature is the same in all cells, or missing in most. "
            "Check embed.features, and for a table, table.features."
        )
    moments = reduce(operator.add, each(partial(_snippet_moments, scaling, settings.length)))
    axes, _ = principal_axes(moments.covariance, DIMENSIONS)
    if axes.size == 0:  # All snippets are equal, so any one axis describes them.
        axes = np.eye(len(axes), 1)
    return SnippetSpace(scaling, settings.length, moments.mean, axes)


def _some_cells(quota: int, seed: int, cells: Cells) -> Floats:
    return take_rows(cells.values, draw(np.flatnonzero(cells.usable), quota, cells.key, seed))


def _cell_moments(fences: OutlierLimits, cells: Cells) -> Moments:
    tamed, batches = fences.tame(cells.values), _batches(np.flatnonzero(cells.usable))
    return reduce(operator.add, (Moments.of(take_rows(tamed, rows)) for rows in batches))


def _snippet_moments(scaling: Scaling, length: int, cells: Cells) -> Moments:
    batches = _snippets(scaling, length, cells, cells.ends(length))
    return reduce(operator.add, map(Moments.of, batches))


def _snippets(scaling: Scaling, length: int, cells: Cells, ends: Ints) -> Iterator[Floats]:
    components = scaling.components(cells.values)
    for batch in _batches(ends):
        yield gather(components, scaling.lags, cells.previous, batch, length)


def _batches(rows: Ints) -> list[Ints]:
    """At least one, which may be empty."""
    return np.split(rows, range(BATCH, len(rows), BATCH))
