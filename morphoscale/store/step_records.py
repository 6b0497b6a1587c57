"""The record of each step that works on the whole run, with its tables."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pydantic import BaseModel, ValidationError

from morphoscale.errors import DamagedFileError
from morphoscale.store.digest import checksum, digest
from morphoscale.store.location import Location
from morphoscale.store.parquet import parquet_bytes, read_parquet

REFIT_GROWTH = 1.25
"""Refitting at a fixed ratio costs each scan the same on average, however long the movie is."""


class StepRecord(BaseModel):
    digest: str
    """Of all that the step was given."""
    recipe: str
    """The same, without the fields' own data."""
    n_frames: int = 0
    """Of all fields, when the step ran."""
    tables: dict[str, str] = {}
    """The file of each table."""
    files: dict[str, str] = {}
    """The checksum of every file that the step left, by its path below the run folder."""
    notes: list[str] = []
    value: Any = None
    memo: Any = None
    facts: dict[str, Any] = {}

    @property
    def outcome(self) -> str:
        """Later steps depend on what this one left, however it came about."""
        return digest(self.files, self.notes, self.value)

    def is_recent(self, n_frames: int) -> bool:
        """Whether it left something, and the experiment has since grown by only a little."""
        return bool(self.files) and self.n_frames < n_frames <= REFIT_GROWTH * self.n_frames


def last_tables(by_step: Mapping[str, Mapping[str, str]]) -> dict[str, tuple[str, str]]:
    """Each table's step and file. Of two steps that leave one table, the later counts."""
    return {name: (step, file) for step, files in by_step.items() for name, file in files.items()}


@dataclass(frozen=True)
class StepRecords:
    root: Location

    def read(self, step: str) -> StepRecord | None:
        with suppress(ValidationError):
            return StepRecord.model_validate(self.file(step).read_json())
        return None

    def write(self, step: str, record: StepRecord) -> None:
        self.file(step).write_json(record.model_dump(mode="json"))

    def write_tables(self, tables: Mapping[str, pd.DataFrame]) -> dict[str, str]:
        """Each table's file. It is named by its content, so it replaces no published table."""
        files = {}
        for name, table in tables.items():
            content = bytes(parquet_bytes(table, {}))
            files[name] = f"records/results/{name}-{checksum(content)}.parquet"
            (self.root / files[name]).ensure(content)
        return files

    def read_table(self, file: str) -> pd.DataFrame:
        return read_parquet(self.root / file)

    def checksum(self, file: str) -> str:
        with (self.root / file).vouched():
            return checksum((self.root / file).read_bytes())

    def verify(self, file: str, expected: str) -> None:
        if self.checksum(file) != expected:
            raise DamagedFileError((self.root / file).url)

    def is_whole(self, files: Mapping[str, str]) -> bool:
        """Whether these files have these checksums."""
        with suppress(DamagedFileError):
            return all(self.checksum(file) == expected for file, expected in files.items())
        return False

    def file(self, step: str) -> Location:
        return self.root / "records" / "steps" / f"{step}.json"
