"""One trial: fit everything without some replicates, and score those on the result."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.density import Grid, overlap
from morphoscale.dynamics.flow import locality_ratio
from morphoscale.dynamics.markov import Likelihood, count_transitions, held_out_likelihood
from morphoscale.dynamics.shuffles import shuffle_within_groups, shuffle_within_tracks
from morphoscale.dynamics.steps import Steps, steps_at_lag
from morphoscale.embed.atlas import Atlas, fit_atlas, sample_snippets
from morphoscale.embed.backends import CpuBackend
from morphoscale.embed.census import take_census
from morphoscale.embed.linear import take_rows
from morphoscale.embed.settings import EmbedSettings
from morphoscale.embed.snippets import Cells, in_memory
from morphoscale.embed.space import SnippetSpace, fit_space
from morphoscale.embed.validation_set import ValidationSet

Data: TypeAlias = Literal["observed", "paper_null", "track_shuffle"]

SAMPLE_SIZE = 4000
"""Snippets in a trial's UMAP fit."""


class FoldFit(NamedTuple):
    length: int
    dimensions: int
    data: Data
    fold: int


@dataclass(frozen=True)
class Scores:
    """A row for each replicate, NaN for those that were not held out."""

    overlaps: Floats
    """With each training replicate, in the columns."""
    locality: Floats
    likelihoods: Floats
    """(replicates, 2, 4): a `Likelihood` at a lag of one frame, and of one snippet length."""


def fit_fold(
    trial: FoldFit,
    panel: ValidationSet,
    features: dict[str, int],
    settings: EmbedSettings,
    history: int,
    seed: int,
) -> Scores:
    """Only cells followed for `history` frames are scored, so that all lengths see the same."""
    cells = _shuffled(panel, trial.data, max(features.values()), seed)
    held_out = panel.folds == trial.fold
    training = replace(cells, usable=cells.usable & ~held_out[panel.replicate])
    settings = settings.model_copy(update={"length": trial.length})
    space, atlas = fit_model(training, features, settings, trial.dimensions, seed)

    ends = cells.ends(history)
    placed = atlas.place(space.vectors(cells, ends))
    positions = np.zeros((len(cells.previous), trial.dimensions))
    microstates = np.full(len(cells.previous), -1)
    positions[ends], microstates[ends] = placed.positions, placed.microstates

    grid, replicate = Grid.around(atlas.positions), panel.replicate[ends]
    counts = np.array(
        [grid.histogram(placed.positions[replicate == r]) for r in range(len(held_out))]
    )
    scores = Scores(*(np.full((len(held_out), *s), np.nan) for s in [held_out.shape, (), (2, 4)]))
    steps = [steps_at_lag(cells.previous, lag, microstates >= 0) for lag in (1, trial.length)]
    for tested in np.flatnonzero(held_out).tolist():
        scores.overlaps[tested, ~held_out] = overlap(counts[tested], counts[~held_out])
        own = steps[0].where(panel.replicate[steps[0].end] == tested)
        scores.locality[tested] = locality_ratio(positions, own)
        for lag, at_lag in enumerate(steps):
            likelihood = _likelihood(panel, tested, microstates, at_lag, len(atlas.centres))
            scores.likelihoods[tested, lag] = likelihood
    return scores


def fit_model(
    cells: Cells, features: dict[str, int], settings: EmbedSettings, dimensions: int, seed: int
) -> tuple[SnippetSpace, Atlas]:
    """Scaling, both PCAs, UMAP and k-means, from the usable cells alone."""
    each = in_memory([cells])
    census = take_census(each, settings.length)
    space = fit_space(each, census, features, settings, seed)
    sample = sample_snippets(each, census, space, SAMPLE_SIZE, seed)
    return space, fit_atlas(sample, settings, CpuBackend(), dimensions)


def _shuffled(panel: ValidationSet, data: Data, motion_lag: int, seed: int) -> Cells:
    cells, rng = panel.cells, np.random.default_rng(seed)
    if data == "observed":
        return cells
    # A track's first cells have no motion. Moved into a snippet, they would mark it as null.
    movable = cells.histories() > motion_lag
    if data == "track_shuffle":
        order = shuffle_within_tracks(cells.previous, rng, movable)
    else:  # Within a replicate, not a whole condition, so that what is held out stays out.
        alone = -1 - np.arange(len(movable))
        order = shuffle_within_groups(np.where(movable, panel.replicate, alone), rng)
    return replace(cells, values=take_rows(cells.values, order))


def _likelihood(
    panel: ValidationSet, tested: int, microstates: Ints, steps: Steps, k: int
) -> Likelihood:
    """Under the Markov model of the training replicates of its own condition."""
    peers = (panel.conditions == panel.conditions[tested]) & (panel.folds != panel.folds[tested])
    replicate = panel.replicate[steps.end]
    training = count_transitions(microstates, steps.where(peers[replicate]), k)
    if not training.any():
        return Likelihood(np.nan, np.nan, np.nan, 0.0)
    held_out = count_transitions(microstates, steps.where(replicate == tested), k)
    return held_out_likelihood(training, held_out)
