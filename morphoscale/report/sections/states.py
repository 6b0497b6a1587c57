"""The states: where they lie, what their cells look like, and how common they are."""

from collections.abc import Mapping
from functools import partial
from string import ascii_uppercase
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from morphoscale.keys import TREATMENT, WELL
from morphoscale.report import alt, style, words
from morphoscale.report.blocks import Chart, Gallery, Section, StateCard, StateCards, present
from morphoscale.report.data import Picture, ReportData
from morphoscale.report.sections.atlas import POSITION, Backdrop
from morphoscale.report.sections.state_evidence import state_evidence
from morphoscale.report.units import in_percent
from morphoscale.wording import counted

MOST_LISTED = 24


def states(data: ReportData) -> Section:
    if not data.states:
        return Section("States", [])
    blocks = present(
        _cards(data), *state_evidence(data), _shares(data), _map(data), _landmarks(data)
    )
    length = counted(data.length or 1, "frame")
    intro = (
        f"{data.table('verdicts').set_index('topic')['sentence']['states']} Each keeps its colour "
        f"throughout this report. A snippet is one cell followed for {length}, and has the state "
        "in which it ends."
    )
    return Section("States", blocks, intro=intro)


def _cards(data: ReportData) -> StateCards:
    cards = [
        StateCard(
            state.state,
            state.name,
            style.state_colour(state.state),
            words.upper(state.description.replace("; ", ", ")),
            _summary(state, data),
            list(data.state_features(state.state)[["description", "difference_sd"]].to_numpy()),
            data.pictures.states.get(state.state, []),
            in_view=2 if data.has_images and (data.length or 1) > 2 else 4,
        )
        for state in data.table("states").itertuples()
    ]
    example = (
        f"Each strip follows one cell for up to {data.duration((data.length or 1) - 1)}, with "
        "its path in yellow"
        if data.has_images
        else "Each square is one cell's path, all at one scale"
    )
    return StateCards(
        "What each state looks like",
        f"{example}. The bars show how the state differs from the other cells, in standard "
        "deviations. The cells shown are the closest to their state's mean in these features.",
        cards=cards,
        numbers=data.table("state_features"),
    )


def _summary(state: Any, data: ReportData) -> str:
    summary = f"{words.percent(state.share)} of cells."
    if state.tracks_end:
        return f"{summary} Tracks end here, as those of dying cells do."
    if pd.isna(state.stay) or len(data.states) == 1:
        return summary
    stay, chance = words.percent(state.stay), words.percent(state.stay_by_chance)
    later = data.duration(data.length or 1)
    return f"{summary} After {later}, {stay} are still in it ({chance} by chance)."


def _shares(data: ReportData) -> Chart | None:
    wells = data.table("well_states").merge(data.wells[[*WELL, *TREATMENT]], on=WELL)
    if len(data.conditions) < 2 or len(data.states) < 2:
        return None
    # Format 1 counts only snippets.
    counts = wells.assign(share=wells.get("n_cells", wells["n_snippets"]))
    shares = counts.groupby([*TREATMENT, "state"], dropna=False, as_index=False)["share"].sum()
    shares["share"] /= shares.groupby(TREATMENT, dropna=False)["share"].transform("sum")
    table = data.labelled(shares, MOST_LISTED)
    return Chart(
        "States by condition",
        "Each bar divides a condition's cells among the states." + data.limit(MOST_LISTED),
        shows="Stacked bars. The commonest state is, in "
        + alt.largest(
            table["label"], table["state"].map(data.states), table["share"], words.percent
        ),
        draw=partial(_draw_shares, table, data.states),
        numbers=in_percent(shares, "share"),
    )


def _draw_shares(table: pd.DataFrame, states: Mapping[int, str]) -> Figure:
    labels = style.labels_of(table)
    figure, (ax,) = style.panels(
        1,
        0.3 * len(labels),
        left_in=style.margin_for(labels),
        legend=style.state_keys(states),
    )
    table = table.dropna(subset="share")
    rows, share = table["label"].cat.codes, table["share"]
    starts = share.groupby(rows).cumsum() - share
    colours = table["state"].map(style.state_colour)
    ax.barh(rows, share, 0.8, starts, color=colours, edgecolor="white")
    for row, start, width, colour in zip(rows, starts, share, colours, strict=True):
        if width > 0.09:
            centred = {"ha": "center", "va": "center_baseline", "color": style.ink_on(colour)}
            ax.text(start + width / 2, row, words.percent(width), centred)
    style.name_rows(ax, labels)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlim=(0, 1), xlabel="share of cells")
    return figure


def _map(data: ReportData) -> Chart:
    landmarks = [(x, y) for _, x, y in data.pictures.landmarks]
    return Chart(
        "The map of snippets",
        "Snippets that are alike lie close together. The colour is the commonest state there, and "
        "deeper means more snippets. The axes have no units, and the gaps between islands mean "
        "little. Letters mark the cells shown below.",
        shows="A map coloured by state. The states' shares of cells are "
        + alt.listed(data.states.values(), data.table("states")["share"], words.percent),
        draw=partial(_draw_map, Backdrop.of(data), data.states, landmarks),
        numbers=data.table("microstates")[["microstate", "state", *POSITION, "n_snippets"]],
    )


def _draw_map(
    backdrop: Backdrop, states: Mapping[int, str], landmarks: list[tuple[float, float]]
) -> Figure:
    legend = style.state_keys(states)
    figure, (left, right) = style.panels(
        2, 3.5, left_in=0.3, gap_in=0.45, below_in=0.25, legend=legend
    )
    backdrop.paint_all(left)
    backdrop.number_states(left, 18)
    backdrop.paint_all(right, 0.55)
    for letter, (x, y) in zip(ascii_uppercase, landmarks, strict=False):
        style.badge(right, x, y, letter, style.INK)
    left.set_title("States")
    right.set_title("Cells from across the map")
    return figure


def _landmarks(data: ReportData) -> Gallery | None:
    pictures = [
        Picture(picture.jpeg, f"{letter} \N{MIDDLE DOT} {picture.caption}")
        for letter, (picture, _, _) in zip(ascii_uppercase, data.pictures.landmarks, strict=False)
    ]
    if not pictures:
        return None
    return Gallery(
        "Cells from across the map",
        "One snippet from each lettered place, in the colour of its state. The places are chosen "
        "to be far apart, so they include rare kinds of cell and faults of segmentation.",
        pictures=pictures,
        shows="One cell, frame by frame" if data.has_images else "One cell's path",
        columns=2 if data.has_images and (data.length or 1) > 2 else 4,
    )
