"""A correction as it is kept: the edit, and the places in the image that its labels stood for."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime
from functools import partial
from typing import Self

from pydantic import AwareDatetime, BaseModel, Field

from morphoscale.corrections import edits
from morphoscale.corrections.edits import Edit, NameState
from morphoscale.corrections.region import Point, Region
from morphoscale.errors import InputError
from morphoscale.keys import FieldKey

Problems = dict[str, str]
"""By id: why a correction has nothing to apply to."""


class NotApplicableError(InputError):
    """What a correction was made on is not there."""


class Anchor(BaseModel, frozen=True, extra="forbid"):
    """A cell, by its place."""

    frame: int
    y: float
    x: float
    area_px: float | None = None
    """None in a table of tracks, where only the very same position is the same cell."""
    region: Region | None = None
    """Its pixels, if the correction is about its mask."""

    @classmethod
    def of(cls, frame: int, region: Region) -> Self:
        y, x = region.centre
        return cls(frame=frame, y=y, x=x, area_px=region.area_px, region=region)

    @property
    def mask(self) -> Region:
        assert self.region
        return self.region

    def __str__(self) -> str:
        return f"y {self.y:.0f}, x {self.x:.0f} in frame {self.frame}"


class StateSample(BaseModel, frozen=True, extra="forbid"):
    """Some of one field's cells, when a state was named."""

    key: FieldKey
    members: tuple[Anchor, ...]
    others: tuple[Anchor, ...]
    n_members: int
    """In the whole field, as is `n_others`."""
    n_others: int


class Correction(BaseModel, frozen=True, extra="forbid"):
    id: str = ""
    """The name of its file, once it has one."""
    made: AwareDatetime = Field(default_factory=partial(datetime.now, UTC))
    edit: Edit
    """As it was asked for. Its label numbers are not used to find cells again."""
    anchors: tuple[Anchor, ...] = ()
    """The cells that the edit names, in its order. A drawn mask comes before the one that it
    replaces, a parent before its child, and an approval has all the masks in its box."""
    fingerprints: dict[int, tuple[str, ...]] = {}
    """By frame: what the input showed, so that the correction is not applied to another."""
    seen_in: int | None = None
    """For a whole well: the field that the fingerprints are of."""
    samples: tuple[StateSample, ...] = ()

    @property
    def kind(self) -> str:
        return self.edit.kind

    @property
    def well(self) -> tuple[str, str] | None:
        """(plate, well). None for a state's name."""
        return None if isinstance(self.edit, NameState) else (self.edit.plate or "", self.edit.well)

    @property
    def key(self) -> FieldKey | None:
        """None for a whole well or a state's name."""
        field = None if isinstance(self.edit, NameState) else self.edit.field
        return FieldKey(*self.well, field) if self.well and field else None

    @property
    def frame(self) -> int | None:
        """For a link or a division, the later frame."""
        return getattr(self.edit, "frame", self.anchors[-1].frame if self.anchors else None)

    @property
    def place(self) -> Point | None:
        """(y, x) in that frame, if it is about certain cells."""
        here = [each for each in self.anchors if each.frame == self.frame]
        return (here[0].y, here[0].x) if here and self.kind != "approve" else None

    @property
    def sentence(self) -> str:
        """What it does."""
        first, *others = list(map(str, self.anchors)) or [""]
        match self.edit:
            case edits.Delete():
                return f"Delete the mask at {first}."
            case edits.Add():
                return f"{'Redraw the' if others else 'Add a'} mask at {first}."
            case edits.Merge():
                return f"Merge {len(self.anchors)} masks at {first}."
            case edits.Split():
                return f"Split the mask at {first}."
            case edits.Link():
                return f"Link the cell at {first} to the one at {others[0]}."
            case edits.Unlink():
                return f"Break the link from {first} to {others[0]}."
            case edits.Divide():
                return f"The cell at {first} divides into those at {others[0]} and {others[1]}."
            case edits.Death(dead=dead):
                return f"The cell at {first} {'is dead from there on' if dead else 'does not die'}."
            case edits.Exclude(well=well, field=field, frame=frame, reason=reason):
                parts = {"frame": frame, "field": field, "well": well}
                what = " of ".join(f"{name} {n}" for name, n in parts.items() if n is not None)
                return f"Exclude {what} ({reason})." if reason else f"Exclude {what}."
            case NameState(name=name):
                return f'Name a state "{name}".'
            case edits.Approve(frame=frame, box=box):
                return f"Approve the masks in {'a part of ' if box else ''}frame {frame}."


def of_kinds(corrections: Iterable[Correction], kinds: Collection[str]) -> list[Correction]:
    return [each for each in corrections if each.kind in kinds]


def by_frame(corrections: Iterable[Correction]) -> Callable[[int], list[Correction]]:
    """A function from a frame to those of a field's corrections that bear on it."""
    found = defaultdict(list)
    for each in corrections:
        found[each.frame].append(each)
    return lambda frame: found.get(None, []) + found.get(frame, [])
