"""The held-out likelihood, and the sweep over snippet length and map dimension."""

from collections.abc import Callable, Sequence
from functools import partial

from morphoscale.analysis.cross_validation import CrossValidation, likelihood_results
from morphoscale.analysis.sweep import sweep_results
from morphoscale.embed.held_out import FoldFit, Scores
from morphoscale.embed.saved import from_arrays, to_arrays
from morphoscale.embed.validation_set import ValidationSet
from morphoscale.pipeline.step import CELLS, Step, StepInput
from morphoscale.store.location import Location

Fit = Callable[[FoldFit, ValidationSet], Scores]

_AFTER = (*CELLS, "design", "appearance", "reference.card")


def _validation(given: StepInput) -> CrossValidation:
    """With the run's own settings, but for the length and features of its reference."""
    settings = given.settings.embed
    if card := given["reference.card"]:
        settings = settings.model_copy(update={"length": card.length, "features": card.features})
    about = given["design"], given["appearance"], settings, given.settings.seed
    return CrossValidation(given.cells(), *about, partial(_fit_folds, given))


def _fit_folds(
    given: StepInput, cells: ValidationSet, fits: Sequence[FoldFit], fit: Fit
) -> list[Scores]:
    """The cells go through the store, since every task needs them."""
    (file := given.folder.scratch("validation_set.npz")).write_arrays(to_arrays(cells))
    return list(given.map(_fit_fold, fits, file, fit, unit="fits"))


def _fit_fold(fold: FoldFit, file: Location, fit: Fit) -> Scores:
    return fit(fold, from_arrays(ValidationSet, file.read_arrays()))


LIKELIHOOD = Step(
    "likelihood",
    "analyze",
    lambda given: likelihood_results(_validation(given)),
    settings=("seed", "embed"),
    after=(*_AFTER, "space"),
    when=lambda given: given["space"],
)
SWEEP = Step(
    "sweep",
    "analyze",
    lambda given: sweep_results(_validation(given), given.settings.sweep),
    settings=("seed", "embed", "sweep"),
    after=_AFTER,
    when=lambda given: given.settings.sweep.enabled,
)
