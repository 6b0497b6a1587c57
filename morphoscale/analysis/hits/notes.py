"""What to tell the user of a design before a run, and of its hits afterwards."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from morphoscale.analysis.hits.comparisons import Comparisons
from morphoscale.design.factors import further_columns
from morphoscale.design.plate_design import PlateDesign, treatment_names
from morphoscale.design.roles import exclude_wells
from morphoscale.screen.places import EDGE
from morphoscale.screen.settings import ScreenSettings
from morphoscale.wording import some


def planned_notes(wells: pd.DataFrame, settings: ScreenSettings) -> list[str]:
    """The `layout_notes` of a run to come. The largest condition stands in for a control."""
    if wells.empty:
        return []
    design = PlateDesign(exclude_wells(wells, settings.exclude)[0], **settings.design)
    if design.control is None:
        design = replace(design, control=design.included["condition"].mode()[0])
    return list(layout_notes(design))


def layout_notes(design: PlateDesign) -> Iterator[str]:
    """What the layout will not be able to tell apart."""
    if design.compared.empty:
        return
    names = treatment_names(design.treatments)
    for pattern, hidden in design.model.undecided.items():
        if hidden.any() and len(names) > 1:
            cause, outcome = (
                ("lie across the plate's edge from the controls", "they cannot be hits")
                if pattern == EDGE
                else (f"have {pattern} to themselves", "a hit has to be stronger")
            )
            yield (
                f"The layout confounds treatment with position: the wells of {some(names[hidden])} "
                f"{cause}, so {outcome}. `morphoscale layout` writes a map that does not."
            )
    if design.replicate is None and (shared := list(_nested_columns(design))):
        yield (
            f"Wells count as independent replicates. If those with the same {shared[0]} are not, "
            f'set screen.replicate="{shared[0]}".'
        )


def hit_notes(given: PlateDesign, found: Comparisons, details: pd.DataFrame) -> Iterator[str]:
    if details.empty:
        yield "No hits were called, as every well in the analysis is a control."
        return
    names, design = treatment_names(details), found.design
    for reason, rows in names.groupby(details["reason"]):
        if reason:
            tested = details["p_value"][rows.index].notna().any()
            yield f"{'Not a hit:' if tested else 'No p-value for'} {some(rows)} ({reason})."
    if design.strata:
        why = "" if given.strata else ", since the controls clearly differ in it"
        yield (
            f"Each {some(design.strata)} is compared with its own controls{why}. To pool them, "
            "set screen.strata=[]."
        )
    if design.replicate != given.replicate:
        yield (
            f"The controls clearly differ in {design.replicate}, so each counts as one replicate. "
            "To pool them, set screen.strata=[]."
        )
    idle = [
        plate
        for part in found.parts
        if not part.contrast and (model := part.calls.model).used.any()
        for plate in part.design.compared["plate"][(model.weight > 0) & ~model.used]
    ]
    if idle:
        plates = some(dict.fromkeys(idle))
        yield f"Wells on plates with no usable control have no part in the hits: {plates}."
    if len(silent := names[details["toxic"] & ~details["hit"]]):
        yield f"Toxic, though not a hit by how cells look or behave: {some(silent)}."
    yield from layout_notes(design)


def _nested_columns(design: PlateDesign) -> Iterator[str]:
    """Those that group some treatment's wells, as dishes do their stage positions."""
    wells, treatment = design.included.loc[design.compared_rows], design.model.treatment
    for name in further_columns(wells):
        if wells[name].notna().all() and wells[name].ne("").all():
            groups = pd.Series(treatment).groupby(design.numbered([name]))
            if groups.nunique().max() == 1 and len(design.treatments) < len(groups) < len(wells):
                yield name
