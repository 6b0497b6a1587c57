"""Held-out trials on the cluster: one bounded panel of cells, and a task for each fit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from morphoscale.embed.census import NoSnippetsError, take_census
from morphoscale.embed.curves import Setting, merge_folds
from morphoscale.embed.held_out import Data, FoldFit, Scores, fit_fold
from morphoscale.embed.sample import balanced_quotas
from morphoscale.embed.saved import from_arrays, to_arrays
from morphoscale.embed.selection import select_features
from morphoscale.embed.settings import EmbedSettings
from morphoscale.embed.snippets import Cells
from morphoscale.embed.umap_import import import_umap
from morphoscale.embed.validation_set import ValidationSet, Well, assemble, choose_wells, thin
from morphoscale.keys import POOLED
from morphoscale.pipeline.cells import on_cluster
from morphoscale.pipeline.context import Context
from morphoscale.pipeline.embedding_files import embedding_digest, read_card
from morphoscale.store.digest import digest
from morphoscale.store.location import Location


@dataclass(frozen=True)
class CrossValidation:
    """What the held-out likelihood and the sweep share."""

    context: Context
    stage: str

    @property
    def digest(self) -> str:
        """Of all that decides a trial's scores."""
        context = self.context
        design = context.wells[["plate", "well", "condition", "dose"]]
        return digest(embedding_digest(context), design, self.settings, context.settings.seed)

    @cached_property
    def settings(self) -> EmbedSettings:
        """The run's own, but for the length and features of its reference, if it has one."""
        settings, card = self.context.settings.embed, read_card(self.context.folder)
        if card is None or settings.reference is None:
            return settings
        return settings.model_copy(update={"length": card.length, "features": card.features})

    @cached_property
    def features(self) -> dict[str, int]:
        return select_features(self.settings.features, self.context.features)

    @cached_property
    def conditions(self) -> dict[Well, int]:
        """A number for the condition and dose of each well that takes part."""
        wells = self.context.wells
        numbers = wells.groupby(["condition", "dose"], dropna=False, sort=False).ngroup()
        known = dict(zip(zip(wells["plate"], wells["well"], strict=True), numbers, strict=True))
        return {field.key[:2]: known[field.key[:2]] for field in self.context.fields}

    def named(self, table: pd.DataFrame, suffix: str = "") -> pd.DataFrame:
        """The table with a column of condition numbers spelt out as condition and dose."""
        names = self.context.wells[["condition", "dose"]].drop_duplicates(ignore_index=True)
        names = names.reindex(table[f"condition{suffix}"]).fillna({"condition": POOLED})
        rest = table.drop(columns=f"condition{suffix}").reset_index(drop=True)
        return pd.concat([names.add_suffix(suffix).reset_index(drop=True), rest], axis=1)

    def gather(self, n_cells: int) -> list[Cells]:
        """Whole lineages, balanced over wells, with about `n_cells` cells at most."""
        context, seed = self.context, self.context.settings.seed
        wells = choose_wells(self.conditions, seed)
        digests = {key: text for key, text in context.cell_digests.items() if key[:2] in wells}
        context = replace(context, cell_digests=digests)
        census = take_census(on_cluster(context, self.stage), self.settings.length)
        counts = {field.key: field.cells for field in census}
        quotas = balanced_quotas(counts, n_cells)
        work = {key: partial(thin, quotas[key] / max(counts[key], 1), seed) for key in quotas}
        return list(on_cluster(context, self.stage, list(self.features))(work))

    def panel(self, fields: Sequence[Cells], history: int) -> ValidationSet:
        """Raises `NoSnippetsError` unless two replicates have a step between such snippets."""
        if any(len(cells.ends(history + 1)) for cells in fields):
            panel = assemble(fields, self.conditions, history + 1)
            if panel.folds.any():
                return panel
        raise NoSnippetsError(
            f"Nothing can be held out: no condition has two lineages of {history + 1} frames."
        )

    def run(
        self, panel: ValidationSet, settings: Iterable[Setting], arms: Sequence[Data], history: int
    ) -> dict[Setting, dict[Data, Scores]]:
        """Fit each length and dimension to each kind of data, side by side, fold by fold."""
        folds = np.unique(panel.folds).tolist()
        trials = [FoldFit(*s, data, fold) for s in settings for data in arms for fold in folds]
        file = self.context.folder.record("panel.npz")
        file.write_arrays(to_arrays(panel), self.digest)
        shared = file, self.features, self.settings, history, self.context.settings.seed
        try:
            scores = list(self.context.engine.map(self.stage, _run, trials, *shared, unit="fits"))
        finally:
            file.remove()
        return merge_folds(dict(zip(trials, scores, strict=True)))

    def caveats(self, panel: ValidationSet) -> list[str]:
        """What a reader should know about how the panel was drawn and split."""
        notes = []
        if panel.unit != "wells":
            notes.append(
                f"The {self.stage} holds out {panel.unit}, since most conditions have one well. "
                "That says nothing about how results carry over to another well."
            )
        used, total = len(np.unique(panel.conditions)), len(set(self.conditions.values()))
        if used < total:
            notes.append(
                f"The {self.stage} covers {used} of {total} conditions: it takes the best "
                "replicated, and needs long tracks."
            )
        return notes


def _run(
    trial: FoldFit,
    file: Location,
    features: dict[str, int],
    settings: EmbedSettings,
    history: int,
    seed: int,
) -> Scores:
    import_umap()
    return fit_fold(
        trial, from_arrays(ValidationSet, file.read_arrays()), features, settings, history, seed
    )
