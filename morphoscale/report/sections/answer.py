"""The answer: the hits or why there are none, and all that the reader must know beside them."""

from collections.abc import Iterator

import pandas as pd

from morphoscale.keys import WELL
from morphoscale.report import words
from morphoscale.report.blocks import Gallery, Section, Statement, Statements, present
from morphoscale.report.comparisons import full_names
from morphoscale.report.data import ReportData
from morphoscale.report.sections.cells import well_reading
from morphoscale.report.sections.comparison_table import comparison_table
from morphoscale.report.sections.corrections import corrections
from morphoscale.report.sections.hit_cards import hit_cards
from morphoscale.report.sections.verdicts import check_alerts, failed_checks, verdicts
from morphoscale.wording import counted, quoted

MOST_FAILURES = 200
_MOST_NEAR_HITS = 50
_HEADINGS = {"embed": "snippets", "dynamics": "states"}


def answer(data: ReportData) -> Section:
    title, intro = headline(data)
    failed = failed_checks(data)
    blocks = present(
        hit_cards(data),
        _about_hits(data, intro),
        _first_well(data),
        _failures(data),
        Statements("Checks that failed", items=failed, anchor="failed-checks") if failed else None,
        _notes(data, intro),
        corrections(data),
        comparison_table(data),
    )
    n_lost = len(data.manifest.failures)
    lost = {f"{counted(n_lost, 'field')} failed": "failed-fields"} if n_lost else {}
    alerts = lost | dict.fromkeys(check_alerts(data), "failed-checks")
    return Section("Answer", blocks, title, intro, alerts=alerts)


def headline(data: ReportData) -> tuple[str, str]:
    notes, details = data.manifest.notes, data.table("hit_details")
    if not data.table("frames")["n_cells"].any():
        return "No cells were found.", "Look at the images below, and check the channel or masks."
    if not data.states:
        return "There are no states or hits.", " ".join(notes.get("embed", []))
    why_none = " ".join(notes.get("hits", [])[:1])
    if details.empty:
        found = "a continuum" if data.is_continuum else counted(len(data.states), "state")
        if n_clusters := len(data.table("clusters")):
            found = f"{counted(n_clusters, 'cluster')} of looks, and {found}"
        return f"The cells form {found}.", why_none
    if details["p_value"].isna().all():
        return "No condition could be tested.", why_none
    noun = "comparison" if "comparison" in details else "condition"
    n_hits, tested = details["hit"].sum(), counted(details["p_value"].count(), noun)
    control = "its own control" if "control" in details else f'"{data.control}"'
    unit = f'each "{data.settings.screen.replicate}" as one replicate'
    unit = unit if data.settings.screen.replicate else "wells as replicates"
    intro = f"Each is compared with {control}, at a false discovery rate of 5%, with {unit}."
    if len(untested := details[details["p_value"].isna()]):
        intro += f" {len(untested):,} more could not be tested."
    return f"{counted(n_hits, 'hit') if n_hits else 'No hits'} among {tested}.", intro


def _about_hits(data: ReportData, said: str) -> Statements | None:
    notes = [note for note in data.manifest.notes.get("hits", []) if note not in said]
    items = [*(Statement("", note) for note in notes), *_near_hits(data)]
    title = "Beside the hits" if len(data.hits) else "Why there are no hits"
    return Statements(title, items=items) if items else None


def _near_hits(data: ReportData) -> Iterator[Statement]:
    details = data.table("hit_details")
    if details.empty:
        return
    others = details.assign(name=full_names(data, details)).query("~hit and reason == ''")
    if data.hits.empty and others["p_value"].notna().any():
        row = others.loc[others["p_value"].idxmin()]
        which = "No condition" if len(others) == len(details) else "None of the other conditions"
        yield Statement(
            "",
            f"{which} is further from its control than wells differ by chance. The closest is "
            f"{quoted([row['name']])}, with q = {words.p_value(row['q_value'])} from "
            f"{counted(row['n_wells'], 'well')}. A small effect may need more wells: "
            "`morphoscale power` says how many.",
        )
    for row in others[others["changed_readouts"] != ""].head(_MOST_NEAR_HITS).itertuples():
        changes = f"From the control to this condition: {row.changed_readouts}."
        yield Statement(row.name, f"Not a hit as a whole, but some readouts differ. {changes}")


def _first_well(data: ReportData) -> Gallery | None:
    """With no hit to look at, the cells themselves."""
    if len(data.hits) or not data.has_images or not data.pictures.wells:
        return None
    key, views = next(iter(data.pictures.wells.items()))
    (name,) = data.well_names(pd.DataFrame([key], columns=WELL))
    shows = f"Cells of well {name} with their outlines and tracks"
    return Gallery(f"Well {name}", well_reading(data), pictures=views, shows=shows, columns=3)


def _failures(data: ReportData) -> Statements | None:
    failures = data.manifest.failures
    if not failures:
        return None
    items = [Statement(field, error, "bad") for field, error in failures.items()]
    return Statements(
        f"{len(failures):,} of {counted(len(data.manifest.fields), 'field')} failed",
        "These fields are in no result. run.json lists them, and the same command tries again.",
        items=items[:MOST_FAILURES],
        anchor="failed-fields",
    )


def _notes(data: ReportData, intro: str) -> Statements | None:
    """Every note of the run that is not said elsewhere."""
    said = [intro, *(each.text for each in verdicts(data))]
    unsaid = {
        topic: [note for note in notes if not any(note in text for text in said)]
        for topic, notes in data.manifest.notes.items()
    }
    items = [
        Statement(_HEADINGS.get(topic, topic.replace("_", " ")).capitalize(), " ".join(notes))
        for topic, notes in unsaid.items()
        if notes and topic != "hits"
    ]
    return Statements("Notes on this run", items=items) if items else None
