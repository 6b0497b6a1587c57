"""What the tables amount to, in sentences."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from morphoscale.analysis.states.kinetic_tables import MARKOV_TOLERANCE
from morphoscale.analysis.states.state_model import StateModel
from morphoscale.design.plate_design import (
    Group,
)
from morphoscale.dynamics.hmm.choice import DISTINCT
from morphoscale.dynamics.memory import MIN_EXCESS, MIN_TRACKS, MIN_WELLS
from morphoscale.keys import POOLED, TREATMENT
from morphoscale.wording import counted, quoted, some

LEAST_COVERAGE, WIDEST_COVERAGE_GAP = 0.5, 0.2
MOSTLY_LASTING = 0.85
MOST_UNLIKE = 0.1
"""The share of cells that may fit none of a reference's states."""
NO_DWELL = {
    "continuum": "continuum",
    "lasting": "no switching",
    "fleeting": "unresolved",
    "untested": "too few steps",
}
"""The findings that rule out dwell times, and the `status` that each gives them."""

_ORIGINS = {
    "switching": "those of a hidden Markov model over each cell's frames",
    "lasting": "kinds of cell that look clearly different",
    "fleeting": "kinds of appearance that are clearly different",
    "continuum": "regions of a continuum, whose borders are arbitrary",
    "untested": "groups of cells that look alike",
    "peaks": "density peaks of the map, grouped by how cells move between them",
    "microstates": "regions that cells are slow to leave, with no dip in density between them, "
    "so they may be parts of a continuum",
    "density": "dense regions of the map, since too few cells were followed for two snippets",
}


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
    excess = f"{memory['excess']:.2f} higher" if memory["excess"] >= MIN_EXCESS else "no higher"
    evidence = (
        f"The correlation between a cell's features {counted(memory['lag_frames'], 'frame')} apart "
        f"is {excess} than with time shuffled within its track. "
    )
    if n_wells >= MIN_WELLS:
        evidence += (
            f"Over {n_wells} wells, the 95% interval of the difference is {memory['low']:z.2f} to "
            f"{memory['high']:z.2f}."
        )
    else:
        evidence += f"With fewer than {MIN_WELLS} wells, this describes only the cells imaged."
    if memory["beats_null"]:
        return Verdict("dynamics", True, f"The dynamics beat the null. {evidence}")
    sentence = (
        f"The dynamics do not beat the null. {evidence} Lasting differences between cells, a "
        "common trend and noise can explain the map, so no switching rates are given."
    )
    return Verdict("dynamics", False, sentence)


def judge_states(
    tables: Mapping[str, pd.DataFrame], model: StateModel, dynamics: Verdict, length: int
) -> list[Verdict]:
    causes = _causes(tables["states"], tables["state_checks"])
    metastable = _no_switching(tables, model) or _metastability(tables, dynamics, length)
    if causes and metastable.passed:
        sentence = "Cells switch between the states, but these may be artefacts, as said above."
        metastable = Verdict("metastable", False, sentence)
    has_rates = dynamics.passed is not False and len(model.states) > 1
    return [
        _origin(tables, model, causes),
        metastable,
        _markov(tables["chapman_kolmogorov"], has_rates and model.basis not in NO_DWELL, length),
        *_steadiness(tables["period_rates"]),
        _coverage(tables["coverage"], length),
    ]


def _origin(tables: Mapping[str, pd.DataFrame], model: StateModel, causes: str) -> Verdict:
    table = tables["states"]
    sentence = f"There are {len(table)} states: {_ORIGINS[model.basis]}."
    if model.inherited:
        sentence = f"There are {len(table)} states: those of the reference run."
    if len(table) == 1:
        sentence = "The cells form one state. To cut it into more, set states.count."
    for name in table.loc[table["tracks_end"], "name"]:
        sentence += f' Tracks end in "{name}": its cells are soon lost, as dying cells are.'
    passed = None if model.basis in ("density", "untested", "continuum") else True
    if (wells := tables.get("state_novelty")) is not None:
        share = wells["n_unlike"].sum() / wells["n_cells"].sum()
        sentence += f" {share:.1%} of cells fit none of them, where 1% would by chance."
        passed = False if share > MOST_UNLIKE else passed
    return Verdict("states", False if causes else passed, sentence + causes)


