"""The run as a whole and its wells, in the report's numbers, words and colours."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import Colormap, to_hex

from morphoscale.design.wells import natural_order, row_letters, well_position
from morphoscale.engine.progress import Bar
from morphoscale.errors import InputError
from morphoscale.report import words
from morphoscale.report.data import ReportData
from morphoscale.report.sections.answer import headline
from morphoscale.report.sections.readout_curves import title_of
from morphoscale.report.sections.readouts import LEADING
from morphoscale.report.style import RAMP, ink_on, state_colour
from morphoscale.report.well_measures import known_measures, measured_wells
from morphoscale.store.digest import digest
from morphoscale.store.manifest import STAGES
from morphoscale.store.published import earlier
from morphoscale.viewer.hits import control_of
from morphoscale.viewer.open_run import OpenRun
from morphoscale.wording import counted

_SHADES = 32


def overview(run: OpenRun) -> dict[str, Any]:
    data, manifest = run.data, run.manifest
    wells = _wells(data)
    is_analysed = "hit_details" in manifest.tables or "verdicts" in manifest.tables
    descriptions = data.table("states").get("description", [""] * len(data.states))
    names = run.corrections.state_names()
    states = data.states | {state: f"{state}: {words.label(names[state])}" for state in names}
    return {
        "has_images": manifest.channel is not None,
        "diameter_px": data.diameter_px,
        "name": run.folder.root.url.rstrip("/").rpartition("/")[2],
        "headline": headline(data) if is_analysed else ("There are no results yet.", ""),
        "states": [
            {"state": state, "name": name, "description": text, "colour": state_colour(state)}
            for (state, name), text in zip(states.items(), descriptions, strict=True)
        ],
        "treatments": list(data.conditions["name"]),
        "wells": _places(data, wells),
        "measures": [
            {
                "name": measure.column,
                "title": measure.title,
                "meaning": measure.meaning,
                "values": (values := wells[measure.column].to_numpy(float)),
                "texts": [words.NONE if np.isnan(v) else measure.write(v) for v in values],
            }
            for measure in known_measures(wells)
        ],
        "results": digest(manifest.tables),
        "well_ramp": [(shade, ink_on(shade)) for shade in _shades(RAMP, 0)],
        # Its dark end would be lost on an image.
        "cell_ramp": _shades(colormaps["plasma"], 0.12),
    }


def notices(run: OpenRun) -> list[str]:
    """What to know before trusting the page."""
    manifest, found = run.manifest, []
    if waiting := [stage for stage in STAGES[:-1] if stage not in manifest.completed]:
        bars = [f"{s} {Bar(**bar)}" for s, bar in run.progress.items() if s in waiting]
        found.append(
            f'The run has not completed "{waiting[0]}". What is finished is shown.'
            + (f" Last reported: {'; '.join(bars)}." if bars else "")
        )
    if set(manifest.outdated) - {"report"}:
        found.append(f"The results belong to {earlier(manifest)}.")
    if manifest.failures:
        found.append(f"{counted(len(manifest.failures), 'field')} failed; run.json says why.")
    return found


def well_card(data: ReportData, plate: str, well: str) -> dict[str, Any]:
    """A well's numbers, and the control well to play beside it."""

    def own(table: pd.DataFrame) -> pd.DataFrame:
        return table[(table["plate"] == plate) & (table["well"] == well)] if len(table) else table

    if (wells := own(_wells(data))).empty:
        raise InputError(f"The run has no well {well} on plate {plate}.")
    row = wells.iloc[0]
    readouts, shares = own(data.table("well_readouts")), own(data.table("well_states"))
    values = dict(zip(readouts.get("readout", []), readouts.get("value", []), strict=True))
    facts = [(m.title, m.write(row[m.column])) for m in known_measures(wells)]
    facts += [
        (title_of(readouts, name).capitalize(), words.number(values[name]))
        for name in LEADING
        if np.isfinite(values.get(name, np.nan))
    ]
    failures = data.manifest.failures
    keys = (key for key in data.manifest.fields if key[:2] == (plate, well))
    remarks = [f"Excluded: {row['excluded']}"] * bool(row["excluded"])
    remarks += [f"Flags: {row['flags']}"] * bool(row["flags"])
    remarks += [f"Field {k.field} failed: {failures[str(k)]}" for k in keys if str(k) in failures]
    return {
        "facts": facts,
        "remarks": remarks,
        "shares": {
            state: words.percent(share)
            for state, share in zip(
                shares.get("state", []), shares.get("cell_share", []), strict=True
            )
        },
        "control": control_of(data, row),
    }


def backdrop(data: ReportData) -> dict[str, Any] | None:
    """Where on the map the run's snippets lie: the middle of each bin, and its count."""
    if (density := data.pooled("density")).empty:
        return None
    bins = density.groupby(["umap_1", "umap_2"], as_index=False)["count"].sum()
    size = data.table("density_windows")[["bin_1", "bin_2"]].to_numpy()[0]
    return {"size": size, **{name: column.to_numpy() for name, column in bins.items()}}


def _wells(data: ReportData) -> pd.DataFrame:
    """Those that have a field, with every measure, by plate and place."""
    wells = measured_wells(data).replace([np.inf, -np.inf], np.nan)
    imaged = {key[:2] for key in data.manifest.fields}
    keys = list(zip(wells["plate"], wells["well"], strict=True))
    rows = [row for row, key in enumerate(keys) if key in imaged]
    rows.sort(key=lambda row: (natural_order(keys[row][0]), well_position(keys[row][1]) or (0, 0)))
    return wells.iloc[rows].reset_index(drop=True)


def _places(data: ReportData, wells: pd.DataFrame) -> list[dict[str, Any]]:
    fields = defaultdict(list)
    for key in sorted(data.manifest.fields):
        fields[key[:2]].append(key.field)
    listed = wells[["plate", "well", "name", "short", "excluded", "condition"]].to_dict("records")
    for well in listed:
        row, column = well_position(well["well"]) or (0, 0)
        well.update(row=row, column=column, letters=row_letters(row))
        well.update(fields=fields[well["plate"], well["well"]])
        well.update(is_control=well.pop("condition") == data.control)
    return list(listed)


def _shades(ramp: Colormap, start: float) -> list[str]:
    return [to_hex(ramp(step)) for step in np.linspace(start, 1, _SHADES)]
