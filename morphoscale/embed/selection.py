"""Which columns of the cell table `embed.features` stands for."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from morphoscale.errors import InputError
from morphoscale.features.names import PAPER_FEATURES
from morphoscale.latent.names import code_kind
from morphoscale.track.names import MOTION


def select_features(wanted: Sequence[str], appearance: Sequence[str]) -> dict[str, int]:
    """The `wanted` columns in the table's order, each with the earlier frames that it reads."""
    lags = dict.fromkeys(appearance, 0) | MOTION
    codes = [name for name in appearance if code_kind(name)]
    measured = [name for name in appearance if not code_kind(name)]
    groups = {"appearance": measured, "motion": list(MOTION), "paper": PAPER_FEATURES}
    groups |= {"codes": codes} if codes else {}
    chosen: set[str] = set()
    for entry in wanted:
        matches = [name for name in lags if name == entry or fnmatchcase(name, entry)]
        chosen.update(groups.get(entry, matches or [entry]))
    if unknown := sorted(chosen - set(lags)):
        raise InputError(_unknown(f'there is no feature "{unknown[0]}"', list(lags)))
    if not chosen:
        raise InputError(_unknown("these cells have no features of appearance", list(lags)))
    return {name: lag for name, lag in lags.items() if name in chosen}


def _unknown(problem: str, names: list[str]) -> str:
    listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    return (
        f"embed.features: {problem}. Choose among {listed} "
        "(for a table of tracks, name its columns in table.features first)."
    )
