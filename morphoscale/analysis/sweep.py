"""The sweep over snippet length and map dimension. It reads cell tables, and no image."""

from itertools import product
from typing import get_args

from morphoscale.analysis.cell_tables import CellTables
from morphoscale.analysis.cross_validation import CrossValidation, FitFolds
from morphoscale.embed.census import NoSnippetsError
from morphoscale.embed.curves import curve_table, pair_table, recommend
from morphoscale.embed.held_out import Data
from morphoscale.embed.settings import SweepSettings
from morphoscale.embed.snippets import Cells
from morphoscale.results import Results

SWEEP_CELLS = 200_000
LEAST_COVERAGE = 0.1
"""All lengths are scored on the cells that reach the longest, so that one must not be rare."""


def sweep_results(
    validation: CrossValidation, cells: CellTables, settings: SweepSettings, fit_folds: FitFolds
) -> Results:
    """The tables `sweep` and `sweep_pairs`, and a note that recommends a length."""
    seed = validation.seed
    fields = validation.gather(cells, SWEEP_CELLS)
    coverage = {length: _coverage(fields, length) for length in sorted(set(settings.lengths))}
    shortest = 1 + min(validation.features.values())
    lengths = [n for n, share in coverage.items() if n >= shortest and share >= LEAST_COVERAGE]
    notes = _skipped(sorted(set(coverage) - set(lengths)), shortest)
    if not lengths:
        return Results(notes=notes)
    try:
        held = validation.split(fields, lengths[-1])
        grid = product(lengths, dict.fromkeys(settings.dimensions))
        results = validation.run(held, grid, get_args(Data), lengths[-1], fit_folds)
    except NoSnippetsError as error:
        return Results(notes=[f"There is no sweep. {error}"])
    curves = curve_table(results, held, seed)
    best, reason = recommend(curves, settings.dimensions[0])
    curves["coverage"] = curves["length"].map(coverage)
    tables = {"sweep": curves.assign(recommended=curves["length"] == best, held_out=held.unit)}
    if len(pairs := pair_table(results, held, seed)):
        tables["sweep_pairs"] = validation.named(validation.named(pairs, "_b"), "_a")
    advice = f"The sweep recommends embed.length={best}: {reason}."
    return Results(tables, [advice, *notes, *validation.caveats(held, "sweep")])


def _coverage(fields: list[Cells], length: int) -> float:
    """The share of usable cells at which a snippet ends."""
    usable = sum(int(cells.usable.sum()) for cells in fields)
    return sum(len(cells.ends(length)) for cells in fields) / max(usable, 1)


def _skipped(lengths: list[int], shortest: int) -> list[str]:
    reasons = {
        "motion is the only feature": [n for n in lengths if n < shortest],
        f"under {LEAST_COVERAGE:.0%} of cells were followed for so long": [
            n for n in lengths if n >= shortest
        ],
    }
    return [
        f"The sweep leaves out length {', '.join(map(str, skipped))}: {reason}."
        for reason, skipped in reasons.items()
        if skipped
    ]
