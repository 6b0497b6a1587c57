"""Settings for reading tables of tracked cells."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from morphoscale.section import OneOrMany, Section

TrackColumn: TypeAlias = Literal[
    "track", "frame", "x", "y", "plate", "well", "field", "condition", "dose", "parent"
]


class TableSettings(Section):
    """How to read a table of tracked cells."""

    columns: dict[TrackColumn, str] = Field(default_factory=dict)
    """The table's own names for `track`, `frame`, `x`, `y`, `plate`, `well`, `field`, `condition`,
    `dose` and `parent`, as in `table.columns.plate=donor`."""
    features: Annotated[tuple[str, ...], OneOrMany] = ()
    """The columns that describe a cell. No other column is used as a feature."""
