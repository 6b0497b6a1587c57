"""What an analysis finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from morphoscale.errors import InputError


@dataclass(frozen=True)
class Results:
    """Tables by name, and sentences that the user should read."""

    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    notes: Sequence[str] = ()

    def __repr__(self) -> str:
        return "\n".join([f"<Results: {', '.join(self.tables) or 'no tables'}>", *self.notes])

    def table(self, name: str) -> pd.DataFrame:
        """The table that a run would write as `results/<name>.csv`."""
        if name not in self.tables:
            raise InputError(f'There is no table "{name}". There are: {", ".join(self.tables)}.')
        return self.tables[name]
