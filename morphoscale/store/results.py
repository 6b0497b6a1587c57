"""The results tables: a typed Parquet copy for programs, and results/*.csv for people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from morphoscale.store.location import Location
from morphoscale.store.parquet import read_parquet, write_parquet


@dataclass(frozen=True)
class Results:
    """What one analysis leaves: tables by name, and sentences that the user should read."""

    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    notes: Sequence[str] = ()


def spreadsheet_csv(table: pd.DataFrame, *, header: bool = True) -> bytes:
    """CSV in which text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.rename(columns=_as_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(_as_text)
    return str(safe.to_csv(index=False, header=header, lineterminator="\n")).encode()


def _as_text(value: Any) -> Any:
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


@dataclass(frozen=True)
class ResultStore:
    """Each analysis (an `owner`) replaces its own tables as a set, and then its record.

    results/ holds only tables that belong to the current inputs and settings. The Parquet
    copies outlive a change, so that an analysis which it did not affect is not done again.
    """

    root: Location

    def is_current(self, owner: str, digest: str) -> bool:
        return self._record(owner).get("digest") == digest

    def write(self, owner: str, results: Results, digest: str) -> None:
        self._withdraw(owner)
        self._record_file(owner).remove()
        for name, table in results.tables.items():
            write_parquet(self._parquet(name), table, {})
        record = {"digest": digest, "tables": list(results.tables), "notes": list(results.notes)}
        self._record_file(owner).write_json(record)

    def publish(self, owner: str) -> list[str]:
        """Put an owner's tables in results/, and return its notes."""
        record = self._record(owner)
        for name in record["tables"]:
            if not self._csv(name).exists():
                self._csv(name).write_bytes(spreadsheet_csv(self.read(name)))
        return list(record["notes"])

    def withdraw_all(self) -> None:
        for owner in self._owners():
            self._withdraw(owner)

    def names(self) -> list[str]:
        """The tables that are published."""
        written = {name for owner in self._owners() for name in self._record(owner)["tables"]}
        present = {name.removesuffix(".csv") for name in (self.root / "results").names()}
        return sorted(written & present)

    def read(self, name: str) -> pd.DataFrame:
        return read_parquet(self._parquet(name))

    def _withdraw(self, owner: str) -> None:
        for name in self._record(owner).get("tables", []):
            self._csv(name).remove()

    def _owners(self) -> list[str]:
        names = (self.root / "records" / "results").names()
        return [name.removesuffix(".json") for name in names if name.endswith(".json")]

    def _record(self, owner: str) -> dict[str, Any]:
        return self._record_file(owner).read_json() or {}

    def _record_file(self, owner: str) -> Location:
        return self.root / "records" / "results" / f"{owner}.json"

    def _parquet(self, name: str) -> Location:
        return self.root / "records" / "results" / f"{name}.parquet"

    def _csv(self, name: str) -> Location:
        return self.root / "results" / f"{name}.csv"
