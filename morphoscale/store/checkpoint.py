"""Arrays that let a long step go on where it was stopped."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from morphoscale.errors import DamagedFileError
from morphoscale.store.location import Location


@dataclass(frozen=True)
class Checkpoint:
    file: Location
    digest: str
    """Of what the arrays are made from. Those of any other are passed over."""

    def read(self) -> dict[str, Any] | None:
        with suppress(DamagedFileError):
            arrays = self.file.read_arrays()
            if arrays.pop("digest") == self.digest:
                return arrays
        return None

    def write(self, arrays: Mapping[str, Any]) -> None:
        self.file.write_arrays({**arrays, "digest": self.digest})
