"""The held-out likelihood, and the sweep over snippet length and map dimension."""

from collections.abc import Callable, Sequence
from functools import partial

from morphoscale.analysis.cross_validation import (
    CrossValidation,
    Fit,
    likelihood_cells,
    likelihood_results,
    no_likelihood,
)
from morphoscale.analysis.sweep import sweep_results
from morphoscale.embed.census import NoSnippetsError
from morphoscale.embed.held_out import FoldFit, Scores
from morphoscale.embed.saved import from_arrays, to_arrays
from morphoscale.embed.validation_set import ValidationSet
from morphoscale.engine.task import Task
from morphoscale.pipeline.step import CELLS, Result, Step, StepInput
from morphoscale.results import Results
from morphoscale.store.location import Location

_AFTER = (*CELLS, "design", "appearance", "reference.card")


def _validation(given: StepInput) -> CrossValidation:
    """With the run's own settings, but for the length and features of its reference."""
    settings = given.settings.embed
    if card := given["reference.card"]:
        settings = settings.model_copy(update={"length": card.length, "features": card.features})
    about = given["design"], given["appearance"], settings, given.settings.seed
    return CrossValidation(given.cells().keys, *about)


def _likelihood(given: StepInput) -> Results | Task:
    """Only the report reads it, so one worker fits the folds beside the rest of the analysis."""
    validation = _validation(given)
    try:
        file = _stored(given, likelihood_cells(validation, given.cells()))
    except NoSnippetsError as error:
        return no_likelihood(error)
    score = partial(likelihood_results, validation)
    return Task(given.step.stage, partial(_on_stored, score, file), unit="steps")


def _sweep(given: StepInput) -> Results:
    def fit_folds(cells: ValidationSet, fits: Sequence[FoldFit], fit: Fit) -> list[Scores]:
        work = [partial(fit, each) for each in fits]
        return list(given.map(_on_stored, work, _stored(given, cells), unit="fits"))

    return sweep_results(_validation(given), given.cells(), given.settings.sweep, fit_folds)


def _stored(given: StepInput, cells: ValidationSet) -> Location:
    """They go through the store, since tens of megabytes would burden the scheduler."""
    (file := given.folder.scratch(f"{given.step.name}_cells.npz")).write_arrays(to_arrays(cells))
    return file


def _on_stored(work: Callable[[ValidationSet], Result], file: Location) -> Result:
    return work(from_arrays(ValidationSet, file.read_arrays()))


LIKELIHOOD = Step(
    "likelihood",
    "analyze",
    _likelihood,
    settings=("seed", "embed"),
    after=(*_AFTER, "space"),
    when=lambda given: given["space"],
    fits_sample=True,
)
SWEEP = Step(
    "sweep",
    "analyze",
    _sweep,
    settings=("seed", "embed", "sweep"),
    after=_AFTER,
    when=lambda given: given.settings.sweep.enabled,
    fits_sample=True,
)
