"""What an input or a finished step offers to later steps, with the digests that stand for it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from types import SimpleNamespace
from typing import Any, NoReturn, Self, cast

from morphoscale.config import Settings
from morphoscale.corrections.of_run import RunCorrections
from morphoscale.keys import FieldKey
from morphoscale.store.digest import combine, digest
from morphoscale.store.field import Group


@dataclass(frozen=True)
class Product:
    """It has one digest for the run, or one for each field, or one for each frame too."""

    value: Any = None
    digest: str = ""
    fields: Mapping[FieldKey, str] = field(default_factory=dict)
    frames: Mapping[FieldKey, Sequence[str]] = field(default_factory=dict)
    tables: Mapping[str, str] = field(default_factory=dict)
    group: Group | None = None
    uncorrected: "tuple[Product, RunCorrections] | None" = None
    """What its own step leaves, and the corrections that are then applied."""

    @classmethod
    def of(cls, value: Any) -> Self:
        return cls() if value is None else cls(value, digest(value))

    @classmethod
    def by_frame(cls, value: Any, frames: Mapping[FieldKey, Sequence[str]]) -> Self:
        fields = {key: combine(digests) for key, digests in frames.items()}
        return cls(value, "", fields, frames)

    @property
    def exists(self) -> bool:
        return bool(self.digest or self.fields)

    def part(self, name: str) -> "Product":
        """One entry or attribute of the value, with a digest of its own."""
        if isinstance(self.value, Mapping):
            return Product.of(self.value[name])
        return Product.of(self.value and getattr(self.value, name))

    def corrected(self, corrections: RunCorrections, kinds: Collection[str]) -> Self:
        fields, frames = corrections.digests(kinds, self.fields, self.frames)
        return replace(self, fields=fields, frames=frames, uncorrected=(self, corrections))

    def for_run(self, keys: Iterable[FieldKey]) -> str:
        return self.digest or combine(f"{key} {self.fields[key]}" for key in keys)


class _Declared(SimpleNamespace):
    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f'the step does not declare the setting "{name}"')


def declared_settings(settings: Settings, names: Collection[str]) -> tuple[Settings, str]:
    """Something like `settings` that holds only those named, and its digest."""
    values = {name: reduce(getattr, name.split("."), settings) for name in names}
    declared = _Declared()
    for name, value in values.items():
        *sections, last = name.split(".")
        holder = declared
        for section in sections:
            holder = holder.__dict__.setdefault(section, _Declared())
        setattr(holder, last, value)
    return cast(Settings, declared), digest(values)
