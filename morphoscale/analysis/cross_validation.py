"""Fits that are scored on held-out wells: one bounded set of cells, and a fit for each fold."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from morphoscale.analysis.cell_tables import CellTables
from morphoscale.design.plate_design import (
    Group,
    PlateDesign,
    well_keys,
)
from morphoscale.embed.census import NoSnippetsError, take_census
from morphoscale.embed.curves import Setting, likelihood_table, merge_folds
from morphoscale.embed.held_out import Data, FoldFit, Scores, fit_fold
from morphoscale.embed.sample import balanced_quotas
from morphoscale.embed.selection import select_features
from morphoscale.embed.settings import EmbedSettings
from morphoscale.embed.snippets import Cells
from morphoscale.embed.validation_set import ValidationSet, Well, assemble, choose_wells, thin
from morphoscale.keys import POOLED, TREATMENT, FieldKey
from morphoscale.results import Results

LIKELIHOOD_CELLS = 100_000

Fit = Callable[[FoldFit, ValidationSet], Scores]
FitFolds = Callable[[ValidationSet, Sequence[FoldFit], Fit], Iterable[Scores]]
"""Calls the function with each of the fits and the one set of cells, perhaps side by side."""


def _in_turn(held: ValidationSet, fits: Sequence[FoldFit], fit: Fit) -> list[Scores]:
    return [fit(each, held) for each in fits]


@dataclass(frozen=True)
class CrossValidation:
    """What the held-out likelihood and the sweep share. It is small enough to go to a worker."""

    keys: Sequence[FieldKey]
    design: PlateDesign
    appearance: Sequence[str]
    settings: EmbedSettings
    seed: int

    @cached_property
    def features(self) -> dict[str, int]:
        return select_features(self.settings.features, self.appearance)

    @cached_property
    def groups(self) -> list[Group]:
        """The conditions, in the order of their first wells."""
        return sorted(self.design.conditions, key=lambda group: group.wells[0])

    @cached_property
    def conditions(self) -> dict[Well, int]:
        """For each well that has cells, its place among the `groups`."""
        wells = well_keys(self.design.included)
        known = {wells[row]: at for at, group in enumerate(self.groups) for row in group.wells}
        return {key[:2]: known[key[:2]] for key in self.keys}

    def named(self, table: pd.DataFrame, suffix: str = "") -> pd.DataFrame:
        """The table with a column of condition numbers spelt out as condition and dose."""
        names = pd.DataFrame([group[:2] for group in self.groups], columns=TREATMENT)
        names = names.reindex(table[f"condition{suffix}"]).fillna({"condition": POOLED})
        rest = table.drop(columns=f"condition{suffix}").reset_index(drop=True)
        return pd.concat([names.add_suffix(suffix).reset_index(drop=True), rest], axis=1)

    def gather(self, tables: CellTables, n_cells: int) -> list[Cells]:
        """Whole lineages, balanced over wells, with about `n_cells` cells at most."""
        wells = choose_wells(self.conditions, self.seed)
        tables = tables.only(lambda key: key[:2] in wells)
        census = take_census(tables.each(), self.settings.length)
        counts = {field.key: field.cells for field in census}
        quotas = balanced_quotas(counts, n_cells)
        work = {key: partial(thin, quotas[key] / max(counts[key], 1), self.seed) for key in quotas}
        return list(tables.each(list(self.features))(work))

    def split(self, fields: Sequence[Cells], history: int) -> ValidationSet:
        """Raises `NoSnippetsError` unless two replicates have a step between such snippets."""
        if any(len(cells.ends(history + 1)) for cells in fields):
            held = assemble(fields, self.conditions, history + 1)
            if held.folds.any():
                return held
        raise NoSnippetsError(
            f"Nothing can be held out: no condition has two lineages of {history + 1} frames."
        )

    def run(
        self,
        held: ValidationSet,
        settings: Iterable[Setting],
        arms: Sequence[Data],
        history: int,
        fit_folds: FitFolds = _in_turn,
    ) -> dict[Setting, dict[Data, Scores]]:
        """Fit each length and dimension to each kind of data, fold by fold."""
        folds = np.unique(held.folds).tolist()
        fits = [FoldFit(*s, data, fold) for s in settings for data in arms for fold in folds]
        fit = partial(
            fit_fold,
            features=self.features,
            settings=self.settings,
            history=history,
            seed=self.seed,
        )
        return merge_folds(dict(zip(fits, fit_folds(held, fits, fit), strict=True)))

    def caveats(self, held: ValidationSet, name: str) -> list[str]:
        """What a reader should know about how the cells were drawn and split."""
        notes = []
        if held.unit != "wells":
            notes.append(
                f"The {name} holds out {held.unit}, since most conditions have one well. "
                "That says nothing about how results carry over to another well."
            )
        used, total = len(np.unique(held.conditions)), len(set(self.conditions.values()))
        if used < total:
            notes.append(
                f"The {name} covers {used} of {total} conditions: it takes the best "
                "replicated, and needs long tracks."
            )
        return notes


def likelihood_cells(validation: CrossValidation, tables: CellTables) -> ValidationSet:
    return validation.split(validation.gather(tables, LIKELIHOOD_CELLS), validation.settings.length)


def likelihood_results(validation: CrossValidation, held: ValidationSet) -> Results:
    """The table `likelihood`. A run's own map saw every well, so each fold fits anew."""
    length = validation.settings.length
    try:
        scores = validation.run(held, [(length, 2)], ["observed"], length)[length, 2]["observed"]
    except NoSnippetsError as error:
        return no_likelihood(error)
    table = validation.named(likelihood_table(scores, held, length, validation.seed))
    return Results({"likelihood": table}, validation.caveats(held, "likelihood"))


def no_likelihood(why: NoSnippetsError) -> Results:
    return Results(notes=[f"There is no held-out likelihood. {why}"])