def _causes(states: pd.DataFrame, checks: pd.DataFrame) -> str:
    found = checks[checks["explains"]].merge(states[["state", "name"]])
    return "".join(
        f' "{name}" may be an artefact: it goes with '
        + some(f"{row.cause} ({row.explained:.0%})" for row in rows.itertuples())
        + "."
        for name, rows in found.groupby("name", sort=False)
    )


def _no_switching(tables: Mapping[str, pd.DataFrame], model: StateModel) -> Verdict | None:
    if model.basis == "untested":
        sentence = "Too few cells were followed to tell states from a continuum."
        return Verdict("metastable", None, sentence)
    if model.basis not in NO_DWELL:
        return None
    sentence = {
        "lasting": "The states are lasting differences between cells: hardly any cell switches.",
        "fleeting": "The states are not metastable: cells forget them from one frame to the next.",
        "continuum": "The cells form a continuum: no distinct states foretell held-out "
        f"{tables['state_counts']['held_out'].iloc[0]} better than a model with memory alone.",
    }[model.basis]
    if model.basis == "continuum":
        axis = tables["state_axes"].iloc[0]
        sentence += (
            f" Its main axis is {axis['description'] or 'no feature in particular'}. "
            f"{axis['lasting_share']:.0%} of the variance along it lies between lineages."
        )
        if axis["lasting_share"] > MOSTLY_LASTING:
            sentence += " So these are lasting differences between cells, and not switching."
    return Verdict("metastable", False, f"{sentence} No dwell times are given.")


def _metastability(tables: Mapping[str, pd.DataFrame], dynamics: Verdict, length: int) -> Verdict:
    table = tables["states"]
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
    brief = tested[tested["stay"] <= tested["stay_by_chance"]]
    if len(brief) < len(tested):
        tested = tested.drop(brief.index)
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
    if len(brief):
        sentence += f" Stays in {quoted(brief['name'])} are shorter than that."
    if (counts := tables.get("state_counts")) is not None:
        if counts["separation"].max() < DISTINCT and len(table) == counts["n_states"].max():
            sentence = "Cells switch, but two of the states hardly differ. Lower states.count."
            return Verdict("metastable", False, sentence)
        sentence += f" They foretell held-out {counts['held_out'][0]} better than memory alone."
    return Verdict("metastable", True, sentence)


def _markov(test: pd.DataFrame, has_rates: bool, length: int) -> Verdict:
    lag = test["lag_frames"].min()
    test = test[(test["lag_frames"] > lag) & (test["condition"] != POOLED)]
    if test.empty or not has_rates:
        sentence = (
            "The Chapman-Kolmogorov test gives no verdict: it needs two states that cells switch "
            f"between, and enough cells followed for {3 * length} frames."
        )
        return Verdict("markov", None, sentence)
    failed = test[~test["agrees"]].drop_duplicates(TREATMENT)
    if failed.empty:
        sentence = (
            f"The Chapman-Kolmogorov test is passed: transitions over {counted(lag, 'frame')} "
            f"predict those over up to {test['lag_frames'].max()} within {MARKOV_TOLERANCE}, or "
            "within their noise."
        )
        return Verdict("markov", True, sentence)
    sentence = (
        f"The Chapman-Kolmogorov test fails in {quoted(_group_names(failed))}: a cell's future "
        "depends on more than its state, so rates and dwell times are averages over unlike cells."
    )
    return Verdict("markov", False, sentence)


def _steadiness(rates: pd.DataFrame) -> list[Verdict]:
    tested = rates[rates["q_value"].notna() & (rates["condition"] != POOLED)]
    if tested.empty:
        return []
    if (changing := tested[tested["changes"]].drop_duplicates(TREATMENT)).empty:
        return [Verdict("rates", True, "No rate is seen to change in the course of the movie.")]
    sentence = (
        f"Rates change in the course of the movie in {quoted(_group_names(changing))}. Rates and "
        "dwell times are averages over it; period_rates.csv has each period's."
    )
    return [Verdict("rates", False, sentence)]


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
            ". The map and the hits favour cells that are easy to track; a shorter embed.length "
            "includes more."
        )
        return Verdict("coverage", False, sentence)
    return Verdict("coverage", True, f"{sentence}.")


def _range(shares: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{share:.0%}" for share in (shares.min(), shares.max())))


def _group_names(table: pd.DataFrame) -> list[str]:
    return [str(Group(row.condition, row.dose, [])) for row in table.itertuples()]
