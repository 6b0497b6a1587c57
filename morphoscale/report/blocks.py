"""The parts that a section is built from. templates/blocks.html has a macro for each."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from morphoscale.report.changes import Change
from morphoscale.report.data import HitPictures, Picture

Tone = Literal["", "good", "warn", "bad", "hit", "quiet"]


@dataclass(frozen=True, eq=False)
class Block:
    title: str
    reading: str = ""
    """How to read it, in a sentence or two."""
    _: KW_ONLY
    numbers: pd.DataFrame | None = None
    """What the reader can download as CSV."""
    folded: bool = False
    anchor: str = ""
    """What links to it use."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Chart(Block):
    draw: Callable[[], Figure]
    """Runs on a worker, so it is a `partial` of a module's function over small tables."""
    shows: str
    """What is to be seen in it, for those who cannot see it."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Gallery(Block):
    pictures: Sequence[Picture]
    shows: str
    """What each picture is of. Its caption follows this in its alternative text."""
    columns: int = 2


class Cell(NamedTuple):
    text: str
    order: float | None = None
    """What the column sorts by, if not the text. It also aligns the cell as a number."""
    tone: Tone = ""
    remark: str = ""
    """Smaller text below."""
    bar: tuple[float, float, float] | None = None
    """An interval's start, the value, and the interval's end, from 0 to 1."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Table(Block):
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]


class Statement(NamedTuple):
    heading: str
    text: str
    tone: Tone = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class Statements(Block):
    items: Sequence[Statement]


@dataclass(frozen=True, eq=False, kw_only=True)
class Prose(Block):
    paragraphs: Sequence[str]


class HitCard(NamedTuple):
    name: str
    evidence: str
    changes: Sequence[Change]
    more_changes: Sequence[Change]
    summary: str
    cautions: Sequence[str]
    """All that qualifies the hit. They are never folded away."""
    tags: Sequence[str]
    """The cautions in a word each, for when the card is closed."""
    pictures: HitPictures | None
    details: Sequence[tuple[str, str]]
    wells: Mapping[str, Sequence[tuple[int, str]]]
    """For each side: rows of the wells table, and their names."""


@dataclass(frozen=True, eq=False, kw_only=True)
class HitCards(Block):
    cards: Sequence[HitCard]


class StateCard(NamedTuple):
    state: int
    name: str
    colour: str
    description: str
    summary: str
    features: Sequence[tuple[str, float]]
    """Plain words, and the difference from the other cells in standard deviations."""
    strips: Sequence[Picture]
    in_view: int
    """How many of the strips are shown before the card is clicked."""


@dataclass(frozen=True, eq=False, kw_only=True)
class StateCards(Block):
    cards: Sequence[StateCard]


@dataclass(frozen=True, eq=False, kw_only=True)
class Drawing(Block):
    """SVG that is part of the page, so that it can be clicked."""

    svgs: Sequence[str]


@dataclass(frozen=True, eq=False, kw_only=True)
class Tabs(Block):
    views: Sequence[Drawing]


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    headline: str = ""
    intro: str = ""
    alerts: Collection[str] = ()
    """What is wrong, in a few words each. They stay in view when the section is folded. In one
    that is not, they are a mapping to the anchors of the blocks that say more."""
    folded: bool = False

    def __bool__(self) -> bool:
        """A section with nothing to say is left out of the page."""
        return bool(self.blocks or self.headline)


def present(*blocks: Block | None) -> list[Block]:
    return [block for block in blocks if block]
