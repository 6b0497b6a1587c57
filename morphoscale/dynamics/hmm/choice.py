"""How many states there are, if any.

Each count is fitted on half of the cells and tried on the other half, and then the other way round.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy import special

from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.hmm.fit import best_fit, first_guesses, fit_model
from morphoscale.dynamics.hmm.forecast import Forecasts
from morphoscale.dynamics.hmm.lineages import Lineages
from morphoscale.dynamics.hmm.model import HiddenMarkovModel
from morphoscale.dynamics.hmm.starts import BRIEF_STAY, LEAST_SHARE, LEAST_SHARE_IF_BRIEF
from morphoscale.dynamics.hmm.threads import fit_each

MOST_STATES = 8
REGIONS = 3
"""Into which a continuum is cut."""
FEWEST_WELLS = 4
"""With fewer, lineages are held out."""
FEWEST_CELLS, FEWEST_STEPS = 30, 100
"""In each half."""
LEAST_GAIN, FURTHER_GAIN = 0.02, 0.15
"""Nats a step; and the share of its gain so far that a further state must add."""
DISTINCT, UNCUT, APART = 2.0, 3.0, 4.0
"""Separations: of states at all, of more than the halves of one state, and of kinds that need no
dynamics to be told apart. The two halves of one normal distribution have 2.7."""
MOST_STRAYS = 0.02
"""For kinds to be lasting."""

_UNTESTED = (np.nan, np.nan, np.nan)

Finding: TypeAlias = Literal["switching", "lasting", "fleeting", "continuum", "untested"]


class Score(NamedTuple):
    """Of one number of states. What describes a model is the worse of the two halves'."""

    n_states: int
    gain: float
    """Nats for each held-out step, over the best model without states; with its 95% interval."""
    low: float
    high: float
    separation: float
    """Of the two states that are most alike."""
    smallest_share: float
    least_stay: float
    """The lowest chance of staying for a frame, beyond what the state's share would give."""
    strays: float
    """The share of held-out cells that are outside their lineage's usual state."""

    @property
    def beats_null(self) -> bool:
        return self.gain >= LEAST_GAIN and self.low > 0 and self.strays > 0

    @property
    def switches(self) -> bool:
        least_share = LEAST_SHARE_IF_BRIEF if self.least_stay < BRIEF_STAY else LEAST_SHARE
        distinct = self.separation >= DISTINCT and self.smallest_share >= least_share
        return distinct and self.beats_null and self.least_stay > 1 / math.e

    @property
    def stands_apart(self) -> bool:
        return self.separation >= APART and self.smallest_share >= LEAST_SHARE

    def improves_on(self, fewer: Sequence["Score"]) -> bool:
        """`fewer` are the smaller counts that were each the best so far."""
        # The forecasts have one scatter for all states, so cutting a wide state always gains.
        cuts = any(each.stands_apart for each in fewer) and self.separation < UNCUT
        return not cuts and self.gain > (1 + FURTHER_GAIN) * fewer[-1].gain + LEAST_GAIN


@dataclass(frozen=True)
class Choice:
    model: HiddenMarkovModel
    finding: Finding
    scores: Sequence[Score]
    held_out: Literal["wells", "lineages"]


def choose_states(
    cells: Lineages,
    wells: Ints,
    rng: np.random.Generator,
    count: int | None = None,
    given: HiddenMarkovModel | None = None,
) -> Choice:
    """`wells` numbers each cell's. A `count`, or a `given` model, is only put to the test."""
    by_well = len(np.unique(wells[cells.seen])) >= FEWEST_WELLS
    units = np.unique(wells, return_inverse=True)[1] if by_well else cells.family
    halves = _Halves(cells, units)
    scores = []
    if halves.can_be_fitted and count != 1:
        if given:
            scores = [halves.score([given, given])]
        else:
            scores = _try_counts(halves, [count] if count else range(2, MOST_STATES + 1), rng)
    finding, found = _conclude(scores, can_be_tested=halves.can_be_tested)
    if (count or given) and finding == "continuum" and scores[0].beats_null:
        finding = "switching"  # There are states, though fewer than were asked for.
    model = given or fit_model(cells, count or found or REGIONS, rng)
    return Choice(model, finding, scores, "wells" if by_well else "lineages")


