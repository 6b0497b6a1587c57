"""Which of a plate map's columns hold the condition, the dose and its unit."""

from typing import NamedTuple

import pandas as pd

from morphoscale.errors import InputError
from morphoscale.sources.plate_maps.doses import DOSE, is_concentration, is_unit
from morphoscale.sources.plate_maps.vocabulary import (
    Role,
    is_plain,
    precedence,
    rank_of,
    role_of,
    substance_of,
)
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.sheets import BLANKS, header_key, set_option
from morphoscale.wording import some


class Columns(NamedTuple):
    """Columns by their headers. A role that no column has is empty."""

    condition: list[str]
    """Empty if the dose's header is all that names the treatment, as in `Taxol (nM)`."""
    dose: str
    further_doses: list[str]
    """Those of a second drug."""
    units: dict[str, str]
    """The column with the unit of each column of doses."""
    exclude: str
    others: list[str]
    """All but the dose, the units and the exclusions."""
    roles: dict[str, Role | None]


def choose_columns(path: str, given: pd.DataFrame, settings: InputSettings) -> Columns:
    roles = {name: _role(name, given[name]) for name in given}

    def having(*wanted: Role | None) -> list[str]:
        return [name for name in roles if roles[name] in wanted]

    doses = sorted(having("dose"), key=precedence)
    if not having("treatment") and len(doses) > 1 and not is_plain(doses[0]):
        raise InputError(
            f"{path} has doses in {some(doses)}, and no column that names the treatment. Give "
            "each well its drug and dose in the columns condition and dose."
        )
    units = _pair_units(path, doses, having("unit"))
    dose, exclude = next(iter(doses), ""), next(iter(having("exclude")), "")
    others = [name for name in given if name not in (dose, exclude, *units.values())]
    usual = sorted(having("treatment"), key=precedence)[:1]
    if settings.condition_columns:
        condition = _named(path, others, settings)
    elif usual or (substance_of(dose) and not is_plain(dose)):
        condition = usual
    else:
        condition = [*having("factor")[:1], *having(None)] or others * (not dose)
        # A dose alone is a series of one drug, unless a remark may be what names the drugs.
        if len(condition) > 1 or not (condition or (dose and not having("remark"))):
            raise _no_condition(path, "condition", others)
    return Columns(condition, dose, doses[1:], units, exclude, others, roles)


def _role(name: str, values: pd.Series) -> Role | None:
    """A header's role, checked against what stands below it."""
    role, filled = role_of(name), values[~values.str.lower().isin(BLANKS)].drop_duplicates()
    if role in (None, "dose") and filled.map(is_unit).all() and filled.map(is_concentration).any():
        return "unit"
    units = filled.str.extract(DOSE)[1]
    if role is None and units.notna().all() and units.map(is_concentration).any():
        return "dose"
    # "Dose level" heads low and high, and "Dose response" may stand above the names of drugs.
    is_worded = role == "dose" and not is_plain(name) and len(filled) and units.isna().all()
    return "treatment" if is_worded else role


def _pair_units(path: str, doses: list[str], units: list[str]) -> dict[str, str]:
    pairs = {}
    for dose in doses:
        fitting = [unit for unit in units if rank_of(unit) == rank_of(dose)]
        fitting = fitting or units * (len(units) == 1 and not rank_of(units[0]))
        # `Conc unit` is more surely the dose's than `Unit`.
        fitting = [unit for unit in fitting if header_key(dose) in header_key(unit)] or fitting
        if len(fitting) > 1:
            raise InputError(
                f"{path}: the unit of {dose} could be in {' or '.join(fitting)}. Name the right "
                f'column "{dose} unit".'
            )
        if fitting:
            pairs[dose] = fitting[0]
    return pairs


def _named(path: str, names: list[str], settings: InputSettings) -> list[str]:
    keys = {header_key(name): name for name in names}
    if missing := [name for name in settings.condition_columns if header_key(name) not in keys]:
        raise _no_condition(path, " or ".join(missing), names)
    return [keys[header_key(name)] for name in settings.condition_columns]


def _no_condition(path: str, wanted: str, names: list[str]) -> InputError:
    return InputError(
        f"{path} has no column {wanted}; beside the well it has: {some(names, 12) or 'none'}. "
        + (f"Add one, or name those that make it: {remedy(names[:1])}." if names else "Add one.")
    )


def remedy(names: list[str]) -> str:
    """The option that makes these columns the condition."""
    return set_option("input.condition_columns", names)
