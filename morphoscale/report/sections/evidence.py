"""The evidence beside the hits: effects, states, dose response, Z' and similarity."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from morphoscale.design.plate_design import qualified
from morphoscale.keys import TREATMENT, WELL
from morphoscale.report import alt, style, words
from morphoscale.report.blocks import Cell, Chart, Section, Table, present
from morphoscale.report.data import ReportData
from morphoscale.report.sections.pairs import draw_pairs, pair_matrix, pair_range

MOST_LISTED, MOST_CURVES, MOST_COMPARED = 24, 8, 12


def evidence(data: ReportData) -> Section:
    parts = _effects, _dose_curves, _dose_table, _z_prime, _similarity
    return Section("Evidence", present(*(part(data) for part in parts)))


def _effects(data: ReportData) -> Chart | None:
    wells, hits = data.table("well_scores"), data.rows("hit_details", MOST_LISTED)
    if hits.empty or hits["effect"].isna().all():
        return None
    wells = data.labelled(wells, MOST_LISTED)
    keys = TREATMENT
    if "comparison" in hits:
        keys, (wells, hits) = [*TREATMENT, "comparison"], _by_comparison(wells, hits)
    effects = hits[[*keys, "label", "effect", "effect_low", "effect_high", "hit"]]
    return Chart(
        "Effects, well by well",
        "Each ring is one well's distance from its plate's controls. The dot is the condition's "
        "effect, less what noise adds to any distance, with its 95% interval."
        + data.limit(MOST_LISTED),
        shows="Effects in SD of control wells: " + alt.listed(effects["label"], effects["effect"]),
        draw=partial(_draw_effects, effects, wells[["label", "distance"]]),
        numbers=wells[[*keys, *WELL, "distance"]].merge(effects, how="left", on=keys),
    )


def _by_comparison(*tables: pd.DataFrame) -> list[pd.DataFrame]:
    """With a label for each stratum and contrast of a condition."""
    both = pd.concat([table[["label", "comparison"]] for table in tables]).drop_duplicates()
    both = both.sort_values(["label", "comparison"], ignore_index=True).head(2 * MOST_LISTED)
    labels = qualified(both["label"].astype(str), both)
    both["own"] = pd.Categorical(labels, labels.unique())
    return [
        table.merge(both).drop(columns="label").rename(columns={"own": "label"}) for table in tables
    ]


def _qualified(data: ReportData, name: str, column: str) -> pd.DataFrame:
    table = data.table(name)
    return table.assign(**{column: qualified(table[column], table)}) if len(table) else table


def _draw_effects(effects: pd.DataFrame, wells: pd.DataFrame) -> Figure:
    labels = style.labels_of(wells)
    legend = {
        "hit": style.key(style.ACCENT, marker="o"),
        "not a hit": style.key(style.FAINT, marker="o"),
        "one well": style.key(style.MUTED, marker="o", markerfacecolor="none", linestyle=""),
    }
    figure, (ax,) = style.panels(
        1, 0.3 * len(labels) + 0.2, left_in=style.margin_for(labels), legend=legend
    )
    rows, colours = effects["label"].cat.codes, np.where(effects["hit"], style.ACCENT, style.FAINT)
    style.dots(
        ax, rows - 0.1, effects["effect"], effects["effect_low"], effects["effect_high"], colours
    )
    below = wells["label"].cat.codes + 0.18
    ax.plot(wells["distance"], below, "o", color=style.MUTED, mfc="none", markeredgewidth=0.7)
    style.name_rows(ax, labels)
    ax.set(xlim=(0, None), xlabel="distance from the control (SD of control wells)")
    return figure


def _dose_curves(data: ReportData) -> Chart | None:
    curves, points = (_qualified(data, n, "condition") for n in ("dose_response", "dose_points"))
    if points.empty:
        return None
    drawn = curves[curves["condition"].isin(points["condition"])]
    shown = drawn.sort_values(["status", "ec50"]).head(MOST_CURVES)
    points = points[points["condition"].isin(shown["condition"])]
    more = f" Shown: {len(shown)} of {len(drawn)}, most potent first." * (len(drawn) > len(shown))
    return Chart(
        "Dose response",
        "Each dot is a well, measured along the direction in which the compound moves the cells. "
        "The vertical line is the EC50, and the band its 95% interval." + more,
        shows="Response against dose, with the EC50s "
        + alt.listed(shown["condition"], shown["ec50"]),
        draw=partial(_draw_doses, shown, points),
        numbers=points,
    )


def _draw_doses(curves: pd.DataFrame, points: pd.DataFrame) -> Figure:
    figure, axes = style.panels(len(curves), 2.1, widest_in=4.6)
    for ax, (_, curve) in zip(axes, curves.iterrows(), strict=True):
        _draw_dose(ax, curve, points[points["condition"] == curve["condition"]])
    axes[0].set_ylabel("response (SD of control wells)")
    return figure


def _draw_dose(ax: Axes, curve: pd.Series, wells: pd.DataFrame) -> None:
    """The axis is in decades, with dose 0 set apart on the left."""
    dosed = wells["dose"] > 0
    decades = np.log10(wells.loc[dosed, "dose"])
    first, last = int(np.floor(decades.min())), int(np.ceil(decades.max()))
    ax.plot(decades, wells.loc[dosed, "response"], "o", color=style.ACCENT, alpha=0.75)
    controls = wells.loc[~dosed, "response"]
    ax.plot(np.full(len(controls), first - 0.7), controls, "o", color=style.FAINT)
    if curve["status"] == "fit":
        x = np.linspace(first, last, 60)
        share = 1 / (1 + (curve["ec50"] / 10**x) ** curve["hill_slope"])
        ax.plot(x, curve["bottom"] + (curve["top"] - curve["bottom"]) * share, color=style.INK)
        bounds = np.clip([curve["low"], curve["high"]], 10.0**first, 10.0**last)
        ax.axvspan(*np.log10(bounds), color=style.ACCENT, alpha=0.1, linewidth=0)
        ax.axvline(np.log10(curve["ec50"]), color=style.ACCENT, linewidth=0.8)
    ticks = range(first, last + 1, 1 + (last - first) // 4)
    ax.set_xticks([first - 0.7, *ticks], ["0", *(f"{10.0**tick:g}" for tick in ticks)])
    unit = f" ({words.label(curve['dose_unit'])})" if curve["dose_unit"] else ""
    fit = "" if curve["status"] == "fit" else ": no fit"
    ax.set(title=words.label(curve["condition"]) + fit, xlabel=f"dose{unit}")


def _dose_table(data: ReportData) -> Table | None:
    curves = _qualified(data, "dose_response", "condition")
    if curves.empty:
        return None
    rows = [
        [
            Cell(curve.condition, remark=curve.reason),
            Cell(str(curve.n_doses), curve.n_doses),
            Cell(
                f"{words.number(curve.ec50, 2)} {curve.dose_unit}"
                if curve.status == "fit"
                else "no fit",
                curve.ec50,
                remark=words.interval(curve.low, curve.high),
            ),
            Cell(words.number(curve.hill_slope, 2), curve.hill_slope),
            Cell(words.p_value(curve.trend_q), curve.trend_q),
        ]
        for curve in curves.assign(trend_q=curves.get("trend_q", np.nan)).itertuples()
    ]
    return Table(
        "EC50",
        "The dose that gives half of the greatest response, with its 95% interval. The trend "
        "is a test of the whole series, which can find what no single dose shows.",
        columns=["Condition", "Doses", "EC50", "Hill slope", "Trend (q)"],
        rows=rows,
        numbers=curves,
    )


def _z_prime(data: ReportData) -> Table | None:
    table = _qualified(data, "z_prime", "plate")
    if table.empty:
        return None
    rows = [
        [
            Cell(plate.plate, remark=plate.reason),
            Cell(str(plate.n_controls), plate.n_controls),
            Cell(str(plate.n_positives), plate.n_positives),
            Cell(words.number(plate.z_prime, 2), plate.z_prime),
        ]
        for plate in table.itertuples()
    ]
    return Table(
        "Assay window (Z\N{PRIME})",
        "Above 0.5, single wells of the two controls are easy to tell apart; below 0 they overlap.",
        columns=["Plate", "Control wells", "Positive control wells", "Z\N{PRIME}"],
        rows=rows,
        numbers=table,
    )


def _similarity(data: ReportData) -> Chart | None:
    table = data.table("similarity")
    if table.empty:
        return None
    matrix = pair_matrix(data, table, "similarity", MOST_COMPARED + 1)
    matrix = matrix.dropna(how="all").dropna(how="all", axis=1)
    if matrix.empty:
        return None
    return Chart(
        "Which hits resemble each other",
        "Near 1, two hits change cells in the same way; near 0, in unrelated ways; near -1, in "
        "opposite ways. Each hit is compared with its ten nearest." + data.limit(MOST_COMPARED + 1),
        shows=f"A matrix of similarities, {pair_range(matrix)}",
        draw=partial(draw_pairs, matrix, "cosine similarity"),
        numbers=table,
        folded=len(matrix) < 3,
    )
