"""Plate heat maps, and the card that opens when a well is clicked."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex

from morphoscale.design.wells import natural_order, row_letters, well_position
from morphoscale.keys import TREATMENT, WELL
from morphoscale.report import words
from morphoscale.report.blocks import Drawing, Section, Tabs
from morphoscale.report.data import ReportData
from morphoscale.report.markup import fill
from morphoscale.report.style import RAMP, state_colour
from morphoscale.report.well_measures import Measure, known_measures, measured_wells

MOST_WELLS = 3072
"""Whole plates are drawn up to this many wells."""
_WIDTH, _MARGIN, _WIDEST_WELL = 920, 30, 104


def plates(data: ReportData) -> Section:
    wells = _drawn(measured_wells(data))
    if len(wells) < 2:
        return Section("Plates", [])
    views = [_heat_map(wells, measure, data.control) for measure in known_measures(wells)]
    intro = ""
    if len(wells) < len(data.wells):
        intro = (
            f"{wells['plate'].nunique()} of {data.wells['plate'].nunique()} plates are drawn. "
            "results/well_scores.csv and results/well_qc.csv have them all."
        )
    return Section("Plates", [Tabs("", views=views)] if views else [], intro=intro)


def well_cards(data: ReportData) -> dict[int, dict[str, Any]]:
    """What the page shows of each well, by its row in the wells table."""
    wells, shares = measured_wells(data), data.table("well_states")
    states = dict(list(shares[shares["cell_share"] > 0].groupby(WELL))) if len(shares) else {}
    measures, cards = known_measures(wells), {}
    for index, well in zip(wells.index, wells.to_dict("records"), strict=True):
        key = well["plate"], well["well"]
        facts = [(m.title, m.write(well[m.column])) for m in measures if pd.notna(well[m.column])]
        remarks = [("Excluded", well["excluded"]), ("Flags", well["flags"])]
        mix = states[key][["state", "cell_share"]].to_numpy() if key in states else []
        cards[index] = {
            "title": f"{well['short']} \N{MIDDLE DOT} {well['name']}",
            "facts": facts + [remark for remark in remarks if remark[1]],
            "states": [(data.states[s], state_colour(int(s)), share) for s, share in mix],
            "picture": data.pictures.wells.get(key),
        }
    return cards


def _drawn(wells: pd.DataFrame) -> pd.DataFrame:
    """The wells of the first plates, each with its place on its plate."""
    sizes = wells["plate"].value_counts().reindex(sorted(set(wells["plate"]), key=natural_order))
    plates = sizes.index[sizes.cumsum() <= max(MOST_WELLS, sizes.iloc[0])]
    wells = wells[wells["plate"].isin(plates)]
    row, column = np.transpose([well_position(well) or (0, 0) for well in wells["well"]])
    return wells.assign(row=row, column=column, panel=plates.get_indexer(wells["plate"]))


def _heat_map(wells: pd.DataFrame, measure: Measure, control: str | None) -> Drawing:
    values = wells[measure.column].replace([np.inf, -np.inf], np.nan)
    # From zero, so that a plate with no real differences looks even.
    top = values.max() if values.max() > 0 else 1.0
    fills = ["#ffffff" if np.isnan(v) else to_hex(RAMP(v / top)) for v in values]
    texts = [words.NONE if np.isnan(v) else measure.write(v) for v in values]
    svg = fill(
        "plates.svg",
        **_layout(wells),
        wells=wells.assign(fill=fills, text=texts, label=wells["name"].map(words.label)),
        control=control,
        ramp=[to_hex(RAMP(step)) for step in np.linspace(0, 1, 24)],
        top=measure.write(top),
        measure=measure.title,
    )
    return Drawing(
        measure.title,
        f"Colour is the {measure.meaning}. Click a well to see its cells.",
        svg=svg,
        numbers=wells[[*WELL, *TREATMENT, "excluded", measure.column]],
    )


def _layout(wells: pd.DataFrame) -> dict[str, Any]:
    """Every plate shows the same rows and columns: those that any of them uses."""
    rows, columns = (range(wells[a].min(), wells[a].max() + 1) for a in ("row", "column"))
    names = wells.groupby("panel")["plate"].first()
    across = min(len(names), max(1, 48 // len(columns)), 4) if len(names) > 1 else 1
    pitch = min((_WIDTH / across - _MARGIN - 10) / len(columns), _WIDEST_WELL)
    tall = min(pitch, 56)
    heading = 22 if len(names) > 1 else 0
    step_x, step_y = _MARGIN + 10 + pitch * len(columns), heading + 36 + tall * len(rows)
    corners = [
        (_MARGIN + panel % across * step_x, heading + 22 + panel // across * step_y)
        for panel in names.index
    ]
    return {
        "plates": list(zip(names.map(words.label), corners, strict=True)),
        "rows": {row: row_letters(row) for row in rows},
        "columns": columns,
        "pitch": round(pitch, 1),
        "tall": round(tall, 1),
        "width": _WIDTH,
        "height": round(-(-len(names) // across) * step_y + 36),
    }
