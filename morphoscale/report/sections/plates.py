"""Plate heat maps, and the card that opens when a well is clicked."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex

from morphoscale.design.wells import natural_order, row_letters, well_position
from morphoscale.keys import TREATMENT, WELL
from morphoscale.report import alt, words
from morphoscale.report.blocks import Drawing, Section, Tabs
from morphoscale.report.data import ReportData
from morphoscale.report.markup import fill
from morphoscale.report.style import RAMP, state_colour
from morphoscale.report.units import in_percent
from morphoscale.report.well_measures import Measure, known_measures, measured_wells

MOST_WELLS = 3072
"""Whole plates are drawn up to this many wells."""
_WIDTH, _MARGIN, _WIDEST_WELL = 1020, 54, 88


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
            "pictures": data.pictures.wells.get(key, []),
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
    wells = wells.assign(value=values, fill=fills, text=texts, label=wells["name"].map(words.label))
    layout, plates = _layout(wells), wells.groupby("panel")
    svgs = [
        fill(
            "plate.svg",
            **layout,
            wells=own,
            name=words.label(own["plate"].iloc[0]) if len(plates) > 1 else "",
            control=control,
            shows=f"{measure.title} in each well, "
            + alt.extremes(own["short"], own["value"], measure.write),
        )
        for _, own in plates
    ]
    ramp = [to_hex(RAMP(step)) for step in np.linspace(0, 1, 24)]
    key = fill("plate_key.svg", wells=wells, control=control, ramp=ramp, top=measure.write(top))
    numbers = wells[[*WELL, *TREATMENT, "excluded", measure.column]]
    return Drawing(
        measure.title,
        f"Colour is the {measure.meaning}. Click a well to see its cells, or use the arrow keys "
        "and Enter.",
        svgs=[key, *svgs],
        numbers=in_percent(numbers, measure.column) if measure.write is words.percent else numbers,
    )


def _layout(wells: pd.DataFrame) -> dict[str, Any]:
    """Every plate shows the same rows and columns: those that any of them uses."""
    rows, columns = (range(wells[a].min(), wells[a].max() + 1) for a in ("row", "column"))
    n_plates = wells["panel"].nunique()
    across = min(n_plates, max(1, 48 // len(columns)), 3)
    pitch = min((_WIDTH / across - _MARGIN) / len(columns), _WIDEST_WELL)
    return {
        "rows": {row: row_letters(row) for row in rows},
        "columns": columns,
        "pitch": round(pitch, 1),
        "tall": round(min(pitch, 52), 1),
        "top": 50 if n_plates > 1 else 26,
    }
