"""What gives cells their states. It is JSON, which a later run can take as its reference."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from morphoscale.analysis.cell_tables import column_of, usable
from morphoscale.analysis.states.looks import Looks, lineage_columns, read_lineages
from morphoscale.arrays import Floats, Ints
from morphoscale.dynamics.hmm.choice import Finding
from morphoscale.dynamics.hmm.model import HiddenMarkovModel
from morphoscale.dynamics.states import Basis
from morphoscale.embed.saved import from_arrays, to_arrays
from morphoscale.embed.scaling import Scaling
from morphoscale.errors import InputError

_NO_STATE = {
    "state": 0,
    "state_probability": np.float32("nan"),
    "fits_no_state": False,
    "link_doubted": False,
}
STATE_COLUMNS = list(_NO_STATE)


@dataclass(frozen=True)
class HiddenStates:
    looks: Looks
    model: HiddenMarkovModel
    reach: float
    """99% of the cells that it was fitted on are within this squared distance of a state."""

    def as_json(self) -> dict[str, Any]:
        return {name: array.tolist() for name, array in to_arrays(self).items()}


class StateModel(BaseModel):
    numbers: list[int]
    """The state that the user sees, for each hidden state or else for each microstate."""
    hidden: dict[str, Any] | None = None
    """`HiddenStates.as_json`; None for the paper's states."""
    basis: Finding | Basis = "peaks"
    inherited: bool = False
    names: dict[int, str] = {}
    core: list[bool] = []
    """Of the paper's states, as is `dead_end`: the microstates that clearly belong to theirs."""
    dead_end: int | None = None

    @cached_property
    def hidden_states(self) -> HiddenStates | None:
        arrays = {name: np.array(value) for name, value in (self.hidden or {}).items()}
        return from_arrays(HiddenStates, arrays) if arrays else None

    @property
    def states(self) -> Ints:
        return np.unique(self.numbers)

    def columns(self, scaling: Scaling) -> list[str]:
        """Those that `label` reads."""
        return lineage_columns(scaling) if self.hidden else ["microstate"]

    def label(self, table: pd.DataFrame, scaling: Scaling) -> pd.DataFrame:
        """`frame`, `label` and the `STATE_COLUMNS`, for one field's cells."""
        if not (hidden := self.hidden_states):
            microstates = column_of(table, "microstate", -1).astype(int)
            return _labelled(table, state=np.array([*self.numbers, 0], np.int64)[microstates])
        cells = hidden.looks.of(read_lineages(table, hidden.looks.features, scaling))
        whole = usable(table)
        chances = self._merged(hidden.model.probabilities(cells))
        far = hidden.model.distances(cells.looks).min(axis=0) > hidden.reach
        return _labelled(
            table,
            state=np.where(whole, self.states[chances.argmax(axis=0)], 0),
            state_probability=np.where(whole, chances.max(axis=0), np.nan).astype(np.float32),
            fits_no_state=far & cells.seen,
            link_doubted=(cells.parent < 0) & (table["parent_frame"].to_numpy() >= 0),
        )

    def merged(self, groups: Iterable[tuple[int, ...]]) -> Self:
        """Each group of states as one, under its lowest number."""
        numbers, dead_end = np.array(self.numbers), self.dead_end
        for group in groups:
            self._require("merge", group)
            numbers = np.where(np.isin(numbers, group), min(group), numbers)
            dead_end = None if dead_end in group else dead_end
        return self.model_copy(update={"numbers": numbers.tolist(), "dead_end": dead_end})

    def named(self, names: Mapping[int, str]) -> dict[int, str]:
        self._require("names", names)
        given = {**self.names, **names}
        return {state: given.get(state, f"state {state}") for state in self.states.tolist()}

    def _merged(self, chances: Floats) -> Floats:
        return np.asarray((self.states[:, None] == self.numbers) @ chances)

    def _require(self, key: str, wanted: Iterable[int]) -> None:
        if missing := set(wanted).difference(self.numbers):
            raise InputError(
                f"states.{key} names state {min(missing)}, but the states are numbered "
                f"{', '.join(map(str, self.states))}. Correct it, or set states.count."
            )


def no_states(table: pd.DataFrame) -> pd.DataFrame:
    return _labelled(table)


def _labelled(table: pd.DataFrame, **columns: Any) -> pd.DataFrame:
    cells = {name: table[name].array for name in ("frame", "label")}
    return pd.DataFrame(cells | _NO_STATE | columns, table.index)