def compile_kernels() -> None:
    """Fit and score a tiny model. After a fresh install, that is worth doing early."""
    rng, rows = np.random.default_rng(0), np.arange(3 * FEWEST_STEPS)
    parent = np.where(rows % 30, rows - 1, -1)
    cells = Lineages(rng.normal(size=(2, len(rows))), rows >= 0, parent, np.ones_like(rows))
    model = best_fit(cells, [{2: rows % 2}], 2, iterations=1)
    Forecasts(cells, cells).gains(model)


class _Halves:
    def __init__(self, cells: Lineages, units: Ints) -> None:
        # The units take turns in order of size, so that the halves are even.
        sizes = np.bincount(units, cells.seen)
        side = np.argsort(np.argsort(sizes, kind="stable"))[units] % 2
        rows = [np.flatnonzero(side == half) for half in (0, 1)]
        self.cells = first, second = [cells.take(each) for each in rows]
        self.can_be_fitted = min(first.seen.sum(), second.seen.sum()) >= FEWEST_CELLS
        self.can_be_tested = min(len(first.followed), len(second.followed)) >= FEWEST_STEPS
        tested = np.concatenate([rows[1][second.followed], rows[0][first.followed]])
        self._units = np.unique(units[tested], return_inverse=True)[1]
        fitted = self.cells if self.can_be_tested else []
        self._forecasts = fit_each(first, Forecasts, fitted, fitted[::-1])

    def score(self, models: Sequence[HiddenMarkovModel]) -> Score:
        """Of a model fitted on each half."""
        gains = fit_each(self.cells[0], Forecasts.gains, self._forecasts, models)
        chains = [model.chain for model in models]
        stays = ((np.diag(c.transitions) - c.start) / (1 - c.start + 1e-9) for c in chains)
        return Score(
            min(len(model.means) for model in models),
            *(_mean_over(self._units, np.concatenate(gains)) if gains else _UNTESTED),
            separation=min(model.separation() for model in models),
            smallest_share=float(min(chain.start.min() for chain in chains)),
            least_stay=float(min(map(np.min, stays))),
            strays=float(np.mean(list(map(_strays, models, self.cells[::-1])))),
        )


def _try_counts(halves: _Halves, counts: Sequence[int], rng: np.random.Generator) -> list[Score]:
    fits: list[Callable[[int], HiddenMarkovModel]] = [
        partial(best_fit, cells, first_guesses(cells, [max(counts) + 3], rng))
        for cells in halves.cells
    ]
    scores: list[Score] = []
    for count in counts:
        scores.append(halves.score([fit(count) for fit in fits]))
        # Too few states may do worse than none, so the first counts are tried unless they only cut.
        last = scores[-2:]
        cuts = count > 2 and all(score.separation < DISTINCT for score in last)
        if cuts or (count > 4 and not any(score.switches or score.stands_apart for score in last)):
            break
    return scores


def _conclude(scores: Sequence[Score], *, can_be_tested: bool) -> tuple[Finding, int | None]:
    best: list[Score] = []
    for score in scores:
        if score.switches and (not best or score.improves_on(best)):
            best.append(score)
    if best:
        return "switching", best[-1].n_states
    for score in reversed([score for score in scores if score.stands_apart]):
        if not can_be_tested:
            return "untested", score.n_states
        if score.strays <= MOST_STRAYS:
            return "lasting", score.n_states
        if score.least_stay <= 1 / math.e:
            return "fleeting", score.n_states
    return "continuum" if scores and can_be_tested else "untested", None


def _mean_over(units: Ints, values: Floats) -> tuple[float, float, float]:
    """The mean and its 95% interval, with the units as replicates."""
    mean, n = float(values.mean()), units.max() + 1
    error = np.linalg.norm(np.bincount(units, values - mean)) / len(values) * np.sqrt(n / (n - 1))
    reach = float(special.stdtrit(n - 1, 0.975) * error)
    return mean, mean - reach, mean + reach


def _strays(model: HiddenMarkovModel, cells: Lineages) -> float:
    labels = model.decode(cells).posterior.probabilities.argmax(axis=0)
    counts, _ = cells.sum_by_lineage(np.eye(len(model.means)).take(labels, axis=1) * cells.seen)
    return float(1 - counts.max(axis=1).sum() / counts.sum())
