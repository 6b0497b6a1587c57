"""Where pictures are cut from, and by whom."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from morphoscale.engine.engine import Engine
from morphoscale.keys import FieldKey
from morphoscale.store.field import FieldStore, Group
from morphoscale.store.location import Location

Result = TypeVar("Result")


@dataclass(frozen=True)
class Cutter:
    root: Location
    groups: tuple[Group, ...]
    engine: Engine
    code_model: str
    """The digest of the run's VAEs."""

    def field(self, key: FieldKey) -> FieldStore:
        return FieldStore(self.root, key, self.groups)

    def map(
        self, function: Callable[..., Result], items: Iterable[Any], *shared: object, **how: Any
    ) -> Iterator[Result]:
        return self.engine.map("report", function, items, *shared, **how)
