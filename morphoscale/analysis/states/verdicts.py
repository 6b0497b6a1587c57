"""What the tables amount to, in sentences."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from morphoscale.analysis.states.kinetic_tables import MARKOV_TOLERANCE
from morphoscale.design.plate_design import (
    Group,
)
from morphoscale.dynamics.memory import MIN_TRACKS, MIN_WELLS
from morphoscale.dynamics.states import States
from morphoscale.keys import POOLED
from morphoscale.wording import counted, quoted

LEAST_COVERAGE, WIDEST_COVERAGE_GAP = 0.5, 0.2


class Verdict(NamedTuple):
    topic: str
    passed: bool | None
    """None if the data allow no test."""
    sentence: str


def verdict_table(verdicts: Iterable[Verdict]) -> pd.DataFrame:
    return pd.DataFrame(verdicts).astype({"passed": "boolean"})


def judge_dynamics(tables: Mapping[str, pd.DataFrame]) -> Verdict:
    """From the whole run's first row of `memory`: the shortest lag with no shared raw frame."""
    memory, n_wells = tables["memory"].iloc[0], tables["coverage"].iloc[0]["n_wells"]
    if memory["n_tracks"] < MIN_TRACKS and not memory["beats_null"]:
        sentence = (
            f"Too few tracks ({memory['n_tracks']}) are long enough, and vary enough, to test "
            "their dynamics against shuffled time."
        )
        return Verdict("dynamics", None, sentence)
    evidence = (
        f"a cell's features {counted(memory['lag_frames'], 'frame')} apart correlate by "
        f"{memory['observed']:z.2f}, against {memory['shuffled']:z.2f} with time shuffled within "
        "its track. "
    )
    if n_wells >= MIN_WELLS:
        evidence += (
            f"Over {n_wells} wells, the 95% interval of the difference is {memory['low']:z.2f} to "
            f"{memory['high']:z.2f}."
        )
    else:
        evidence += f"With fewer than {MIN_WELLS} wells, this describes only the cells imaged."
    if memory["beats_null"]:
        return Verdict("dynamics", True, f"The dynamics beat the null: {evidence}")
    sentence = (
        f"The dynamics do not beat the null: {evidence} Lasting differences between cells, a "
        "common trend and noise can explain the map, so no switching rates are given."
    )
    return Verdict("dynamics", False, sentence)


def judge_states(
    tables: Mapping[str, pd.DataFrame], states: States, dynamics: Verdict, length: int
) -> list[Verdict]:
    return [
        _origin(tables["states"], states, length),
        _metastability(tables["states"], dynamics, length),
        _markov(tables["chapman_kolmogorov"], len(tables["states"]), dynamics, length),
        _coverage(tables["coverage"], length),
    ]


def _origin(table: pd.DataFrame, states: States, length: int) -> Verdict:
    how = {
        "peaks": "density peaks of the map, grouped by how cells move between them",
        "microstates": "regions that cells are slow to leave, with no dip in density between "
        "them, so they may be parts of a continuum",
        "density": f"dense regions of the map, since too few cells were followed for the "
        f"{2 * length} frames that a transition takes",
        "reference": "those of the reference run",
    }[states.basis]
    sentence = f"There are {len(table)} states: {how}."
    if len(table) == 1:
        sentence = "The cells form one state. To cut it into more, set states.count."
    for name in table.loc[table["tracks_end"], "name"]:
        sentence += f' Tracks end in "{name}": its cells are soon lost, as dying cells are.'
    return Verdict("states", None if states.basis == "density" else True, sentence)


def _metastability(table: pd.DataFrame, dynamics: Verdict, length: int) -> Verdict:
    tested = table[table["stay"].notna() & ~table["tracks_end"]]
    later = f"{counted(length, 'frame')} later"
    if len(table) == 1:
        return Verdict("metastable", False, "No metastable states were found.")
    if len(tested) < 2:
        sentence = f"Too few cells were seen again {later} to tell whether states are metastable."
        return Verdict("metastable", None, sentence)
    if not tested["metastable"].all():
        fleeting = tested[~tested["metastable"]]
        which = "The states are" if len(fleeting) == len(tested) else "Some states are"
        sentence = (
            f"{which} not metastable: cells in {quoted(fleeting['name'])} have mostly forgotten "
            f"it {later}. Read these as kinds of appearance, or merge them."
        )
        return Verdict("metastable", False, sentence)
    stays = f"{_range(tested['stay'])} of cells are in the same state {later}"
    if dynamics.passed is False:
        sentence = (
            f"The states are not shown to be metastable: {stays}, but with no dynamics they are "
            "lasting differences or stages of a common trend."
        )
        return Verdict("metastable", False, sentence)
    if dynamics.passed is None:
        sentence = f"{stays}, but the states may be no more than lasting differences between cells."
        return Verdict("metastable", None, sentence)
    chance = _range(tested["stay_by_chance"])
    sentence = f"The states are metastable: {stays}, against {chance} by chance."
    return Verdict("metastable", True, sentence)


def _markov(test: pd.DataFrame, n_states: int, dynamics: Verdict, length: int) -> Verdict:
    test = test[(test["lag_frames"] > length) & (test["condition"] != POOLED)]
    if test.empty or n_states == 1 or dynamics.passed is False:
        sentence = (
            "The Chapman-Kolmogorov test gives no verdict: it needs dynamics, two states, and "
            f"enough cells followed for {3 * length} frames."
        )
        return Verdict("markov", None, sentence)
    failed = test[~test["agrees"]].drop_duplicates(["condition", "dose"])
    if failed.empty:
        sentence = (
            f"The Chapman-Kolmogorov test is passed: transitions over {counted(length, 'frame')} "
            f"predict those over up to {test['lag_frames'].max()} within {MARKOV_TOLERANCE}, or "
            "within their noise."
        )
        return Verdict("markov", True, sentence)
    sentence = (
        f"The Chapman-Kolmogorov test fails in {quoted(_group_names(failed))}: a cell's future "
        "depends on more than its state, so rates and dwell times are averages over unlike cells."
    )
    return Verdict("markov", False, sentence)


def _coverage(table: pd.DataFrame, length: int) -> Verdict:
    pooled, conditions = table["share"].iloc[0], table.iloc[1:].fillna({"share": 0})
    sentence = (
        f"{pooled:.0%} of cells have the {counted(length, 'frame')} of history that a snippet needs"
    )
    lowest = conditions.nsmallest(1, "share")
    uneven = conditions["share"].max() - conditions["share"].min() > WIDEST_COVERAGE_GAP
    if uneven:
        sentence += f", and {_range(lowest['share'])} in {quoted(_group_names(lowest))}"
    if uneven or pooled < LEAST_COVERAGE:
        sentence += (
            ". The results favour cells that are easy to track; a shorter embed.length includes "
            "more."
        )
        return Verdict("coverage", False, sentence)
    return Verdict("coverage", True, f"{sentence}.")


def _range(shares: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{share:.0%}" for share in (shares.min(), shares.max())))


def _group_names(table: pd.DataFrame) -> list[str]:
    return [str(Group(row.condition, row.dose, [])) for row in table.itertuples()]
